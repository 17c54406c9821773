// What holds on every device.

#include <complex>
#include <cstdint>
#include <limits>
#include <vector>

#include "absl/status/status.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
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
using Number = std::complex<float>;
using testing::HasSubstr;

constexpr MatchTolerance kNear = {.absolute = 2e-5};

Tensor<> Noise(const Shape& shape, DType dtype = kF32) {
  return fft::Noise(shape, dtype, TestDevice());
}

Tensor<float> Vector(const std::vector<float>& values) {
  return Must(AsArray(values, -1, TestDevice()));
}

TEST(FftTest, GivesKnownValues) {
  const Tensor<float> x = Vector({1, 2, 3, 4});
  EXPECT_THAT(Fft(x), TensorEq<Number>({10, {-2, 2}, -2, {-2, -2}}));
  EXPECT_THAT(Rfft(x), TensorEq<Number>({10, {-2, 2}, -2}));
  EXPECT_THAT(Ihfft(x), TensorEq<Number>({2.5, {-0.5, -0.5}, -0.5}));
  EXPECT_THAT(Irfft(Rfft(x)), TensorEq(x));
  EXPECT_THAT(Hfft(Ihfft(x)), TensorEq(x));
}

TEST(FftTest, HasEveryKindOfLength) {
  // Each butterfly, and primes past them; then several passes, and long primes.
  for (const int64_t n : {1, 2, 3, 8, 30, 49, 127, 131, 262, 400, 1024, 1155,
                          4098, 6561, 8192, 8209}) {
    for (const Function& function : kFunctions) {
      ExpectRight(function, n, n < 1000 ? 19 : 2, false, kF32, TestDevice());
    }
    ExpectRight(kFunctions[0], n, 3, false, kF64, TestDevice());
  }
}

TEST(FftTest, TransformsColumns) {
  for (const int64_t n : {12, 131, 4096}) {
    ExpectRight(kFunctions[0], n, 18, true, kF32, TestDevice());
  }
}

TEST(FftTest, TransformsALongLine) {
  ExpectRight(kFunctions[0], 5 << 15, 1, false, kF32, TestDevice());
}

TEST(FftTest, TransformsSeveralAxes) {
  const Tensor<> z = Noise({3, 6, 5}, kC64), x = Noise({3, 6, 5});
  const auto along = [](int64_t axis, int64_t n) {
    return Options{n, axis, Norm::kOrtho};
  };
  const NdOptions both = {{4, 7}, {2, 0}, Norm::kOrtho};
  EXPECT_THAT(Ifftn(z, both),
              TensorNear(Ifft(Ifft(z, along(0, 7)), along(2, 4)), kNear));
  EXPECT_THAT(Rfftn(x, both),
              TensorNear(Fft(Rfft(x, along(0, 7)), along(2, 4)), kNear));
  EXPECT_THAT(Irfftn(Rfftn(x), {.s = {3, -1, 5}}), TensorNear(x, kNear));
  EXPECT_THAT(Ifftn(Fftn(z)), TensorNear(z, kNear));
}

TEST(FftTest, KeepsNanToItsLine) {
  constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
  for (const int64_t n : {16, 15, 131}) {
    const Tensor<> x =
        Must(Eval(Noise({3, n}) + Reshape(Vector({0, kNan, 0}), {3, 1})));
    EXPECT_THAT(Any(IsNan(Rfft(x)), 1), TensorEq<bool>({false, true, false}));
    EXPECT_THAT(All(IsNan(Rfft(x)), 1), TensorEq<bool>({false, true, false}));
  }
}

TEST(FftTest, TakesTheEndsOfAHalfSpectrumAsReal) {
  constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
  const Expr z = Complex(Vector({4, 0, 8}), Vector({kNan, 0, kNan}));
  EXPECT_THAT(Irfft(z), TensorEq<float>({3, -1, 3, -1}));
  for (const int64_t n : {12, 262}) {
    EXPECT_THAT(Slice(Imag(Rfft(Noise(n))), {Range({}, {}, n / 2)}),
                TensorEq<float>({0, 0}));
  }
}

