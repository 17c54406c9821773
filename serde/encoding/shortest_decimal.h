#ifndef STRIDA_SERDE_ENCODING_SHORTEST_DECIMAL_H_
#define STRIDA_SERDE_ENCODING_SHORTEST_DECIMAL_H_

// The decimal with the fewest significant digits that rounds to a float, and of
// those the nearest. In units of the right power of ten, the interval that
// rounds to the float is 1 to 10 wide. So the answer is the one multiple of ten
// in it, if there is one, and otherwise the nearest whole number.

#include <algorithm>
#include <cstdint>
#include <limits>

#include "absl/base/attributes.h"
#include "absl/numeric/int128.h"
#include "strida/serde/encoding/powers_of_ten.h"

namespace strida::internal {

// digits * 10^exponent. The digits may end in zeros.
struct Decimal {
  uint64_t digits;
  int exponent;
};

// floor(log10(2^exponent)), or of three quarters of that power.
constexpr int Log10OfPowerOfTwo(int exponent, bool three_quarters = false) {
  return (exponent * 1262611 - (three_quarters ? 524031 : 0)) >> 22;
}

// The leading 128 bits of the product.
inline absl::uint128 MultiplyHigh(uint64_t a, absl::uint128 b) {
  return absl::uint128(a) * Uint128High64(b) +
         Uint128High64(absl::uint128(a) * Uint128Low64(b));
}

// For significand * 2^exponent, by Raffaello Giulietti's Schubfach algorithm.
// A float `is_lopsided` if the one below is half as far away as the one above.
ABSL_ATTRIBUTE_NOINLINE inline Decimal ShortestExactly(
    uint64_t significand, int exponent, bool is_lopsided,
    const PowersOfTen& powers) {
  const int unit = Log10OfPowerOfTwo(exponent, is_lopsided);
  const int shift = exponent + PowersOfTen::Log2(-unit) + 1;
  // From quarters of the last bit to quarters of the unit, rounded to odd.
  const auto scale = [&](uint64_t quarters) {
    const absl::uint128 product =
        MultiplyHigh(quarters << shift, powers[-unit] + 1);
    return Uint128High64(product) | uint64_t{Uint128Low64(product) > 1};
  };
  const uint64_t is_odd = significand & 1;
  const uint64_t lower = scale(4 * significand - 2 + is_lopsided) + is_odd;
  const uint64_t value = scale(4 * significand);
  const uint64_t upper = scale(4 * significand + 2) - is_odd;
  const uint64_t tens = upper / 40 * 10;
  const uint64_t nearest = (value + 1 + (value >> 2 & 1)) / 4;
  return {4 * tens >= lower ? tens : std::max(nearest, (lower + 3) / 4), unit};
}

// For the positive, finite T of `bits`. One product decides all but close
// calls.
template <typename T>
ABSL_ATTRIBUTE_ALWAYS_INLINE inline Decimal ShortestDecimal(
    uint64_t bits, const PowersOfTen& powers) {
  constexpr int kFractionBits = std::numeric_limits<T>::digits - 1;
  constexpr int kBias =
      std::numeric_limits<T>::max_exponent - 1 + kFractionBits;
  constexpr uint64_t kHiddenBit = uint64_t{1} << kFractionBits;
  const auto biased = static_cast<int>(bits >> kFractionBits);
  const uint64_t significand = (bits & (kHiddenBit - 1)) | kHiddenBit;
  const int exponent = biased - kBias;
  if (biased == 0) return ShortestExactly(bits, 1 - kBias, false, powers);
  if (significand == kHiddenBit) {
    return ShortestExactly(significand, exponent, biased > 1, powers);
  }

  // In tens of units, with fractions in 64 bits. `shift` is 1 to 4.
  const int unit = Log10OfPowerOfTwo(exponent);
  const int shift = -exponent - PowersOfTen::Log2(-unit - 1);
  const absl::uint128 power = powers[-unit - 1];
  const uint64_t factor = significand << (5 - shift);
  const absl::uint128 value =
      (sizeof(T) == 8 ? MultiplyHigh(factor, power)
                      : absl::uint128(factor) * Uint128High64(power)) >>
      4;
  const uint64_t fraction = Uint128Low64(value);
  const uint64_t radius = Uint128High64(power) >> shift;
  const absl::uint128 last_digit =
      absl::uint128(fraction) * 10 + (uint64_t{1} << 63);

  constexpr uint64_t kMargin = uint64_t{1} << 32;  // Far above the error.
  if (fraction - radius + kMargin < 2 * kMargin ||
      fraction + radius + kMargin < 2 * kMargin ||
      Uint128Low64(last_digit) + kMargin < 2 * kMargin) [[unlikely]] {
    return ShortestExactly(significand, exponent, false, powers);
  }
  // Masks, because branches here would be unpredictable.
  const uint64_t up = fraction + radius < radius;
  const uint64_t inexact = (up | uint64_t{fraction < radius}) - 1;
  return {
      (Uint128High64(value) + up) * 10 + (Uint128High64(last_digit) & inexact),
      unit};
}

}  // namespace strida::internal

#endif  // STRIDA_SERDE_ENCODING_SHORTEST_DECIMAL_H_
