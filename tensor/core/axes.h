#ifndef STRIDA_TENSOR_CORE_AXES_H_
#define STRIDA_TENSOR_CORE_AXES_H_

#include <initializer_list>

#include "strida/tensor/core/shape.h"

namespace strida {

// NOLINTBEGIN(google-explicit-constructor): arguments convert by design.

// An integer, a braced list of them, or an array, vector or span of them.
class Integers {
 public:
  Integers() = default;
  template <internal::Integer T>
  Integers(T value) : values_(Shape(value).dims()) {}
  Integers(std::initializer_list<internal::Extent> values)
      : values_(Shape(values).dims()) {}
  template <internal::IntegerRange Range>
  Integers(const Range& values) : values_(Shape(values).dims()) {}

  const Dims& values() const { return values_; }

 private:
  Dims values_;
};

// NumPy's `axis` argument: `1`, `{0, -1}` or a container, where a negative axis
// counts from the end. `{}` is NumPy's None, every axis, while an empty
// container is its `()`, no axis.
class Axes : public Integers {
 public:
  using Integers::Integers;
  Axes() : all_(true) {}

  bool all() const { return all_; }

 private:
  bool all_ = false;
};

// NOLINTEND(google-explicit-constructor)

}  // namespace strida

#endif  // STRIDA_TENSOR_CORE_AXES_H_
