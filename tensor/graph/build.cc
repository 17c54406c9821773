#include "strida/tensor/graph/build.h"

#include <cstdint>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/scalar.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/primitives.h"
#include "strida/tensor/node.h"

namespace strida::graph {
namespace {

// Past this many nodes a tree of constants is computed once and stored, rather
// than rebuilt for each shape that it is broadcast to.
constexpr int kMaxConstantSize = 24;

uint8_t ConstantSize(absl::Span<const Expr> inputs) {
  int size = 1;
  for (const Expr& input : inputs) {
    if (Node::Of(input).constant_size == 0) return 0;
    size += Node::Of(input).constant_size;
  }
  return size > kMaxConstantSize ? 0 : static_cast<uint8_t>(size);
}

}  // namespace

absl::StatusOr<const Device*> CommonDevice(absl::Span<const Expr> operands) {
  const Device* common = nullptr;
  for (const Expr& operand : operands) {
    const Node& node = Node::Of(operand);
    if (node.kind == Kind::kError) return operand.status();
    if (common == nullptr) common = node.device;
    if (node.device != nullptr && *node.device != *common) {
      return internal::Invalid("operands are on different devices, ", *common,
                               " and ", *node.device, ": move one with To()");
    }
  }
  return common;
}

absl::Status CheckOperands(absl::Span<const Expr> operands) {
  return CommonDevice(operands).status();
}

Expr MakeNode(Kind kind, DType dtype, const Shape& shape, Operands inputs,
              Dims attributes, uint8_t code) {
  STRIDA_ASSIGN_OR_RETURN(const Device* device, CommonDevice(inputs));
  STRIDA_RETURN_IF_ERROR(shape.Validate(SizeOf(dtype)));
  if (shape.num_elements() == 0) {
    return ConstantLeaf(Kind::kLiteral, 0, dtype, shape, device);
  }
  Expr expr;
  Node& node = Node::New(expr, kind, dtype, shape);
  node.follows_product = kind == Kind::kProduct;
  if (kind == Kind::kElementwise) {
    node.constant_size = ConstantSize(inputs);
    for (const Expr& input : inputs) {
      node.follows_product |= Node::Of(input).follows_product;
    }
  }
  node.code = code;
  node.inputs = std::move(inputs);
  node.attributes = std::move(attributes);
  node.device = device;
  return expr;
}

Expr WithShape(const Expr& x, const Shape& shape) {
  const Node& node = Node::Of(x);
  if (node.is_constant()) {
    STRIDA_RETURN_IF_ERROR(shape.Validate(SizeOf(node.dtype)));
    return ConstantLeaf(shape.num_elements() == 0 ? Kind::kLiteral : node.kind,
                        node.payload, node.dtype, shape, node.device);
  }
  Operands inputs;
  for (const Expr& input : node.inputs) {
    inputs.push_back(Node::Of(input).is_constant() ? input
                                                   : WithShape(input, shape));
  }
  return MakeNode(Kind::kElementwise, node.dtype, shape, std::move(inputs), {},
                  node.code);
}

Expr FilledLike(int value, DType dtype, const Shape& shape,
                absl::Span<const Expr> operands) {
  STRIDA_ASSIGN_OR_RETURN(const Device* device, CommonDevice(operands));
  STRIDA_RETURN_IF_ERROR(shape.Validate(SizeOf(dtype)));
  return ConstantLeaf(Kind::kLiteral, Scalar(value).BitsAs(dtype), dtype, shape,
                      device);
}

absl::Status CheckWide(const Expr& x) {
  STRIDA_RETURN_IF_ERROR(x.status());
  if (IsStorageOnly(x.dtype()) || IsComplex(x.dtype()) ||
      SizeOf(x.dtype()) < 4) {
    return internal::Invalid("this kernel does not take ", x.dtype());
  }
  return absl::OkStatus();
}

}  // namespace strida::graph
