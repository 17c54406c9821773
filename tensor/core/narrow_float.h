#ifndef STRIDA_TENSOR_CORE_NARROW_FLOAT_H_
#define STRIDA_TENSOR_CORE_NARROW_FLOAT_H_

#include <cstdint>

namespace strida {

// An IEEE binary16 number, for storage: convert to float to compute.
// Conversions round once, to nearest even. NaN keeps its sign and top payload
// bits and becomes quiet. Equality compares values, as for float.
class Half {
 public:
  Half() = default;
  explicit Half(double value);
  static constexpr Half FromBits(uint16_t bits) {
    Half half{};
    half.bits_ = bits;
    return half;
  }

  constexpr uint16_t bits() const { return bits_; }
  explicit operator float() const;
  explicit operator double() const { return static_cast<float>(*this); }

  friend bool operator==(Half a, Half b) {
    return static_cast<float>(a) == static_cast<float>(b);
  }

 private:
  uint16_t bits_;
};

// The top 16 bits of a float, with the same contract as Half.
class BFloat16 {
 public:
  BFloat16() = default;
  explicit BFloat16(double value);
  static constexpr BFloat16 FromBits(uint16_t bits) {
    BFloat16 number{};
    number.bits_ = bits;
    return number;
  }

  constexpr uint16_t bits() const { return bits_; }
  explicit operator float() const;
  explicit operator double() const { return static_cast<float>(*this); }

  friend bool operator==(BFloat16 a, BFloat16 b) {
    return static_cast<float>(a) == static_cast<float>(b);
  }

 private:
  uint16_t bits_;
};

}  // namespace strida

#endif  // STRIDA_TENSOR_CORE_NARROW_FLOAT_H_
