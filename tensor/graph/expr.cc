#include "strida/tensor/expr.h"

#include <atomic>
#include <utility>

#include "absl/status/status.h"
#include "strida/tensor/array/handle.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/scalar.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/graph/node.h"

namespace strida {
namespace {

using graph::Kind;
using graph::Node;

Expr FromTensor(const internal::TensorCore& core) {
  if (core.buffer == nullptr) return internal::NoValueError();
  if (!graph::IsPair(core.dtype)) {
    return graph::TensorLeaf(core.buffer, core.dtype, core.layout);
  }
  const auto part = [&](int which) {
    return graph::TensorLeaf(core.buffer, graph::PartDType(core.dtype),
                             graph::PartLayout(core.layout, which));
  };
  return graph::PairOf(part(0), part(1));
}

Expr FromScalar(const Scalar& scalar) {
  const auto leaf = [](const Scalar& value, DType dtype) {
    return graph::ConstantLeaf(Kind::kScalar, value.BitsAs(dtype), dtype, {},
                               nullptr);
  };
  switch (scalar.kind()) {
    case DTypeKind::kBool:
      return leaf(scalar, DType::kBool);
    case DTypeKind::kFloat:
      return leaf(scalar, DType::kF64);
    case DTypeKind::kComplex:
      return graph::PairOf(leaf(scalar.real(), DType::kF64),
                           leaf(scalar.imag(), DType::kF64));
    default:
      return leaf(scalar,
                  scalar.FitsIn(DType::kI64) ? DType::kI64 : DType::kU64);
  }
}

// Drops one reference, and says whether it was the last.
bool Unreference(Node& node) {
  return node.references.load(std::memory_order_acquire) == 1 ||
         node.references.fetch_sub(1, std::memory_order_acq_rel) == 1;
}

}  // namespace

Expr::Expr(const internal::TensorHandle& tensor)
    : Expr(FromTensor(internal::CoreAccess::Get(tensor))) {}

Expr::Expr(const Scalar& scalar) : Expr(FromScalar(scalar)) {
  node_->number = scalar;
}

Expr::Expr(absl::Status error) {
  Node::New(*this, Kind::kError, DType::kF32, Shape()).error =
      error.ok() ? internal::Invalid("an OK status is not an expression")
                 : std::move(error);
}

Expr::Expr(const Expr& other) noexcept : node_(other.node_) {
  if (node_ != nullptr) {
    node_->references.fetch_add(1, std::memory_order_relaxed);
  }
}

// A loop, because a long chain would overflow the stack if freed recursively.
void Expr::Release(Node* node) {
  if (!Unreference(*node)) return;
  Node* waiting = nullptr;
  while (true) {
    for (Expr& input : node->inputs) {
      Node* const below = std::exchange(input.node_, nullptr);
      if (!Unreference(*below)) continue;
      below->next_to_free = std::exchange(waiting, below);
    }
    delete node;
    if (waiting == nullptr) return;
    node = std::exchange(waiting, waiting->next_to_free);
  }
}

bool Expr::ok() const { return Node::Of(*this).kind != Kind::kError; }

absl::Status Expr::status() const { return Node::Of(*this).error; }

DType Expr::dtype() const { return Node::Of(*this).dtype; }

const Shape& Expr::shape() const { return Node::Of(*this).shape; }

const Device& Expr::device() const {
  const Device* device = Node::Of(*this).device;
  return device != nullptr ? *device : internal::NoDevice();
}

}  // namespace strida
