#ifndef STRIDA_SERDE_ENCODING_PRINT_NUMBER_H_
#define STRIDA_SERDE_ENCODING_PRINT_NUMBER_H_

// Numbers as serde_json prints them. std::to_chars finds the same digits, but
// lays them out differently, and with it a tensor takes two to three times as
// long. Each function returns the end of its text, and may scribble on 48 bytes
// from `to`.

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "absl/base/attributes.h"
#include "strida/serde/encoding/numbers.h"
#include "strida/serde/encoding/powers_of_ten.h"
#include "strida/serde/encoding/shortest_decimal.h"

namespace strida::internal {

inline constexpr uint64_t kEightZeros = 0x3030303030303030;

// The digits of `value` < 10^8, one to a byte, the first in the lowest.
inline uint64_t EightDigits(uint64_t value) {
  // Each step splits every lane in two, by moving its quotient to the top half.
  value += (value * 109951163 >> 40) * ((uint64_t{1} << 32) - 10000);
  value += (value * 10486 >> 20 & 0x7f0000007f) * ((1 << 16) - 100);
  value += (value * 103 >> 10 & 0x000f000f000f000f) * ((1 << 8) - 10);
  return ReverseBytes(value);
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

// `value` must be finite.
template <typename T>
ABSL_ATTRIBUTE_ALWAYS_INLINE inline char* PrintFloat(
    char* to, T value, const PowersOfTen& powers) {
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
  // Unless it is subnormal, an f32 is at most two digits short and an f64 one.
  int missing = int{decimal.digits < kSmallPowersOfTen[kDigits - 1]} +
                int{kIsF32 && decimal.digits < kSmallPowersOfTen[kDigits - 2]};
  uint64_t padded = decimal.digits * kSmallPowersOfTen[missing];
  for (; padded < kSmallPowersOfTen[kDigits - 1]; padded *= 10) ++missing;
  const int exponent = decimal.exponent + kDigits - 1 - missing;
  const uint64_t head = kIsF32 ? padded : padded / 100'000'000;
  const uint64_t first = padded / kSmallPowersOfTen[kDigits - 1];
  const uint64_t middle = EightDigits(head - first * 100'000'000);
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
