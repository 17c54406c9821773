// Takes each path of the shaders, and compares it with the CPU in f64.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

#include "absl/base/no_destructor.h"
#include "absl/status/status.h"
#include "absl/status/status_matchers.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/device/vulkan/testing/validated.h"
#include "strida/device/vulkan/vulkan_device.h"
#include "strida/tensor/linalg/factor.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/testing/matchers.h"
#include "strida/tensor/tests/test_util.h"

namespace strida::linalg {
namespace {

using ::absl_testing::StatusIs;
using ::testing::HasSubstr;
using Results = std::vector<Expr>;
using Function = std::function<Results(const Expr&)>;
using enum DType;

// With no f64, and the smallest groups and shared memory.
const Device& Least() {
  static const absl::NoDestructor<Device> kDevice(
      Must(vulkan::Open(vulkan::Validated({.minimum_limits = true}))));
  return *kDevice;
}

const Device& DeviceFor(DType dtype) {
  static const absl::NoDestructor<Device> kDevice(
      Must(vulkan::Open(vulkan::Validated())));
  return dtype == kF32 || dtype == kC64 ? Least() : *kDevice;
}

Expr Random(const Shape& shape, DType dtype) {
  const Expr real = RandomNormal(shape, kF32, CpuDevice(), 1);
  const Expr imag = RandomNormal(shape, kF32, CpuDevice(), 2);
  return AsType(Complex(real, imag), dtype);
}

// Well conditioned and, in its lower triangle, positive definite.
Expr Dominant(const Shape& shape, DType dtype) {
  const int64_t size = shape[shape.rank() - 1];
  return Random(shape, dtype) / size + Eye(size, dtype, CpuDevice()) * 3;
}

Tensor<> Uploaded(const Expr& x, const Device& device) {
  return Must(Must(Eval(x)).To(device));
}

void Compare(const Function& function, const Expr& x, double epsilons) {
  const Tensor<> input = Must(Eval(x));
  const Results expected =
      function(AsType(input, IsComplex(x.dtype()) ? kC128 : kF64));
  const std::vector<Tensor<>> actual =
      Must(EvalAll(function(Uploaded(input, DeviceFor(x.dtype())))));
  for (size_t i = 0; i < actual.size(); ++i) {
    const double largest =
        Must(Must(Eval<double>(AsType(Max(Abs(expected[i])), kF64))).Item());
    const double bound = epsilons * Must(FInfo(x.dtype())).eps * largest;
    EXPECT_THAT(actual[i].To(CpuDevice()),
                TensorNear(expected[i], {.absolute = bound}))
        << "result " << i << " of " << testing::PrintToString(x);
  }
}

Results AllOfLu(const Expr& a) {
  const auto [permutation, l, u] = Lu(a);
  return {permutation, l, u};
}

Results AllOfQr(const Expr& a) {
  const auto [q, r] = Qr(a);
  return {q, r};
}

Results Solutions(const Expr& a) {
  const Expr b = Slice(a, {kEllipsis, Range(0, 2)});
  // The reversed rows make every step swap.
  return {Inv(Flip(a, -2)), Solve(Flip(a, -2), b), Cholesky(a)};
}

absl::Status StatusOf(const Expr& x) {
  const auto result = Eval(x);
  return result.ok() ? result->To(CpuDevice()).status() : result.status();
}

using ShadersTest = testing::TestWithParam<DType>;
INSTANTIATE_TEST_SUITE_P(All, ShadersTest, testing::Values(kF32, kC128));

TEST_P(ShadersTest, SeveralTeamsShareAGroup) {
  for (const int64_t size : {2, 5}) {
    Compare(Solutions, Dominant({3, 37, size, size}, GetParam()), 16);
    Compare(AllOfLu, Random({3, 37, size + 1, size}, GetParam()), 256);
    Compare(AllOfQr, Random({3, 37, size + 1, size}, GetParam()), 256);
  }
}

TEST_P(ShadersTest, LargeMatricesGoInBlocks) {
  Compare(Solutions, Dominant({2, 171, 171}, GetParam()), 32);
  Compare(AllOfLu, Random({2, 171, 203}, GetParam()), 1024);
  Compare(AllOfQr, Random({2, 203, 171}, GetParam()), 128);
}

TEST(ShadersLimitsTest, TallPanelsAreNarrower) {
  Compare(AllOfLu, Random({9000, 33}, kF32), 64);
  Compare(AllOfQr, Random({9000, 33}, kF32), 64);
}

TEST(ShadersLimitsTest, TakesRowsUpToALimit) {
  constexpr int64_t kMost = 1 << 21;
  Compare(AllOfQr, Random({kMost, 1}, kF32), 256);
  EXPECT_THAT(StatusOf(Qr(Ones({kMost + 1, 1}, kF32, Least())).r),
              StatusIs(absl::StatusCode::kUnimplemented, HasSubstr("rows")));
}

TEST(ShadersLimitsTest, NamesTheFirstOfManyFailures) {
  const Expr number = Reshape(Arange(3000, kF32, Least()), {3, 1000, 1, 1});
  const Expr a = Eye(3, kF32, Least()) * Where(number < 1234, number + 1, 0);
  EXPECT_EQ(StatusOf(Inv(a)).message(),
            "Inv: the matrix at [1,234] is singular");
  EXPECT_EQ(StatusOf(Cholesky(a) + 1).message(),
            "Cholesky: the matrix at [1,234] is not positive definite");
}

TEST(ShadersLimitsTest, RefusesF64ByName) {
  EXPECT_THAT(StatusOf(Inv(Uploaded(Dominant({3, 3}, kF64), Least()))),
              StatusIs(absl::StatusCode::kUnimplemented, HasSubstr("f64")));
}

}  // namespace
}  // namespace strida::linalg
