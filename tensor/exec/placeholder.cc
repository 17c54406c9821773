#include "strida/tensor/exec/placeholder.h"

#include "strida/tensor/backend/device.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/index.h"
#include "strida/tensor/core/layout.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/core/view_map.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/attributes.h"
#include "strida/tensor/graph/node.h"
#include "strida/tensor/graph/primitives.h"
#include "strida/tensor/plan.h"

namespace strida {

using graph::Kind;
using graph::Node;
using internal::Invalid;

Expr Placeholder(const Shape& shape, DType dtype, const Device& device) {
  STRIDA_RETURN_IF_ERROR(
      internal::Annotate("Placeholder", shape.Validate(SizeOf(dtype))));
  if (!device) return Invalid("Placeholder: no device");
  if (graph::IsPair(dtype)) {
    Dims dims = shape.dims();
    dims.push_back(2);
    const Expr parts = Placeholder(dims, graph::PartDType(dtype), device);
    const auto part = [&](int which) {
      return graph::View(parts, internal::SliceMap(dims, {kEllipsis, which}));
    };
    return graph::PairOf(part(0), part(1));
  }
  if (shape.num_elements() == 0) {
    return graph::ConstantLeaf(Kind::kLiteral, 0, dtype, shape, &device);
  }
  Expr placeholder;
  Node::New(placeholder, Kind::kPlaceholder, dtype, shape).HoldDevice(&device);
  return placeholder;
}

const Node* internal::PlaceholderNode(const Expr& placeholder) {
  const Node* node = &Node::Of(placeholder);
  if (node->shape.num_elements() == 0) {
    return node->kind == Kind::kComplex ? &Node::Of(node->inputs[0]) : node;
  }
  if (node->kind != Kind::kComplex) {
    return node->kind == Kind::kPlaceholder ? node : nullptr;
  }
  const Node* source = nullptr;
  for (const int which : {0, 1}) {
    const Node& part = Node::Of(node->inputs[which]);
    if (part.kind != Kind::kView) return nullptr;
    if (source == nullptr) source = &Node::Of(part.inputs[0]);
    const auto map = internal::SliceMap(source->shape, {kEllipsis, which});
    if (&Node::Of(part.inputs[0]) != source || !map.ok() ||
        source->shape.dims().back() != 2 || part.shape != map->shape ||
        part.attributes != graph::Encode(graph::AttributesOf(*map))) {
      return nullptr;
    }
  }
  return source->kind == Kind::kPlaceholder ? source : nullptr;
}

Dims internal::PlaceholderStrides(DType dtype, const Layout& layout) {
  if (!graph::IsPair(dtype)) return layout.strides;
  Dims strides = graph::PartLayout(layout, 0).strides;
  strides.push_back(1);
  return strides;
}

}  // namespace strida
