#ifndef STRIDA_TENSOR_CORE_NARROW_FLOAT_H_
#define STRIDA_TENSOR_CORE_NARROW_FLOAT_H_

#include <cstdint>

namespace strida {

// A 16-bit float, for storage: convert to float to compute. Conversions round
// once, to nearest even. NaN keeps its sign and top payload bits and becomes
// quiet. Equality compares values, as for float.
template <int MantissaBits>
class NarrowFloat {
  static_assert(MantissaBits == 10 || MantissaBits == 7);

 public:
  NarrowFloat() = default;
  explicit NarrowFloat(double value);
  static constexpr NarrowFloat FromBits(uint16_t bits) {
    NarrowFloat number{};
    number.bits_ = bits;
    return number;
  }

  constexpr uint16_t bits() const { return bits_; }
  explicit operator float() const;
  explicit operator double() const { return static_cast<float>(*this); }

  friend bool operator==(NarrowFloat a, NarrowFloat b) {
    return static_cast<float>(a) == static_cast<float>(b);
  }

 private:
  uint16_t bits_;
};

using Half = NarrowFloat<10>;     // IEEE binary16.
using BFloat16 = NarrowFloat<7>;  // The top 16 bits of a float.

extern template class NarrowFloat<10>;
extern template class NarrowFloat<7>;

}  // namespace strida

#endif  // STRIDA_TENSOR_CORE_NARROW_FLOAT_H_
