#ifndef STRIDA_DEVICE_TESTING_ARRAY_H_
#define STRIDA_DEVICE_TESTING_ARRAY_H_

// The references' data: plain numbers on the host.

#include <cstdint>
#include <vector>

#include "absl/types/span.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/layout.h"
#include "strida/tensor/core/scalar.h"
#include "strida/tensor/core/shape.h"

namespace strida::conformance {

// A real tensor's elements in row-major order.
struct Array {
  static Array Zeros(DType dtype, const Shape& shape);
  int64_t size() const { return shape.num_elements(); }

  DType dtype;
  Shape shape;
  std::vector<double> values;
  // As an expectation: how far each element may be from its value. With no
  // bounds it must be the value rounded to the dtype, or for integers wrapped.
  std::vector<double> bounds;
  bool signed_zeros = false;  // Whether an expected zero's sign matters.
};

// A vector's elements as their bits, zero-extended: for what a double loses.
struct Words {
  DType dtype;
  std::vector<uint64_t> bits;
};

// The operands of an elementwise result, which a failure quotes.
using Inputs = std::vector<const Words*>;

// The bits of `value` in `dtype`, and back. Floats round and integers wrap.
uint64_t Encode(double value, DType dtype);
Scalar Decode(uint64_t bits, DType dtype);
double Rounded(double value, DType dtype);

// Of a float dtype. `Ulp` is the gap between its numbers around `value`.
double Epsilon(DType dtype);
double SmallestNormal(DType dtype);
double Largest(DType dtype);
double Ulp(double value, DType dtype);

// The element numbers that `layout` names, in row-major order.
std::vector<int64_t> Offsets(const Layout& layout);

// `array` repeated to `shape` by NumPy's rule.
Array Broadcast(const Array& array, const Shape& shape);

// NumPy's `a @ b` of matrices whose leading axes broadcast, not yet rounded.
Array Product(const Array& a, const Array& b);

// The row-major positions in `shape`, grouped into the lanes along `axes`,
// which ascend.
std::vector<std::vector<int64_t>> Lanes(const Shape& shape,
                                        absl::Span<const int64_t> axes);

}  // namespace strida::conformance

#endif  // STRIDA_DEVICE_TESTING_ARRAY_H_
