#ifndef STRIDA_DEVICE_TESTING_FACTORS_H_
#define STRIDA_DEVICE_TESTING_FACTORS_H_

// Operands of products and convolutions that are stored narrow or packed.

#include <optional>
#include <string>
#include <string_view>

#include "strida/device/testing/arrangement.h"
#include "strida/device/testing/array.h"
#include "strida/device/testing/harness.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/expr.h"

namespace strida::conformance {

// An operand, and what it stands for.
struct Factor {
  std::string label;
  Expr expr;
  Array values;
};

struct Storage {
  Arrangement arrangement = Arrangement::kContiguous;
  bool prepacked = false;
};

Factor Stored(const Harness& h, Array array, const Storage& storage);

// Drawn from all of i8 or u8.
Array AnyBytes(Harness& h, DType dtype, const Shape& shape);
// As i8 if that holds `value`, and otherwise as u8.
Array FilledBytes(int value, const Shape& shape);

// `x - zero` as i32, where `zero` broadcasts.
Array Less(const Array& x, const Array& zero);

// `bytes` as i32, less random zero points of the shape `zeros`.
Factor Centered(Harness& h, Array bytes, const std::optional<Shape>& zeros,
                const Storage& storage = {});

// Compiles the i32 `sums` of the placeholder `input`, turned into u8 as ONNX
// does it, with a bias and a scale of the shape `channels`. Runs that on `x`,
// for which the sums should be `expected`.
void ExpectRequantized(Harness& h, std::string_view label, const Expr& input,
                       const Operand& x, const Expr& sums, Array expected,
                       const Shape& channels);

}  // namespace strida::conformance

#endif  // STRIDA_DEVICE_TESTING_FACTORS_H_
