// The sources and the elementwise primitives.

#include <cstdint>
#include <optional>
#include <utility>

#include "absl/types/span.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/backend/program.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/scalar.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/build.h"
#include "strida/tensor/graph/node.h"
#include "strida/tensor/graph/primitives.h"

namespace strida::graph {
namespace {

using internal::Invalid;

Expr Number(Kind kind, const Scalar& value, DType dtype) {
  if (IsStorageOnly(dtype)) return Convert(value, dtype);
  if (IsPair(dtype)) {
    return PairOf(Number(kind, value, PartDType(dtype)),
                  Number(kind, value.imag(), PartDType(dtype)));
  }
  return ConstantLeaf(kind, value.BitsAs(dtype), dtype, {}, nullptr);
}

// In the common cases, where Elementwise would find nothing to check or change,
// the operand that has the result's shape and device. Otherwise null.
const Node* FullOperand(const Node& x, const Node& y) {
  const auto is_plain = [](const Node& node) {
    return node.constant_size == 0 && node.device != nullptr;
  };
  const auto is_number = [](const Node& node) {
    return node.is_constant() && node.device == nullptr &&
           node.shape.rank() == 0;
  };
  if (!is_plain(x)) return is_plain(y) && is_number(x) ? &y : nullptr;
  const bool are_alike =
      is_plain(y) && *x.device == *y.device && x.shape == y.shape;
  return are_alike || is_number(y) ? &x : nullptr;
}

// f16 and bf16 compute as f32 does: see LegalizeDTypes.
bool Computes(Op op, int arity, DType dtype) {
  return Arity(op) == arity && op != Op::kCast && op != Op::kBitcast &&
         Accepts(op, internal::ComputeDType(dtype));
}

Expr Part(const Expr& z, int part) {
  if (!z.ok()) return z;
  if (!IsPair(z.dtype())) return Invalid(z.dtype(), " has no complex parts");
  // The other part may be the only one with a device.
  return Fill(Node::Of(z).inputs[part], z.shape(), z.device());
}

}  // namespace

std::optional<Scalar> AsScalar(const Expr& x) { return Node::Of(x).number; }

Expr Constant(const Scalar& value, DType dtype) {
  return Number(Kind::kScalar, value, dtype);
}

Expr Literal(const Scalar& value, DType dtype) {
  return Number(Kind::kLiteral, value, dtype);
}

Expr Fill(const Expr& x, const Shape& shape, const Device& device) {
  if (!x.ok() || x.device() || !device) return Broadcast(x, shape);
  if (IsPair(x.dtype())) {
    return PairOf(Fill(RealPart(x), shape, device),
                  Fill(ImagPart(x), shape, device));
  }
  const Expr spread = Broadcast(x, shape);
  const Node& node = Node::Of(spread);
  if (node.is_constant()) {
    return ConstantLeaf(node.kind, node.payload, node.dtype, shape, &device);
  }
  // A selection that always holds gives its result the condition's device.
  return Select(ConstantLeaf(Kind::kLiteral, 1, DType::kBool, {}, &device),
                spread, spread);
}

Expr Iota(int64_t count, DType dtype, const Device& device) {
  const Shape shape = count;
  STRIDA_RETURN_IF_ERROR(shape.Validate(SizeOf(dtype)));
  if (dtype != DType::kI64 && (dtype != DType::kI32 || count > INT32_MAX)) {
    return Invalid("cannot count to ", count, " in ", dtype);
  }
  if (count == 0) return ConstantLeaf(Kind::kLiteral, 0, dtype, shape, &device);
  Expr iota;
  Node& node = Node::New(iota, Kind::kIota, dtype, shape);
  node.attributes = {1, 0};
  node.HoldDevice(&device);
  return iota;
}

Expr Apply(Op op, const Expr& x) {
  if (!x.ok()) return x;
  if (!Computes(op, 1, x.dtype())) {
    return Invalid(OpName(op), " does not take ", x.dtype());
  }
  return Elementwise(op, x.dtype(), {x});
}

Expr Apply(Op op, const Expr& x, const Expr& y) {
  const Node& left = Node::Of(x);
  const Node& right = Node::Of(y);
  if (left.kind == Kind::kError) return x;
  if (right.kind == Kind::kError) return y;
  const DType dtype = left.dtype;
  if (dtype != right.dtype || !Computes(op, 2, dtype)) {
    return Invalid(OpName(op), " does not take ", dtype, " and ", right.dtype);
  }
  const DType result = IsComparison(op) ? DType::kBool : dtype;
  const Node* const full = FullOperand(left, right);
  if (full == nullptr) return Elementwise(op, result, {x, y});
  Expr expr;
  Node& node = Node::New(expr, Kind::kElementwise, result, full->shape);
  node.op = op;
  node.follows_product = left.follows_product || right.follows_product;
  node.device = full->device;
  node.inputs.push_back(x);
  node.inputs.push_back(y);
  return expr;
}

Expr Select(const Expr& condition, const Expr& if_true, const Expr& if_false) {
  Operands inputs = {condition, if_true, if_false};
  STRIDA_RETURN_IF_ERROR(CheckOperands(inputs));
  if (condition.dtype() != DType::kBool ||
      if_true.dtype() != if_false.dtype()) {
    return Invalid("select does not take ", condition.dtype(), ", ",
                   if_true.dtype(), " and ", if_false.dtype());
  }
  if (IsPair(if_true.dtype())) {
    return PairOf(Select(condition, RealPart(if_true), RealPart(if_false)),
                  Select(condition, ImagPart(if_true), ImagPart(if_false)));
  }
  return Elementwise(Op::kSelect, if_true.dtype(), std::move(inputs));
}

Expr Bitcast(const Expr& x, DType dtype) {
  if (!x.ok() || x.dtype() == dtype) return x;
  const auto is_plain = [](DType type) {
    return type != DType::kBool && !IsPair(type);
  };
  if (SizeOf(dtype) != SizeOf(x.dtype()) || !is_plain(dtype) ||
      !is_plain(x.dtype())) {
    return Invalid("cannot take the bits of ", x.dtype(), " as ", dtype);
  }
  const Node& node = Node::Of(x);
  if (node.kind == Kind::kTensor) return WithLayout(node, dtype, node.layout());
  return Elementwise(Op::kBitcast, dtype, {x});
}

Expr MakeComplex(const Expr& real, const Expr& imag) {
  STRIDA_RETURN_IF_ERROR(CheckOperands({real, imag}));
  if (real.dtype() != imag.dtype() ||
      (real.dtype() != DType::kF32 && real.dtype() != DType::kF64)) {
    return Invalid("cannot make a complex number of ", real.dtype(), " and ",
                   imag.dtype());
  }
  STRIDA_ASSIGN_OR_RETURN(const Shape shape,
                          BroadcastShapes(real.shape(), imag.shape()));
  STRIDA_RETURN_IF_ERROR(shape.Validate(2 * SizeOf(real.dtype())));
  return PairOf(Broadcast(real, shape), Broadcast(imag, shape));
}

Expr RealPart(const Expr& z) { return Part(z, 0); }
Expr ImagPart(const Expr& z) { return Part(z, 1); }

}  // namespace strida::graph
