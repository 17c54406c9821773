#include "strida/serde/encoding/powers_of_ten.h"

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "absl/numeric/int128.h"

namespace strida::internal {
namespace {

// Least significant first. 5^342 has 795 bits, and 128 more are kept.
using BigInteger = std::array<uint32_t, 32>;

absl::uint128 LeadingBits(const BigInteger& number) {
  size_t top = number.size() - 1;
  while (number[top] == 0) --top;
  absl::uint128 bits = 0;
  for (size_t i = 0; i < 4; ++i) bits = bits << 32 | number[top - i];
  const int shift = std::countl_zero(number[top]);
  return bits << shift | uint64_t{number[top - 4]} >> (32 - shift);
}

}  // namespace

// A power of ten has the same leading bits as that power of five.
PowersOfTen::PowersOfTen() {
  BigInteger number = {0, 0, 0, 0, 1};
  for (int exponent = 0; exponent <= kMax; ++exponent) {
    leading_bits_[exponent - kMin] = LeadingBits(number);
    uint64_t carry = 0;
    for (uint32_t& limb : number) {
      carry += uint64_t{limb} * 5;
      limb = static_cast<uint32_t>(carry);
      carry >>= 32;
    }
  }
  number = {};
  number.back() = 1;
  for (int exponent = -1; exponent >= kMin; --exponent) {
    uint64_t remainder = 0;
    for (size_t i = number.size(); i-- > 0;) {
      remainder = remainder << 32 | number[i];
      number[i] = static_cast<uint32_t>(remainder / 5);
      remainder %= 5;
    }
    leading_bits_[exponent - kMin] = LeadingBits(number);
  }
}

const PowersOfTen& PowersOfTen::Get() {
  static const PowersOfTen kPowers;
  return kPowers;
}

}  // namespace strida::internal
