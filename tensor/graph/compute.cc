// The primitives that combine elements along axes.

#include <algorithm>
#include <bit>
#include <cstdint>
#include <optional>
#include <utility>

#include "absl/types/span.h"
#include "strida/tensor/backend/backend.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/build.h"
#include "strida/tensor/graph/matrices.h"
#include "strida/tensor/graph/primitives.h"
#include "strida/tensor/node.h"

namespace strida::graph {

using internal::ComputeDType;
using internal::Invalid;
using internal::NormalizeAxis;
using internal::TypeString;

Expr Reduce(Reduction reduction, const Expr& x,
            absl::Span<const int64_t> axes) {
  STRIDA_RETURN_IF_ERROR(CheckWide(x));
  Dims kept;
  Dims reduced;
  int64_t count = 1;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (std::find(axes.begin(), axes.end(), axis) == axes.end()) {
      kept.push_back(x.shape()[axis]);
    } else {
      reduced.push_back(axis);
      count *= x.shape()[axis];
    }
  }
  if (reduced.size() != axes.size()) {
    return Invalid("an axis is repeated or out of range for shape ", x.shape());
  }
  if (count == 0) {
    if (reduction > Reduction::kProduct) {
      return Invalid("there is no extreme along an empty axis of ", x.shape());
    }
    return FilledLike(reduction == Reduction::kSum ? 0 : 1, x.dtype(), kept,
                      {x});
  }
  const bool is_index = reduction >= Reduction::kArgMinimum;
  return MakeNode(Kind::kReduce, is_index ? DType::kI64 : x.dtype(), kept, {x},
                  std::move(reduced), static_cast<uint8_t>(reduction));
}

Expr Scan(Reduction reduction, const Expr& x, int axis) {
  STRIDA_RETURN_IF_ERROR(CheckWide(x));
  STRIDA_ASSIGN_OR_RETURN(axis, NormalizeAxis(axis, x.rank()));
  if (reduction >= Reduction::kArgMinimum)
    return Invalid("cannot scan indices");
  return MakeNode(Kind::kScan, x.dtype(), x.shape(), {x}, {axis},
                  static_cast<uint8_t>(reduction));
}

Expr Sort(const Expr& x, int axis, bool descending, bool gives_indices,
          int64_t leading) {
  STRIDA_RETURN_IF_ERROR(CheckWide(x));
  STRIDA_ASSIGN_OR_RETURN(axis, NormalizeAxis(axis, x.rank()));
  return MakeNode(Kind::kSort, gives_indices ? DType::kI64 : x.dtype(),
                  x.shape(), {x}, {axis, descending, gives_indices, leading});
}

Expr Product(const Expr& a, const Expr& b) {
  if (!a.ok()) return a;
  if (!b.ok()) return b;
  if (!IsNarrowFloat(a.dtype())) STRIDA_RETURN_IF_ERROR(CheckWide(a));
  if (a.rank() < 2 || b.rank() < 2 || Columns(a) != Rows(b) ||
      a.dtype() != b.dtype() || KindOf(a.dtype()) == DTypeKind::kUnsigned) {
    return Invalid("cannot contract ", TypeString(a.dtype(), a.shape()),
                   " with ", TypeString(b.dtype(), b.shape()));
  }
  STRIDA_ASSIGN_OR_RETURN(const Shape batch,
                          BroadcastShapes(Batch(a), Batch(b)));
  const Shape shape = Stacked(batch, Rows(a), Columns(b));
  if (Rows(b) == 0)
    return FilledLike(0, ComputeDType(a.dtype()), shape, {a, b});
  return MakeNode(Kind::kProduct, ComputeDType(a.dtype()), shape,
                  {Broadcast(a, Stacked(batch, Rows(a), Columns(a))),
                   Broadcast(b, Stacked(batch, Rows(b), Columns(b)))});
}

bool Offers(Composite composite, const Expr& x, int64_t width) {
  return x.device() && IsFloat(x.dtype()) && !IsStorageOnly(x.dtype()) &&
         x.device().backend()->Offers(composite, x.dtype(), width);
}

Expr SoftmaxRows(const Expr& x, bool logarithm) {
  return MakeNode(Kind::kSoftmax, x.dtype(), x.shape(), {x}, {logarithm});
}

Expr NormalizeRows(const Expr& x, const std::optional<Expr>& scale,
                   const std::optional<Expr>& bias, double epsilon,
                   bool centered) {
  Operands inputs = {x};
  if (scale) inputs.push_back(Broadcast(*scale, Columns(x)));
  if (bias) inputs.push_back(Broadcast(*bias, Columns(x)));
  return MakeNode(Kind::kNormalize, x.dtype(), x.shape(), std::move(inputs),
                  {std::bit_cast<int64_t>(epsilon), centered, scale.has_value(),
                   bias.has_value()});
}

Expr Convolve(const Expr& input, const Expr& weights, int64_t groups,
              const Dims& stride, const Dims& dilation,
              const Dims& padding_before, const Dims& output_size) {
  STRIDA_RETURN_IF_ERROR(CheckOperands({input, weights}));
  Dims dims = {input.shape()[0], weights.shape()[0]};
  dims.insert(dims.end(), output_size.begin(), output_size.end());
  const DType dtype = ComputeDType(input.dtype());
  if (input.shape().num_elements() == 0 ||
      weights.shape().num_elements() == 0) {
    return FilledLike(0, dtype, dims, {input, weights});
  }
  Dims attributes = {groups};
  for (const Dims* list : {&stride, &dilation, &padding_before}) {
    attributes.insert(attributes.end(), list->begin(), list->end());
  }
  return MakeNode(Kind::kConvolution, dtype, dims, {input, weights},
                  std::move(attributes));
}

Expr Attend(const Expr& query, const Expr& key, const Expr& value,
            const std::optional<Expr>& mask, double scale, bool causal) {
  Operands inputs = {query, key, value};
  STRIDA_RETURN_IF_ERROR(CheckOperands(inputs));
  const Shape batch = Batch(query);
  if (mask) {
    inputs.push_back(Broadcast(*mask, Stacked(batch, Rows(query), Rows(key))));
  }
  return MakeNode(Kind::kAttention, query.dtype(),
                  Stacked(batch, Rows(query), Columns(value)),
                  std::move(inputs), {std::bit_cast<int64_t>(scale), causal});
}

}  // namespace strida::graph
