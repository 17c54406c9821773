#ifndef STRIDA_SERDE_ENCODING_POWERS_OF_TEN_H_
#define STRIDA_SERDE_ENCODING_POWERS_OF_TEN_H_

#include <array>
#include <cstdint>

#include "absl/numeric/int128.h"

namespace strida::internal {

inline constexpr auto kSmallPowersOfTen = [] {
  std::array<uint64_t, 20> powers = {1};
  for (int i = 1; i < 20; ++i) powers[i] = powers[i - 1] * 10;
  return powers;
}();

// The leading 128 bits, truncated, of the powers of ten that a double needs.
class PowersOfTen {
 public:
  static constexpr int kMin = -342;
  static constexpr int kMax = 324;

  static const PowersOfTen& Get();

  absl::uint128 operator[](int exponent) const {
    return leading_bits_[exponent - kMin];
  }
  // floor(log2(10^exponent)).
  static constexpr int Log2(int exponent) { return (exponent * 1741647) >> 19; }

 private:
  PowersOfTen();

  absl::uint128 leading_bits_[kMax - kMin + 1];
};

}  // namespace strida::internal

#endif  // STRIDA_SERDE_ENCODING_POWERS_OF_TEN_H_
