// The primitives that move elements without computing.

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/layout.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/core/view_map.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/attributes.h"
#include "strida/tensor/graph/build.h"
#include "strida/tensor/graph/node.h"
#include "strida/tensor/graph/primitives.h"

namespace strida::graph {
namespace {

using internal::Invalid;
using internal::TypeString;
using internal::ViewMap;

// Whether the view has the source's elements in the source's order.
bool OnlyReshapes(const ViewMap& map, const Shape& source) {
  if (map.shape.num_elements() != source.num_elements()) return false;
  const Layout view = map.Apply(Layout::Contiguous(source));
  return view.offset == 0 && view.c_contig();
}

// The shape that a gather from `data` iterates over, broadcast with `at_least`.
absl::StatusOr<Shape> IndexedShape(const Expr& data,
                                   absl::Span<const Expr> indices,
                                   const Shape& at_least) {
  STRIDA_RETURN_IF_ERROR(data.status());
  STRIDA_RETURN_IF_ERROR(CheckOperands(indices));
  const int count = static_cast<int>(indices.size());
  if (count == 0 || count > data.rank()) {
    return Invalid(count, " index tensors do not suit ",
                   TypeString(data.dtype(), data.shape()));
  }
  STRIDA_ASSIGN_OR_RETURN(
      Shape shape, BroadcastShapes(at_least, Dims(data.shape().begin() + count,
                                                  data.shape().end())));
  for (const Expr& index : indices) {
    if (index.dtype() != DType::kI32 && index.dtype() != DType::kI64) {
      return Invalid("an index must be i32 or i64, not ", index.dtype());
    }
    STRIDA_ASSIGN_OR_RETURN(shape, BroadcastShapes(shape, index.shape()));
  }
  if (shape.num_elements() > 0 && data.shape().num_elements() == 0) {
    return absl::OutOfRangeError(
        absl::StrCat("every index is out of range for shape ", data.shape()));
  }
  return shape;
}

}  // namespace

Expr View(const Expr& x, const absl::StatusOr<ViewMap>& map) {
  if (!x.ok()) return x;
  if (!map.ok()) return map.status();
  const Node& node = Node::Of(x);
  if (IsPair(node.dtype)) {
    return MakeComplex(View(RealPart(x), map), View(ImagPart(x), map));
  }
  if (node.has_layout()) {
    return WithLayout(node, node.dtype, map->Apply(node.layout()));
  }
  if (node.is_constant()) return WithShape(node, map->shape);
  if (OnlyReshapes(*map, node.shape)) return Reshape(x, map->shape);
  return MakeNode(Kind::kView, node.dtype, map->shape, {x},
                  Encode(AttributesOf(*map)));
}

Expr Broadcast(const Expr& x, const Shape& shape) {
  if (!x.ok() || x.shape() == shape) return x;
  STRIDA_RETURN_IF_ERROR(shape.Validate(SizeOf(x.dtype())));
  return View(x, internal::BroadcastMap(x.shape(), shape));
}

Expr Reshape(const Expr& x, const Shape& shape) {
  if (!x.ok() || x.shape() == shape) return x;
  const Node& node = Node::Of(x);
  STRIDA_ASSIGN_OR_RETURN(const Shape target,
                          shape.Infer(node.shape.num_elements()));
  if (target == node.shape) return x;
  if (IsPair(node.dtype)) {
    return MakeComplex(Reshape(RealPart(x), target),
                       Reshape(ImagPart(x), target));
  }
  if (node.is_constant()) return WithShape(node, target);
  if (node.kind == Kind::kReshape) return Reshape(node.inputs[0], target);
  if (node.has_layout()) {
    if (const auto layout = node.layout().Reshaped(target)) {
      return WithLayout(node, node.dtype, *layout);
    }
  }
  return MakeNode(Kind::kReshape, node.dtype, target, {x});
}

Expr Join(absl::Span<const Expr> parts, int axis) {
  STRIDA_ASSIGN_OR_RETURN(const Device* device, CommonDevice(parts));
  if (parts.empty()) return Invalid("there is nothing to join");
  const Expr& first = parts.front();
  STRIDA_ASSIGN_OR_RETURN(axis, internal::NormalizeAxis(axis, first.rank()));
  Dims dims = first.shape().dims();
  int64_t total = 0;
  for (const Expr& part : parts) {
    if (part.rank() == first.rank()) dims[axis] = part.shape()[axis];
    if (part.dtype() != first.dtype() || part.shape().dims() != dims) {
      return Invalid("cannot join ", TypeString(first.dtype(), first.shape()),
                     " and ", TypeString(part.dtype(), part.shape()),
                     " along axis ", axis);
    }
    if (__builtin_add_overflow(total, dims[axis], &total)) {
      return Invalid("the joined extent overflows an int64");
    }
  }
  dims[axis] = total;
  if (IsPair(first.dtype())) {
    std::vector<Expr> real;
    std::vector<Expr> imag;
    for (const Expr& part : parts) {
      real.push_back(RealPart(part));
      imag.push_back(ImagPart(part));
    }
    return MakeComplex(Join(real, axis), Join(imag, axis));
  }
  Operands inputs;
  for (const Expr& part : parts) {
    if (part.shape()[axis] > 0) inputs.push_back(part);
  }
  Expr joined = inputs.size() == 1
                    ? inputs[0]
                    : MakeNode(Kind::kJoin, first.dtype(), dims,
                               std::move(inputs), Encode(JoinAttributes{axis}));
  // An empty part may have been the only one with a device.
  return device != nullptr ? Fill(joined, dims, *device) : joined;
}

Expr Gather(const Expr& data, absl::Span<const Expr> indices) {
  STRIDA_ASSIGN_OR_RETURN(const Shape shape, IndexedShape(data, indices, {}));
  if (IsPair(data.dtype())) {
    return MakeComplex(Gather(RealPart(data), indices),
                       Gather(ImagPart(data), indices));
  }
  Operands inputs = {data};
  for (const Expr& index : indices) inputs.push_back(Broadcast(index, shape));
  return MakeNode(Kind::kGather, data.dtype(), shape, std::move(inputs));
}

Expr Scatter(const Expr& target, absl::Span<const Expr> indices,
             const Expr& updates, Combine combine) {
  STRIDA_RETURN_IF_ERROR(CheckOperands({target, updates}));
  STRIDA_ASSIGN_OR_RETURN(const Shape shape,
                          IndexedShape(target, indices, updates.shape()));
  if (updates.dtype() != target.dtype()) {
    return Invalid("cannot scatter ", updates.dtype(), " into ",
                   target.dtype());
  }
  if (IsPair(target.dtype()) &&
      (combine == Combine::kReplace || combine == Combine::kAdd)) {
    return MakeComplex(
        Scatter(RealPart(target), indices, RealPart(updates), combine),
        Scatter(ImagPart(target), indices, ImagPart(updates), combine));
  }
  if (combine != Combine::kReplace) STRIDA_RETURN_IF_ERROR(CheckWide(target));
  if (shape.num_elements() == 0) return target;
  Operands inputs = {target, Broadcast(updates, shape)};
  for (const Expr& index : indices) inputs.push_back(Broadcast(index, shape));
  return MakeNode(Kind::kScatter, target.dtype(), target.shape(),
                  std::move(inputs), Encode(ScatterAttributes{combine}));
}

}  // namespace strida::graph
