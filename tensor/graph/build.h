#ifndef STRIDA_TENSOR_GRAPH_BUILD_H_
#define STRIDA_TENSOR_GRAPH_BUILD_H_

// What the files that implement the primitives share.

#include <cstdint>

#include "absl/container/inlined_vector.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/node.h"

namespace strida::graph {

using Operands = absl::InlinedVector<Expr, 3>;

// The operands' one device, which is null if none has one; or else the first
// error among them, or that of their being on different devices.
absl::StatusOr<const Device*> CommonDevice(absl::Span<const Expr> operands);
absl::Status CheckOperands(absl::Span<const Expr> operands);

// A node over `inputs`, if they pass CheckOperands and `shape` is valid.
Expr MakeNode(Kind kind, DType dtype, const Shape& shape, Operands inputs,
              Dims attributes = {}, uint8_t code = 0);

// `x`, a constant (Node::constant_size is not 0), with another shape.
Expr WithShape(const Expr& x, const Shape& shape);

// `value` everywhere in `shape`, on the device of `operands`.
Expr FilledLike(int value, DType dtype, const Shape& shape,
                absl::Span<const Expr> operands);

// OK for i32, i64, u32, u64, f32 and f64, and an error's own status.
absl::Status CheckWide(const Expr& x);

}  // namespace strida::graph

#endif  // STRIDA_TENSOR_GRAPH_BUILD_H_
