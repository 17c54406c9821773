#ifndef STRIDA_SERDE_ENCODING_PRINT_NUMBER_H_
#define STRIDA_SERDE_ENCODING_PRINT_NUMBER_H_

// Numbers as serde_json prints them. std::to_chars finds the same digits, but
// lays them out differently and is slower than Rust. Each function returns the
// end of its text, and may scribble on 48 bytes from `to`.

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>

#include "absl/numeric/int128.h"
#include "strida/serde/encoding/numbers.h"
#include "strida/serde/encoding/powers_of_ten.h"

namespace strida::internal {

inline constexpr uint64_t kEightZeros = 0x3030303030303030;

// The digits of `value` < 10^8, one to a byte, the first in the lowest.
inline uint64_t EightDigits(uint64_t value) {
  const uint64_t high = static_cast<uint32_t>(value) / 10000;
  const uint64_t fours = high | (value - high * 10000) << 32;
  const uint64_t hundreds = (fours * 10486 >> 20) & 0x7f0000007f;
  const uint64_t twos = hundreds | (fours - hundreds * 100) << 16;
  const uint64_t tens = (twos * 103 >> 10) & 0x000f000f000f000f;
  return tens | (twos - tens * 10) << 8;
}

inline char* PrintUnsigned(char* to, uint64_t value) {
  constexpr uint64_t kGroup = 100'000'000;
  const auto leading = [&](uint64_t group) {
    const uint64_t digits = EightDigits(group);
    const int zeros = std::countr_zero(digits | uint64_t{1} << 56) / 8;
    StoreNumber(to, (digits + kEightZeros) >> (8 * zeros));
    return to + 8 - zeros;
  };
  if (value < kGroup) return leading(value);
  const uint64_t high = value / kGroup;
  to = high < kGroup ? leading(high)
                     : StoreNumber(leading(high / kGroup),
                                   EightDigits(high % kGroup) + kEightZeros);
  return StoreNumber(to, EightDigits(value % kGroup) + kEightZeros);
}

inline char* PrintSigned(char* to, int64_t value) {
  const auto bits = static_cast<uint64_t>(value);
  *to = '-';
  return PrintUnsigned(to + (bits >> 63), value < 0 ? 0 - bits : bits);
}

struct Decimal {
  uint64_t digits;
  int exponent;
};

// The decimal with the fewest significant digits that rounds to the positive,
// finite T of `bits`, and of those the nearest. It may end in zeros. This is
// Raffaello Giulietti's Schubfach algorithm.
template <typename T>
Decimal ShortestDecimal(uint64_t bits, const PowersOfTen& powers) {
  constexpr int kFractionBits = std::numeric_limits<T>::digits - 1;
  constexpr int kBias = std::numeric_limits<T>::max_exponent - 1;
  constexpr uint64_t kHiddenBit = uint64_t{1} << kFractionBits;
  const auto biased = static_cast<int>(bits >> kFractionBits);
  const uint64_t fraction = bits & (kHiddenBit - 1);
  const uint64_t significand = biased == 0 ? fraction : fraction | kHiddenBit;
  const int binary_exponent = std::max(biased, 1) - kBias - kFractionBits;
  // Below a power of two, the neighbour is half as far away.
  const bool is_lopsided = fraction == 0 && biased > 1;

  // The interval that rounds to the value is 1 to 10 units of 10^exponent wide.
  const int exponent =
      (binary_exponent * 1262611 - (is_lopsided ? 524031 : 0)) >> 22;
  const int shift = binary_exponent + PowersOfTen::Log2(-exponent) + 1;
  const absl::uint128 power = powers[-exponent];
  // From quarters of the last bit to quarters of the unit, rounded to odd.
  const auto scale = [&](uint64_t quarters) {
    const absl::uint128 factor = quarters << shift;
    if constexpr (std::is_same_v<T, float>) {
      const absl::uint128 product = factor * (Uint128High64(power) + 1);
      return Uint128High64(product) |
             uint64_t{Uint128Low64(product) >> 33 != 0};
    } else {
      const absl::uint128 product =
          factor * Uint128High64(power) +
          Uint128High64(factor * (Uint128Low64(power) + 1));
      return Uint128High64(product) | uint64_t{Uint128Low64(product) > 1};
    }
  };
  const uint64_t is_odd = significand & 1;
  const uint64_t lower = scale(4 * significand - 2 + is_lopsided) + is_odd;
  const uint64_t value = scale(4 * significand);
  const uint64_t upper = scale(4 * significand + 2) - is_odd;

  // The interval holds at most one multiple of ten; failing that, the nearest.
  const uint64_t tens = upper / 40 * 10;
  const uint64_t nearest = (value + 1 + (value >> 2 & 1)) / 4;
  const uint64_t inside = std::max(nearest, (lower + 3) / 4);
  return {4 * tens >= lower ? tens : inside, exponent};
}

// `value` must be finite.
template <typename T>
char* PrintFloat(char* to, T value, const PowersOfTen& powers) {
  constexpr bool kIsF32 = std::is_same_v<T, float>;
  constexpr int kDigits = kIsF32 ? 9 : 17;
  // The exponents that are written without an "e".
  constexpr int kMinPlain = kIsF32 ? -6 : -5;
  constexpr int kMaxPlain = kIsF32 ? 12 : 15;
  using Bits = std::conditional_t<kIsF32, uint32_t, uint64_t>;

  const auto bits = std::bit_cast<Bits>(value);
  const Bits magnitude = bits & (~Bits{0} >> 1);
  *to = '-';
  to += bits >> (8 * sizeof(T) - 1);
  if (magnitude == 0) return std::copy_n("0.0", 3, to);

  const Decimal decimal = ShortestDecimal<T>(magnitude, powers);
  int length = (64 - std::countl_zero(decimal.digits | 1)) * 1233 >> 12;
  length += int{decimal.digits >= kSmallPowersOfTen[length]};
  const int exponent = decimal.exponent + length - 1;
  const uint64_t padded = decimal.digits * kSmallPowersOfTen[kDigits - length];
  const uint64_t head = kIsF32 ? padded : padded / 100'000'000;
  const uint32_t first = static_cast<uint32_t>(head) / 100'000'000;
  const uint64_t middle = EightDigits(head - first * uint64_t{100'000'000});
  const uint64_t last = kIsF32 ? 0 : EightDigits(padded % 100'000'000);
  const int count = last != 0 ? 17 - std::countl_zero(last) / 8
                              : 9 - std::countl_zero(middle) / 8;
  const auto put_digits = [&](char* first_at, char* rest_at) {
    *first_at = static_cast<char>('0' + first);
    StoreNumber(StoreNumber(rest_at, middle + kEightZeros), last + kEightZeros);
  };

  if (exponent >= kMinPlain && exponent <= 0) {
    // "0.00123", or "1.23", which overwrites the first zero.
    const int is_small = exponent < 0;
    StoreNumber(to, kEightZeros - (uint64_t{'0' - '.'} << 8));
    char* const rest = to + 2 - exponent;
    put_digits(rest - 2 + is_small, rest);
    return rest + std::max(count - 1, 1 - is_small);
  }
  if (exponent > 0 && exponent <= kMaxPlain) {
    put_digits(to, to + 1);
    std::memmove(to + exponent + 2, to + exponent + 1, 16);
    to[exponent + 1] = '.';
    return to + std::max(count, exponent + 2) + 1;
  }
  put_digits(to, to + 2);
  to[1] = '.';
  to += count == 1 ? 1 : count + 1;
  to[0] = 'e';
  to[1] = exponent < 0 ? '-' : '+';
  return PrintUnsigned(to + 2, exponent < 0 ? -exponent : exponent);
}

}  // namespace strida::internal

#endif  // STRIDA_SERDE_ENCODING_PRINT_NUMBER_H_
