#include "strida/tensor/core/narrow_float.h"

#include <algorithm>
#include <bit>
#include <cstdint>

namespace strida {
namespace {

// Rounds to the 16-bit IEEE-like format that has `mantissa_bits`.
uint16_t RoundTo16Bits(double value, int mantissa_bits) {
  const auto bits = std::bit_cast<uint64_t>(value);
  const int bias = (1 << (14 - mantissa_bits)) - 1;
  const uint64_t sign = (bits >> 48) & 0x8000;
  const uint64_t infinity = uint64_t{0x7fff} >> mantissa_bits << mantissa_bits;
  const uint64_t fraction = bits & ((uint64_t{1} << 52) - 1);
  const int exponent = static_cast<int>((bits >> 52) & 0x7ff) - 1023;
  if (exponent == 1024 && fraction != 0) {
    const uint64_t quiet = uint64_t{1} << (mantissa_bits - 1);
    return static_cast<uint16_t>(sign | infinity | quiet |
                                 fraction >> (52 - mantissa_bits));
  }
  const int kept_exponent = std::max(exponent, 1 - bias);
  const int shift = 52 - mantissa_bits + kept_exponent - exponent;
  if (shift > 53) return static_cast<uint16_t>(sign);
  const uint64_t significand = fraction | uint64_t{1} << 52;
  const uint64_t odd = (significand >> shift) & 1;
  const uint64_t rounded =
      (significand + (uint64_t{1} << (shift - 1)) - 1 + odd) >> shift;
  // The leading one of `rounded` carries into the exponent field.
  const uint64_t magnitude =
      (static_cast<uint64_t>(kept_exponent + bias - 1) << mantissa_bits) +
      rounded;
  return static_cast<uint16_t>(sign | std::min(magnitude, infinity));
}

float WidenHalf(uint16_t bits) {
  const uint32_t sign = static_cast<uint32_t>(bits & 0x8000) << 16;
  const uint32_t magnitude = bits & 0x7fff;
  uint32_t wide = (magnitude << 13) + (uint32_t{127 - 15} << 23);
  if (magnitude >= 0x7c00) wide |= 0x7f800000;
  if (magnitude < 0x400) {
    wide = std::bit_cast<uint32_t>(static_cast<float>(magnitude) * 0x1p-24F);
  }
  return std::bit_cast<float>(sign | wide);
}

}  // namespace

template <int MantissaBits>
NarrowFloat<MantissaBits>::NarrowFloat(double value)
    : bits_(RoundTo16Bits(value, MantissaBits)) {}

template <int MantissaBits>
NarrowFloat<MantissaBits>::operator float() const {
  return MantissaBits == 10 ? WidenHalf(bits_)
                            : std::bit_cast<float>(uint32_t{bits_} << 16);
}

template class NarrowFloat<10>;
template class NarrowFloat<7>;

}  // namespace strida
