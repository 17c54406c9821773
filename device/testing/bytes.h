#ifndef STRIDA_DEVICE_TESTING_BYTES_H_
#define STRIDA_DEVICE_TESTING_BYTES_H_

// What the tests of products and convolutions of bytes share.

#include <string>

#include "strida/device/testing/array.h"
#include "strida/device/testing/harness.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/expr.h"

namespace strida::conformance {

// Drawn from all of i8 or u8.
Array AnyBytes(Harness& h, DType dtype, const Shape& shape);

// `x - zero` as i32, where `zero` broadcasts.
Array Less(const Array& x, const Array& zero);

// The i32 `sums`, which should be `expected`, turned into u8 as ONNX does it,
// with a bias and a scale of the shape `channels`.
Check Requantized(Harness& h, std::string label, const Expr& sums,
                  Array expected, const Shape& channels);

}  // namespace strida::conformance

#endif  // STRIDA_DEVICE_TESTING_BYTES_H_