TEST(FftTest, ConvolvesInAPlan) {
  const Expr a = Placeholder(3, kF32, TestDevice());
  const Expr b = Placeholder(2, kF32, TestDevice());
  const Plan plan = Must(Compile(
      {a, b}, {Irfft(Rfft(a, {.n = 4}) * Rfft(b, {.n = 4}), {.n = 4}) + 1}));
  EXPECT_THAT(Must(plan.Run({Vector({1, 2, 3}), Vector({1, 1})}))[0],
              TensorNear<float>({2, 4, 6, 4}, 4, kNear));
  EXPECT_THAT(Must(plan.Run({Vector({1, 0, 2}), Vector({3, 1})}))[0],
              TensorNear<float>({4, 2, 7, 3}, 4, kNear));
}

TEST(FftTest, AssignsToItsOwnInput) {
  Tensor<> z = Noise(4096, kC64);
  const Tensor<> expected = Must(Eval(Fft(z)));
  ASSERT_EQ(Assign(z, Fft(z)), absl::OkStatus());
  EXPECT_THAT(z, TensorNear(expected, kNear));
}

TEST(FrequenciesTest, AreInTheOrderOfTheResults) {
  EXPECT_THAT(FftFreq(4, 0.25, kF32, TestDevice()),
              TensorEq<float>({0, 1, -2, -1}));
  EXPECT_THAT(RfftFreq(5, 0.2, kF32, TestDevice()), TensorEq<float>({0, 1, 2}));
  const Expr odd = FftFreq(5, 0.2, kF32, TestDevice());
  EXPECT_THAT(FftShift(odd), TensorEq<float>({-2, -1, 0, 1, 2}));
  EXPECT_THAT(IfftShift(FftShift(odd)), TensorEq(odd));
}

TEST(ShortTimeTest, TransformsEachWindowedFrame) {
  const Tensor<float> x = Vector({1, 2, 3, 4, 5});
  // The frames of 3 2 1 2 3 4 5 4 3, by the window 0 1 2 0.
  EXPECT_THAT(Stft(x, 4, {.hop = 2, .window = Vector({1, 2})}),
              TensorEq<Number>(
                  {4, 8, 14, {-2, -2}, {-6, -2}, {-10, -4}, 0, 4, 6}, {3, 3}));
  EXPECT_THAT(
      Stft(x, 4,
           {.hop = 3, .center = false, .normalized = true, .onesided = false}),
      TensorEq<Number>({5, {-1, 1}, -1, {-1, -1}}, {4, 1}));
}

TEST(ShortTimeTest, RecoversTheSignal) {
  const Tensor<> window = Must(Eval(2 + Noise(14)));
  const Tensor<> x = Noise({2, 100}), z = Noise(20, kC64);
  EXPECT_THAT(Istft(Stft(x, 16, {.hop = 5, .window = window}), 16,
                    {.hop = 5, .window = window, .length = 100}),
              TensorNear(x, kNear));
  // More pieces in a frame than frames, and more samples than they cover.
  EXPECT_THAT(
      Istft(Stft(z, 16, {.hop = 2, .center = false}), 16,
            {.hop = 2, .center = false, .length = 23, .return_complex = true}),
      TensorNear(Pad(z, {{0, 3}}), kNear));
}

TEST(ShortTimeTest, RefusesWindowsThatLeaveAGap) {
  const auto signal = Eval<float>(Istft(
      Noise({3, 4}, kC64), 4, {.hop = 4, .window = Vector({0, 1, 1, 1})}));
  EXPECT_THAT(signal.ok() ? strida::ErrorOf(signal->ToVector())
                          : strida::ErrorOf(signal),
              HasSubstr("leave a sample uncovered"));
}

}  // namespace
}  // namespace strida::fft
