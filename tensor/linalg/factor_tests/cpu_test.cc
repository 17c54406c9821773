// What is particular to the CPU's kernels: blocks, threads and SIMD targets.

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <string>
#include <utility>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/device/cpu/plain_targets.h"
#include "strida/tensor/linalg/factor_tests/checks.h"
#include "strida/tensor/linalg/linalg.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/testing/matchers.h"
#include "strida/tensor/tests/test_util.h"

namespace strida::linalg {
namespace {

using enum DType;
using Size = std::pair<int64_t, int64_t>;

class CpuFactorTest : public testing::TestWithParam<DType> {};

INSTANTIATE_TEST_SUITE_P(, CpuFactorTest, testing::ValuesIn(kDTypes),
                         testing::PrintToStringParamName());

TEST_P(CpuFactorTest, MeetsEveryEdgeOfABlock) {
  const int64_t edges[] = {7, 8, 9, 15, 31, 32, 33, 63, 64, 65, 128, 129};
  for (size_t i = 0; i < std::size(edges); ++i) {
    CheckAll(CpuDevice(), {}, edges[i], edges[(5 * i + 3) % std::size(edges)],
             GetParam());
  }
}

TEST_P(CpuFactorTest, FactorsTallAndWideMatrices) {
  for (const auto& [m, n] : {Size{3000, 3}, {2500, 35}, {1, 500}, {35, 700}}) {
    CheckLu(Matrices({m, n}, GetParam()));
    CheckQr(Matrices({m, n}, GetParam()));
  }
}

TEST_P(CpuFactorTest, RunsOnEachSimdTarget) {
  for (const std::string& target : PlainSimdTargets()) {
    SCOPED_TRACE(target);
    const Device device = Must(OpenCpuDevice({.simd_target = target}));
    CheckAll(device, {19}, 6, 5, GetParam());
    CheckAll(device, {}, 77, 43, GetParam());
  }
}

TEST_P(CpuFactorTest, GivesTheSameBitsOnAnyThreads) {
  for (const Shape& shape : {Shape{1, 270, 270}, {2, 140, 140}, {999, 5, 5}}) {
    const Tensor<> h = DefiniteMatrices(shape, GetParam());
    const Tensor<> a = Matrices(shape, GetParam());
    const auto run = [&](int threads) {
      const Device device = Must(OpenCpuDevice({.num_threads = threads}));
      const Expr x = On(device, a), y = On(device, h);
      const Expr tall = Reshape(x, {-1, 5});
      std::vector<Tensor<>> results = Must(
          EvalAll({Solve(x, y), Solve(x, Slice(y, {0, 0})), Inv(x),
                   SolveTriangular(y, x), SlogDet(x).logabsdet, Cholesky(y),
                   Lu(x).l, Qr(x).q, Qr(tall).q, Lu(tall).l}));
      for (Tensor<>& result : results) result = Must(result.To(CpuDevice()));
      return results;
    };
    const std::vector<Tensor<>> expected = run(1);
    for (const int threads : {2, 3}) {
      const std::vector<Tensor<>> results = run(threads);
      for (size_t i = 0; i < results.size(); ++i) {
        EXPECT_THAT(results[i], TensorBitsEq(expected[i])) << shape << " " << i;
      }
    }
  }
}

TEST_P(CpuFactorTest, BearsNumbersAtTheEndsOfTheRange) {
  const FloatInfo limits = Must(FInfo(GetParam()));
  for (const int64_t n : {3, 70}) {
    const Expr a = Matrices({n, n}, GetParam());
    // The pivots' reciprocals overflow.
    const Expr tiny =
        Must(Eval((a / 16 + Eye(n, GetParam(), CpuDevice()) * std::sqrt(n)) *
                  (limits.smallest_normal / 128)));
    const MatchTolerance near = {0, 1000 * n * limits.eps};
    const Expr eye = Eye(n, kF64, CpuDevice());
    EXPECT_THAT(Solve(tiny, tiny), TensorNear(eye, near));
    const Expr column = Sqrt(Max(Sum(Abs(a) * Abs(a), 0)));
    const Expr huge =
        Slice(a, {kAll, Range(0, 1)}) / column * (0.9 * limits.max);
    for (const Expr& q : {Qr(tiny).q, Qr(huge, QrMode::kComplete).q}) {
      EXPECT_THAT(MatMul(Adjoint(q), q),
                  TensorNear(eye, {0, kMaxRatio * n * limits.eps}));
    }
  }
}

TEST(CpuFactorErrorTest, NamesTheFirstOfSeveral) {
  const Device device = Must(OpenCpuDevice({.num_threads = 3}));
  for (const auto& [count, n] : {Size{5000, 2}, {50, 66}}) {
    const Expr is_kept = Arange(count, kI64, device) < count - 29;
    const Expr a = Eye(n, kF32, device) * Reshape(is_kept, {-1, 1, 1});
    EXPECT_EQ(
        ErrorOf(Eval(Inv(a))),
        "Inv: the matrix at [" + std::to_string(count - 29) + "] is singular");
  }
}

TEST(CpuFactorErrorTest, TellsOfWantOfMemory) {
  const Expr one = Must(Eval(Ones({}, kF64, CpuDevice())));
  const auto result = Eval(Det(BroadcastTo(one, {1 << 28, 1 << 28})));
  EXPECT_EQ(ErrorOf(result), "Det: out of memory for working storage");
}

// The widest strips, and the device's own product. One column of each residual
// stands for the rest, which would take too long.
TEST(CpuFactorSizeTest, FactorsLargeMatrices) {
  constexpr int64_t kSize = 1600;
  const Expr a = Matrices({kSize, kSize}, kF32), x = Matrices({kSize, 1}, kF32);
  CheckSolve(a, x);
  const auto expect_product = [&](const Expr& left, const Expr& right,
                                  const Expr& whole) {
    const Expr wanted = MatMul(whole, x);
    const Expr error = Abs(MatMul(left, MatMul(right, x)) - wanted);
    EXPECT_LE(Must(Must(Eval<float>(Sum(error) / Sum(Abs(wanted)))).Item()),
              kSize * Epsilon(kF32));
  };
  const QrResult qr = Qr(a);
  expect_product(qr.q, qr.r, a);
  const Expr h = a + Adjoint(a) + 200 * Eye(kSize, kF32, CpuDevice());
  expect_product(Cholesky(h), Adjoint(Cholesky(h)), h);
  const Expr b = Slice(a, {kAll, Range(0, 600)});
  const Expr solved = SolveTriangular(h, b, {.upper = true});
  EXPECT_THAT(MatMul(Triu(h), solved), TensorNear(b, {0, 1e-4}));
}

}  // namespace
}  // namespace strida::linalg
