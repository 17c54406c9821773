// The primitives that combine elements along axes.

#include <algorithm>
#include <cstdint>
#include <utility>

#include "absl/types/span.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/attributes.h"
#include "strida/tensor/graph/build.h"
#include "strida/tensor/graph/matrices.h"
#include "strida/tensor/graph/node.h"
#include "strida/tensor/graph/primitives.h"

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
    if (reduction != Reduction::kSum && reduction != Reduction::kProduct) {
      return Invalid("there is no extreme along an empty axis of ", x.shape());
    }
    return FilledLike(reduction == Reduction::kSum ? 0 : 1, x.dtype(), kept,
                      {x});
  }
  return MakeNode(Kind::kReduce,
                  GivesIndex(reduction) ? DType::kI64 : x.dtype(), kept, {x},
                  Encode(ReduceAttributes{reduction, std::move(reduced)}));
}

Expr ReduceKeeping(Reduction reduction, const Expr& x, int axis) {
  Dims dims = x.shape().dims();
  if (x.ok()) dims[axis] = 1;
  return Reshape(Reduce(reduction, x, {axis}), dims);
}

Expr Scan(Reduction reduction, const Expr& x, int axis) {
  STRIDA_RETURN_IF_ERROR(CheckWide(x));
  STRIDA_ASSIGN_OR_RETURN(axis, NormalizeAxis(axis, x.rank()));
  if (GivesIndex(reduction)) return Invalid("cannot scan indices");
  return MakeNode(Kind::kScan, x.dtype(), x.shape(), {x},
                  Encode(ScanAttributes{reduction, axis}));
}

Expr Sort(const Expr& x, int axis, bool descending, bool gives_indices,
          int64_t leading) {
  STRIDA_RETURN_IF_ERROR(CheckWide(x));
  STRIDA_ASSIGN_OR_RETURN(axis, NormalizeAxis(axis, x.rank()));
  return MakeNode(
      Kind::kSort, gives_indices ? DType::kI64 : x.dtype(), x.shape(), {x},
      Encode(SortAttributes{axis, descending, gives_indices, leading}));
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

}  // namespace strida::graph
