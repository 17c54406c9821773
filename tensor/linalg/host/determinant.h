#ifndef STRIDA_TENSOR_LINALG_HOST_DETERMINANT_H_
#define STRIDA_TENSOR_LINALG_HOST_DETERMINANT_H_

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdint>
#include <numbers>
#include <type_traits>

#include "absl/base/attributes.h"
#include "strida/tensor/linalg/host/matrix.h"

namespace strida::internal::linalg {

// A product of pivots, with an exponent of its own so that no step overflows.
template <typename T>
class Determinant {
 public:
  void Include(T pivot, bool swapped) {
    Wide factor = pivot;
    if (!IsModest(factor)) Normalize(factor);
    fraction_ *= factor * (1.0 - 2 * static_cast<int>(swapped));
    if (!IsModest(fraction_)) Normalize(fraction_);
  }

  T Value() const {
    if (fraction_ == Wide()) return 0;
    return static_cast<T>(
        exponent_ == 0 ? fraction_
                       : Scaled(fraction_, static_cast<int>(std::clamp<int64_t>(
                                               exponent_, -9999, 9999))));
  }
  T Sign() const {
    if (fraction_ == Wide()) return 0;
    if constexpr (!kIsComplex<T>) {
      if (std::isinf(fraction_)) return fraction_ < 0 ? -1 : 1;
    }
    return static_cast<T>(fraction_ / std::abs(fraction_));
  }
  Real<T> LogAbs() const {
    return static_cast<Real<T>>(std::log(std::abs(fraction_)) +
                                static_cast<double>(exponent_) *
                                    std::numbers::ln2);
  }

 private:
  using Wide = std::conditional_t<kIsComplex<T>, std::complex<double>, double>;

  static double Size(Wide x) {
    return std::max(std::abs(std::real(x)), std::abs(std::imag(x)));
  }
  static bool IsModest(Wide x) {
    return Size(x) > 0x1p-500 && Size(x) < 0x1p500;
  }
  static Wide Scaled(Wide x, int exponent) {
    if constexpr (kIsComplex<T>) {
      return {std::ldexp(x.real(), exponent), std::ldexp(x.imag(), exponent)};
    } else {
      return std::ldexp(x, exponent);
    }
  }
  ABSL_ATTRIBUTE_NOINLINE void Normalize(Wide& x) {
    if (Size(x) == 0 || !std::isfinite(Size(x))) return;
    const int exponent = std::ilogb(Size(x));
    x = Scaled(x, -exponent);
    exponent_ += exponent;
  }

  Wide fraction_ = 1;
  int64_t exponent_ = 0;
};

}  // namespace strida::internal::linalg

#endif  // STRIDA_TENSOR_LINALG_HOST_DETERMINANT_H_
