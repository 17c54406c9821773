#ifndef STRIDA_SERDE_ENCODING_PARSE_NUMBER_H_
#define STRIDA_SERDE_ENCODING_PARSE_NUMBER_H_

// JSON's numbers, read exactly. Checking the grammar and then calling
// from_chars takes two to three times as long. Each Parse function returns the
// end of the number at `from`, or null if there is none that fits `value`.

#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string_view>
#include <system_error>
#include <type_traits>

#include "absl/numeric/int128.h"
#include "absl/strings/ascii.h"
#include "absl/strings/charconv.h"
#include "absl/strings/numbers.h"
#include "strida/serde/encoding/numbers.h"
#include "strida/serde/encoding/powers_of_ten.h"

namespace strida::internal {

// So many digits always fit in a uint64_t.
inline constexpr ptrdiff_t kExactDigits = 19;

inline bool IsDigitAt(const char* at, const char* end) {
  return at != end && absl::ascii_isdigit(static_cast<unsigned char>(*at));
}

// Appends the digits at `from` to `value`, modulo 2^64, eight at a time: a loop
// over single digits would mispredict its exit for nearly every number.
inline const char* AppendDigits(const char* from, const char* end,
                                uint64_t& value) {
  while (end - from >= 8) {
    uint64_t digits = LoadNumber<uint64_t>(from) ^ 0x3030303030303030;
    const uint64_t others =
        (digits | (digits + 0x0606060606060606)) & 0xf0f0f0f0f0f0f0f0;
    const int count = std::countr_zero(others) / 8;
    digits = digits << (32 - 4 * count) << (32 - 4 * count);
    digits = (digits * 2561 >> 8) & 0x00ff00ff00ff00ff;
    digits = (digits * 6553601 >> 16) & 0x0000ffff0000ffff;
    value = value * kSmallPowersOfTen[count] + (digits * 42949672960001 >> 32);
    if (count < 8) return from + count;
    from += 8;
    if (!IsDigitAt(from, end)) return from;
  }
  for (; IsDigitAt(from, end); ++from) value = value * 10 + (*from - '0');
  return from;
}

inline bool ContinuesAsFloat(const char* at, const char* end) {
  return at != end && (*at == '.' || (*at | 0x20) == 'e');
}

template <typename T>
const char* ParseInteger(const char* from, const char* end, T& value) {
  const bool negative = std::is_signed_v<T> && from != end && *from == '-';
  from += negative;
  uint64_t magnitude = 0;
  const char* const after = AppendDigits(from, end, magnitude);
  const ptrdiff_t count = after - from;
  if (count > kExactDigits) {
    uint64_t checked = 0;
    if (!absl::SimpleAtoi({from, static_cast<size_t>(count)}, &checked)) {
      return nullptr;
    }
  }
  // The second test refuses a leading zero.
  if (count == 0 || (*from == '0' ? count : 0) > 1 ||
      magnitude > uint64_t{std::numeric_limits<T>::max()} + negative ||
      ContinuesAsFloat(after, end)) {
    return nullptr;
  }
  value = static_cast<T>((magnitude ^ (0 - uint64_t{negative})) + negative);
  return after;
}

// The T nearest to digits * 10^exponent, for non-zero digits, by Eisel and
// Lemire's method. False near a tie and outside the normal range.
template <typename T, typename Bits>
bool RoundQuickly(uint64_t digits, int64_t exponent, const PowersOfTen& powers,
                  Bits& bits) {
  using Limits = std::numeric_limits<T>;
  if (exponent < PowersOfTen::kMin || exponent > PowersOfTen::kMax)
    return false;
  const int zeros = std::countl_zero(digits);
  // Less than 2 below the exact product's leading 64 bits.
  const uint64_t product =
      Uint128High64(absl::uint128(digits << zeros) *
                    Uint128High64(powers[static_cast<int>(exponent)]));
  const auto carry = static_cast<int>(product >> 63);
  const int dropped = 63 + carry - Limits::digits;
  const uint64_t half = uint64_t{1} << (dropped - 1);
  const uint64_t rest = product & (2 * half - 1);
  const int biased = PowersOfTen::Log2(static_cast<int>(exponent)) + 63 +
                     carry - zeros + Limits::max_exponent - 1;
  if (half - rest <= 1 || biased < 1 || biased > 2 * Limits::max_exponent - 3) {
    return false;
  }
  // The significand's leading one carries into the exponent.
  bits = static_cast<Bits>((uint64_t(biased - 1) << (Limits::digits - 1)) +
                           (product >> dropped) + (rest > half));
  return true;
}

template <typename T>
const char* ParseFloat(const char* const from, const char* end, T& value,
                       const PowersOfTen& powers) {
  using Bits = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;
  const bool negative = from != end && *from == '-';
  const char* const first = from + negative;
  if (!IsDigitAt(first, end)) return nullptr;
  auto digits = static_cast<uint64_t>(*first - '0');
  const char* at = first + 1;
  if (IsDigitAt(at, end)) {
    if (digits == 0) return nullptr;
    at = AppendDigits(at, end, digits);
  }
  ptrdiff_t count = at - first;
  int64_t exponent = 0;
  if (at != end && *at == '.') {
    const char* const fraction = at + 1;
    at = AppendDigits(fraction, end, digits);
    if (at == fraction) return nullptr;
    exponent = fraction - at;
    count += at - fraction;
    if (*first == '0') --count;
    for (const char* zero = fraction;
         count > kExactDigits && *first == '0' && *zero == '0'; ++zero) {
      --count;
    }
  }
  bool is_exact = count <= kExactDigits;
  if (at != end && (*at | 0x20) == 'e') {
    ++at;
    const bool is_down = at != end && *at == '-';
    if (is_down || (at != end && *at == '+')) ++at;
    const char* const start = at;
    uint64_t written = 0;
    at = AppendDigits(start, end, written);
    if (at == start) return nullptr;
    is_exact &= at - start <= 4;
    exponent += (is_down ? -1 : 1) * static_cast<int64_t>(written & 0xffff);
  }
  Bits bits = 0;
  if (is_exact &&
      (digits == 0 || RoundQuickly<T>(digits, exponent, powers, bits))) {
    value = std::bit_cast<T>(bits | Bits{negative} << (8 * sizeof(T) - 1));
    return at;
  }
  // Underflow gives zero, and overflow is an error.
  const bool in_range = absl::from_chars(from, at, value).ec == std::errc();
  return in_range || std::abs(value) < 1 ? at : nullptr;
}

}  // namespace strida::internal

#endif  // STRIDA_SERDE_ENCODING_PARSE_NUMBER_H_
