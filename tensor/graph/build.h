#ifndef STRIDA_TENSOR_GRAPH_BUILD_H_
#define STRIDA_TENSOR_GRAPH_BUILD_H_

// Making nodes: for the primitives, for definitions of operations, and for
// passes.

#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/backend/program.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/layout.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/node.h"

namespace strida::graph {

using Operands = absl::InlinedVector<Expr, 3>;

// The operands' one device, which is null if none has one; or else the first
// error among them, or that of their being on different devices.
absl::StatusOr<const Device*> CommonDevice(absl::Span<const Expr> operands);
absl::Status CheckOperands(absl::Span<const Expr> operands);

// A node over `inputs`, if they pass CheckOperands and `shape` is valid.
Expr MakeNode(Kind kind, DType dtype, const Shape& shape, Operands inputs,
              Dims attributes = {});
// The same, where the inputs already have `shape` or are constants.
Expr MakeElementwise(backend::Op op, DType dtype, const Shape& shape,
                     Operands inputs);
// The same for a call of `operation`. Its inputs are real, and none is a C++
// number. If it has several results, they are its Outputs.
Expr MakeCall(const Operation& operation, Kind kind, DType dtype,
              const Shape& shape, Operands inputs, Dims attributes = {});
Expr Output(const Expr& call, int index, DType dtype, const Shape& shape);
Expr Tuple(Operands results);
struct ResultType {
  DType dtype;
  Shape shape;
};
// The results of `routine`, which are real and have elements. A backend that
// cannot run it gets `operation`'s decomposition, a Tuple.
Operands CallRoutine(const Operation& operation,
                     const backend::Routine& routine, Operands inputs,
                     absl::Span<const ResultType> results,
                     Dims attributes = {});
std::vector<ResultType> ResultsOf(const Node& routine);

// `node`, which is no leaf, over other inputs of the same types.
Expr WithInputs(const Node& node, Operands inputs);

// `op` of `inputs`, which broadcast.
Expr Elementwise(backend::Op op, DType dtype, Operands inputs);
// A kTensor or a kIota like `leaf`, with another dtype or layout.
Expr WithLayout(const Node& leaf, DType dtype, const Layout& layout);
// A kScalar or a kLiteral like `leaf`, with another shape.
Expr WithShape(const Node& leaf, const Shape& shape);

// `value` everywhere in `shape`, on the device of `operands`.
Expr FilledLike(int value, DType dtype, const Shape& shape,
                absl::Span<const Expr> operands);

// OK for i32, i64, u32, u64, f32 and f64, and an error's own status.
absl::Status CheckWide(const Expr& x);

}  // namespace strida::graph

#endif  // STRIDA_TENSOR_GRAPH_BUILD_H_
