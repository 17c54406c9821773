#include "strida/tools/checks/ulp/measure.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numbers>
#include <random>
#include <type_traits>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/ops.h"
#include "strida/tools/checks/ulp/functions.h"

namespace strida::ulp {
namespace {

template <typename T>
class Sampler {
  using Limits = std::numeric_limits<T>;
  using Bits = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;

 public:
  Sampler(int64_t count, bool flushes_subnormals)
      : random_(count),
        step_(std::max<uint64_t>(~Bits{0} / static_cast<uint64_t>(count), 1)),
        flushes_subnormals_(flushes_subnormals) {}

  // Operand number `i`.
  T First(int64_t i) {
    if (i % 2 == 0) {
      return Usable(std::bit_cast<T>(
          static_cast<Bits>(i * step_ + random_() % (2 * step_))));
    }
    const double sign = random_() % 2 == 0 ? 1 : -1;
    switch (i / 2 % 4) {
      case 0:  // Near 1, where logarithms and inverse functions cancel.
        return static_cast<T>(sign * (1 + Signed(-Limits::digits, 0)));
      case 1:  // Near the zeros and poles of the trigonometric functions.
        return static_cast<T>(std::round(Signed(0, 30)) * std::numbers::pi / 2);
      default:
        return static_cast<T>(Signed(-10, 10));
    }
  }

  // A partner for `x`: any number, a comparable one, or an exponent that keeps
  // x's power in range.
  T Second(T x) {
    const double exponent =
        Uniform(Limits::min_exponent - Limits::digits, Limits::max_exponent) /
        std::log2(std::abs(static_cast<double>(x)));
    switch (random_() % 4) {
      case 0:
        return Usable(std::bit_cast<T>(static_cast<Bits>(random_())));
      case 1:
        return Usable(static_cast<T>(x * Signed(-4, 4)));
      default:
        return Usable(static_cast<T>(x < 0 ? std::round(exponent) : exponent));
    }
  }

 private:
  double Uniform(double low, double high) {
    return low + (high - low) * static_cast<double>(random_() >> 11) * 0x1p-53;
  }
  // Of either sign, with a base-2 logarithm that is uniform in [low, high).
  double Signed(double low, double high) {
    return std::exp2(Uniform(low, high)) * (random_() % 2 == 0 ? 1 : -1);
  }
  T Usable(T x) const {
    if (std::isnan(x)) return Limits::quiet_NaN();
    return flushes_subnormals_ && std::abs(x) < Limits::min() ? 0 : x;
  }

  std::mt19937_64 random_;
  uint64_t step_;
  bool flushes_subnormals_;
};

}  // namespace

template <typename T>
double ErrorInUlps(T actual, long double exact, bool flushes_subnormals) {
  using Limits = std::numeric_limits<T>;
  if (std::isnan(actual) || !std::isfinite(exact)) {
    const bool same =
        actual == exact || (std::isnan(actual) && std::isnan(exact));
    return same ? 0 : INFINITY;
  }
  if (flushes_subnormals && actual == 0 && std::abs(exact) < Limits::min()) {
    return 0;
  }
  // Infinity counts as the number after the largest.
  const long double past_max = std::ldexp(1.0L, Limits::max_exponent);
  const long double distance =
      std::abs(std::clamp<long double>(actual, -past_max, past_max) -
               std::clamp(exact, -past_max, past_max));
  const int exponent = std::ilogb(
      std::clamp<long double>(std::abs(exact), Limits::min(), Limits::max()));
  return static_cast<double>(
      std::ldexp(distance, Limits::digits - 1 - exponent));
}

template <typename T>
absl::StatusOr<WorstError> Measure(const Function& function,
                                   const Device& device, int64_t count,
                                   bool flushes_subnormals) {
  if (std::numeric_limits<long double>::digits <=
      std::numeric_limits<T>::digits) {
    return absl::UnimplementedError("long double is no more precise than f64");
  }
  constexpr int64_t kBatch = 1 << 18;
  Sampler<T> sampler(count, flushes_subnormals);
  WorstError worst;
  for (int64_t start = 0; start < count; start += kBatch) {
    const int64_t size = std::min(kBatch, count - start);
    std::vector<T> x(size);
    std::vector<T> y(size);
    for (int64_t i = 0; i < size; ++i) {
      x[i] = sampler.First(start + i);
      y[i] = sampler.Second(x[i]);
    }
    STRIDA_ASSIGN_OR_RETURN(const Tensor<T> result,
                            Eval<T>(function.build(AsArray(x, size, device),
                                                   AsArray(y, size, device))));
    STRIDA_ASSIGN_OR_RETURN(const std::vector<T> actual, result.ToVector());
    for (int64_t i = 0; i < size; ++i) {
      const double ulps = ErrorInUlps(actual[i], function.reference(x[i], y[i]),
                                      flushes_subnormals);
      if (ulps > worst.ulps) worst = {ulps, x[i], y[i]};
    }
  }
  return worst;
}

template double ErrorInUlps(float, long double, bool);
template double ErrorInUlps(double, long double, bool);
template absl::StatusOr<WorstError> Measure<float>(const Function&,
                                                   const Device&, int64_t,
                                                   bool);
template absl::StatusOr<WorstError> Measure<double>(const Function&,
                                                    const Device&, int64_t,
                                                    bool);

}  // namespace strida::ulp
