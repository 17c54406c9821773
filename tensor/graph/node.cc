#include "strida/tensor/graph/node.h"

#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

#include "absl/base/no_destructor.h"
#include "strida/tensor/backend/buffer.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/layout.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/view_map.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/attributes.h"

namespace strida::graph {

const Node& Node::Missing() {
  static const absl::NoDestructor<Expr> kMissing(
      internal::Invalid("an expression is default-constructed or moved from"));
  return *kMissing->node_;
}

Layout Node::layout() const {
  return {shape, Dims(attributes.begin(), attributes.begin() + shape.rank()),
          kind == Kind::kIota ? attributes.back() : payload};
}

void Node::HoldDevice(const Device* on) {
  if (on == nullptr || !*on) return;
  held_device = *on;
  device = &held_device;
}

Expr TensorLeaf(const std::shared_ptr<backend::Buffer>& buffer, DType dtype,
                const Layout& layout) {
  for (const int64_t extent : layout.shape.dims()) {
    if (extent != 0) continue;
    return ConstantLeaf(Kind::kLiteral, 0, dtype, layout.shape,
                        &buffer->device());
  }
  Expr leaf;
  Node& node =
      Node::New(leaf, Kind::kTensor, dtype, layout.shape, layout.strides);
  node.payload = layout.offset;
  node.device = &buffer->device();
  node.buffer = buffer;
  return leaf;
}

Expr SlotLeaf(int32_t slot, DType dtype, const Layout& layout) {
  Expr leaf;
  Node& node =
      Node::New(leaf, Kind::kTensor, dtype, layout.shape, layout.strides);
  node.payload = layout.offset;
  node.slot = slot;
  return leaf;
}

Expr ConstantLeaf(Kind kind, uint64_t bits, DType dtype, const Shape& shape,
                  const Device* device, int32_t slot) {
  Expr leaf;
  Node& node = Node::New(leaf, kind, dtype, shape);
  node.payload = static_cast<int64_t>(bits);
  if (kind == Kind::kLiteral) node.attributes.push_back(node.payload);
  node.constant_size = 1;
  node.slot = slot;
  node.HoldDevice(device);
  return leaf;
}

Expr PairOf(Expr real, Expr imag) {
  if (!real.ok()) return real;
  if (!imag.ok()) return imag;
  Expr pair;
  Node& node = Node::New(
      pair, Kind::kComplex,
      real.dtype() == DType::kF32 ? DType::kC64 : DType::kC128, real.shape());
  node.device = Node::Of(real.device() ? real : imag).device;
  node.inputs.push_back(std::move(real));
  node.inputs.push_back(std::move(imag));
  return pair;
}

Layout PartLayout(Layout layout, int part) {
  for (int axis = 0; axis < layout.rank(); ++axis) {
    layout.strides[axis] *= layout.shape[axis] > 1 ? 2 : 0;
  }
  layout.offset = 2 * layout.offset + part;
  return layout;
}

ViewAttributes AttributesOf(const internal::ViewMap& map) {
  ViewAttributes attributes{.start = map.start};
  for (const internal::ViewMap::Term& term : map.terms) {
    attributes.terms.insert(attributes.terms.end(),
                            {term.axis, term.source_axis, term.step});
  }
  return attributes;
}

internal::ViewMap ViewMapOf(const Node& view) {
  auto [start, terms] = view.Get<ViewAttributes>();
  internal::ViewMap map{view.shape, std::move(start)};
  for (size_t i = 0; i < terms.size(); i += 3) {
    map.terms.push_back({terms[i], terms[i + 1], terms[i + 2]});
  }
  return map;
}

}  // namespace strida::graph
