// The CPU's methods, and the checks of arguments.

#include <complex>
#include <cstdint>
#include <string>

#include "absl/status/status.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/tensor/fft/fft.h"
#include "strida/tensor/fft/short_time.h"
#include "strida/tensor/fft/tests/checks.h"
#include "strida/tensor/fft/tests/reference.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/testing/matchers.h"
#include "strida/tensor/tests/test_util.h"

namespace strida::fft {
namespace {

using enum DType;
using testing::HasSubstr;

Expr Input(const Shape& shape, DType dtype = kF32) {
  return Ones(shape, dtype, CpuDevice());
}

TEST(CpuTest, HasEveryShortLength) {
  for (int64_t n = 1; n <= 280; ++n) {
    ExpectRight(kFunctions[n / 2 % kFunctions.size()], n, n % 3 == 0 ? 17 : 1,
                n % 5 == 0, n % 7 == 0 ? kF64 : kF32, CpuDevice());
  }
}

TEST(CpuTest, GetsRandomCallsRightOnEachTarget) {
  for (const std::string& target : CpuSimdTargets()) {
    // These have the loops of another target.
    if (target.starts_with("AVX3_") || target == "NEON_BF16") continue;
    SCOPED_TRACE(target);
    ExpectRandomCallsRight(400, 3000,
                           Must(OpenCpuDevice({.simd_target = target})));
  }
}

TEST(CpuTest, HasEveryFormOfLongLines) {
  for (const int64_t n :
       {1 << 15, 131 * 160, 2 * 10'007, 10'007, 3 * 7 * 625}) {
    for (const Function& function : kFunctions) {
      ExpectRight(function, n, 1, false, n % 3 == 0 ? kF64 : kF32, CpuDevice());
    }
  }
}

TEST(ArgumentsTest, Promote) {
  for (const DType dtype : {kBool, kI8, kU16, kF16, kBF16, kF32, kC64}) {
    EXPECT_THAT(Fft(Input(2, dtype)), TensorEq<std::complex<float>>({2, 0}));
    EXPECT_THAT(Irfft(Input(2, dtype)), TensorEq<float>({1, 0}));
  }
  for (const DType dtype : {kI32, kU64, kF64, kC128}) {
    EXPECT_THAT(Fft(Input(2, dtype)), TensorEq<std::complex<double>>({2, 0}));
  }
}

TEST(ArgumentsTest, MayBeEmpty) {
  EXPECT_THAT(Rfft(Input({0, 4})), TensorEq(Input({0, 3}, kC64)));
  EXPECT_THAT(Fft(Input(0), {.n = 2}), TensorEq<std::complex<float>>({0, 0}));
  EXPECT_THAT(Fftn(Input({})), TensorEq(Input({}, kC64)));
  EXPECT_THAT(Stft(Input({0, 8}), 4), TensorEq(Input({0, 3, 9}, kC64)));
  EXPECT_THAT(Istft(Input({0, 3, 9}, kC64), 4), TensorEq(Input({0, 8})));
  EXPECT_THAT(Istft(Input({3, 1}, kC64), 4), TensorEq(Input(0)));
}

TEST(ArgumentsTest, AreRefusedByName) {
  const auto expect = [](const Expr& result, const char* message) {
    EXPECT_EQ(result.status().code(), absl::StatusCode::kInvalidArgument);
    EXPECT_THAT(strida::ErrorOf(result), HasSubstr(message));
  };
  const Expr x = Input({3, 8}), z = Input({3, 8}, kC64);
  expect(Fft(x, {.n = 0}),
         "Fft: the length along axis 1 of f32[3,8] would be 0");
  expect(Ifft(x, {.n = INT64_MAX}), "must be from 1 to 2^36");
  expect(Irfft(Input(1)),
         "Irfft: the length along axis 0 of f32[1] would be 0");
  expect(Hfft(x, {.axis = 2}), "Hfft: axis 2");
  expect(Rfft(z), "Rfft: needs real numbers, not c64[3,8]");
  expect(Rfftn(Input({})), "Rfftn: needs at least one axis");
  expect(Fftn(x, {.axes = {0, -2}}), "is given twice");
  expect(Fftn(x, {.s = {2, 2, 2}}), "3 lengths do not suit 2 axes");
  expect(Fftn(x, {.s = {1LL << 36, 1LL << 36}}), "Fftn: ");
  expect(Fft(Input(4, kF8E5M2)), "Fft: ");
  expect(FftFreq(0, 1, kF32, CpuDevice()), "FftFreq: the length");
  expect(RfftFreq(4, 1, kI32, CpuDevice()), "needs a real float dtype");
  expect(Stft(x, 2), "Stft: n_fft and the hop must be from 1");
  expect(Stft(x, 9, {.center = false}), "too short for a frame of 9");
  expect(Stft(x, 4, {.window = Input(5)}), "a vector of 1 to 4 weights");
  expect(Stft(z, 4, {.onesided = true}), "no one-sided spectrum");
  expect(Istft(z, 8), "does not have the frequencies of real frames of 8");
  expect(Istft(z, 4, {.return_complex = true}), "of complex frames of 4");
  expect(Istft(z, 4, {.hop = 5}), "Istft: a hop of 5 leaves gaps");
  expect(Istft(z, 4, {.length = -1}), "the length is negative");
}

}  // namespace
}  // namespace strida::fft
