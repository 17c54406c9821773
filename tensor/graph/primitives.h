#ifndef STRIDA_TENSOR_GRAPH_PRIMITIVES_H_
#define STRIDA_TENSOR_GRAPH_PRIMITIVES_H_

// The few strict operations that the planner knows, from which ops/ builds the
// rest. They promote nothing. Each passes an operand's error on, and refuses
// operands on different devices. Their own errors do not name the public
// operation, so that checks what a user can get wrong first.
//
// A complex expression is a pair of real ones. The primitives that move
// elements take any dtype; the ones that compute take what the backends do.

#include <cstdint>
#include <optional>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/backend/program.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/scalar.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/view_map.h"
#include "strida/tensor/expr.h"

namespace strida::graph {

using backend::Combine;
using backend::Op;
using backend::Reduction;

// ---- Sources ----

// The C++ number that `x` was converted from, if it is one.
std::optional<Scalar> AsScalar(const Expr& x);

// `value` cast to `dtype`, which computes, at rank 0 and on no device. It is
// passed at launch, so another value needs no new plan or shader.
Expr Constant(const Scalar& value, DType dtype);
// The same, compiled into the kernel: for a formula's own coefficients.
Expr Literal(const Scalar& value, DType dtype);
// `x` broadcast to `shape`, and placed on `device` if it has none.
Expr Fill(const Expr& x, const Shape& shape, const Device& device);
// 0, 1, ..., count - 1 as i32 or i64. It and its views take no memory.
Expr Iota(int64_t count, DType dtype, const Device& device);

// ---- Elementwise: these broadcast, and fuse ----

// Operands of one dtype that backend::Accepts, or f16 or bf16 where it accepts
// f32: those compute in f32 and round once.
Expr Apply(Op op, const Expr& x);
Expr Apply(Op op, const Expr& x, const Expr& y);
// `condition` is bool, and the other two have any one dtype.
Expr Select(const Expr& condition, const Expr& if_true, const Expr& if_false);
// Casts between any two dtypes, rounding once, as Op::kCast does. Complex to
// real keeps the real part, and to bool looks at both. To a small float kind,
// overflow gives infinity where there is one, else NaN where there is one, else
// the largest value. To a 4- or 2-bit integer, integers wrap.
Expr Convert(const Expr& x, DType dtype);
// The same bits as another dtype of the same size, other than bool, c64, c128.
Expr Bitcast(const Expr& x, DType dtype);

// From two f32 or two f64.
Expr MakeComplex(const Expr& real, const Expr& imag);
// Of c64 or c128, at no cost.
Expr RealPart(const Expr& z);
Expr ImagPart(const Expr& z);

// ---- Movement: any dtype ----

// Free on a tensor, a constant or an Iota; a computed `x` is stored first.
Expr View(const Expr& x, const absl::StatusOr<internal::ViewMap>& map);
// The View that repeats `x` to `shape`.
Expr Broadcast(const Expr& x, const Shape& shape);
// Infers one -1.
Expr Reshape(const Expr& x, const Shape& shape);
// Concatenates one or more parts of one dtype along `axis`, in [0, rank).
Expr Join(absl::Span<const Expr> parts, int axis);

// With q `indices`, i32 or i64, that broadcast to a shape S, and `data` of rank
// q + r whose last r axes broadcast with S as well:
//   result[s] = data[indices[0][s], ..., indices[q - 1][s], s]
// A negative index counts from the end, and the kernel checks the range.
Expr Gather(const Expr& data, absl::Span<const Expr> indices);
// A copy of `target` in which each of `updates`, broadcast to the shape that
// Gather(target, indices) and `updates` broadcast to, is combined into the
// element that Gather would read. kReplace takes any dtype, and the others a
// wide one: i32, i64, u32, u64, f32 or f64.
Expr Scatter(const Expr& target, absl::Span<const Expr> indices,
             const Expr& updates, Combine combine);

// ---- Along axes: a wide dtype ----

// Removes `axes`, which are distinct and in [0, rank). An elementwise `x` fuses
// into it. Over no elements a sum is 0, a product 1, and the rest are errors.
Expr Reduce(Reduction reduction, const Expr& x, absl::Span<const int64_t> axes);
// The same over one axis, which stays with an extent of 1.
Expr ReduceKeeping(Reduction reduction, const Expr& x, int axis);
// The inclusive running sum, product, minimum or maximum.
Expr Scan(Reduction reduction, const Expr& x, int axis);
// The sorted values, or their i64 indices: see backend::SortKernel. If
// `leading` is not 0, only so many at the start of the axis have a value.
Expr Sort(const Expr& x, int axis, bool descending, bool gives_indices,
          int64_t leading = 0);

// [..., m, k] by [..., k, n], with the leading axes broadcast: f32, f64, i32 or
// i64, or else f16 or bf16, which give f32. What follows it elementwise fuses.
Expr Product(const Expr& a, const Expr& b);

}  // namespace strida::graph

#endif  // STRIDA_TENSOR_GRAPH_PRIMITIVES_H_
