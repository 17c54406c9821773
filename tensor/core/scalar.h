#ifndef STRIDA_TENSOR_CORE_SCALAR_H_
#define STRIDA_TENSOR_CORE_SCALAR_H_

#include <cstdint>
#include <string>
#include <type_traits>

#include "strida/tensor/core/dtype.h"

namespace strida {

// One C++ number of any element type, held without loss.
class Scalar {
 public:
  template <Element T>
  Scalar(T value) {  // NOLINT(google-explicit-constructor)
    if constexpr (std::is_integral_v<T>) {
      kind_ = std::is_same_v<T, bool> ? DTypeKind::kBool
              : std::is_signed_v<T>   ? DTypeKind::kSigned
                                      : DTypeKind::kUnsigned;
      integer_ = static_cast<uint64_t>(+value);
      real_ = static_cast<double>(value);
    } else if constexpr (internal::ComplexNumber<T>) {
      kind_ = DTypeKind::kComplex;
      real_ = value.real();
      imag_ = value.imag();
    } else {
      real_ = static_cast<double>(value);
    }
  }

  DTypeKind kind() const { return kind_; }
  // The nearest double to each part.
  double real() const { return real_; }
  double imag() const { return imag_; }

  // False if this is an integer outside the range of the integer type `dtype`.
  bool FitsIn(DType dtype) const;

  // The real part cast to `dtype`, a real type that computes, as that type's
  // bits, zero-extended. Integers wrap; floats saturate, and NaN gives 0.
  uint64_t BitsAs(DType dtype) const;

  std::string ToString() const;
  template <typename Sink>
  friend void AbslStringify(Sink& sink, const Scalar& scalar) {
    sink.Append(scalar.ToString());
  }

 private:
  bool is_integral() const { return kind_ < DTypeKind::kFloat; }
  bool is_negative_integer() const {
    return kind_ == DTypeKind::kSigned && real_ < 0;
  }

  DTypeKind kind_ = DTypeKind::kFloat;
  uint64_t integer_ = 0;  // Two's complement, for the integral kinds.
  double real_ = 0;
  double imag_ = 0;
};

}  // namespace strida

#endif  // STRIDA_TENSOR_CORE_SCALAR_H_
