#include "strida/tensor/graph/build.h"

#include <cstdint>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/backend/program.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/layout.h"
#include "strida/tensor/core/scalar.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/attributes.h"
#include "strida/tensor/graph/node.h"
#include "strida/tensor/graph/primitives.h"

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

Expr Make(Kind kind, backend::Op op, const Operation* operation, DType dtype,
          const Shape& shape, Operands inputs, Dims attributes) {
  STRIDA_ASSIGN_OR_RETURN(const Device* device, CommonDevice(inputs));
  STRIDA_RETURN_IF_ERROR(shape.Validate(SizeOf(dtype)));
  if (shape.num_elements() == 0) {
    return ConstantLeaf(Kind::kLiteral, 0, dtype, shape, device);
  }
  Expr expr;
  Node& node = Node::New(expr, kind, dtype, shape);
  node.follows_product = IsMatrixProduct(kind);
  if (kind == Kind::kElementwise) {
    node.constant_size = ConstantSize(inputs);
    for (const Expr& input : inputs) {
      node.follows_product |= Node::Of(input).follows_product;
    }
  }
  node.op = op;
  node.operation = operation;
  node.inputs = std::move(inputs);
  node.attributes = std::move(attributes);
  node.device = device;
  return expr;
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
              Dims attributes) {
  return Make(kind, {}, nullptr, dtype, shape, std::move(inputs),
              std::move(attributes));
}

Expr MakeElementwise(backend::Op op, DType dtype, const Shape& shape,
                     Operands inputs) {
  return Make(Kind::kElementwise, op, nullptr, dtype, shape, std::move(inputs),
              {});
}

Expr MakeCall(const Operation& operation, Kind kind, DType dtype,
              const Shape& shape, Operands inputs, Dims attributes) {
  return Make(kind, {}, &operation, dtype, shape, std::move(inputs),
              std::move(attributes));
}

Expr Output(const Expr& call, int index, DType dtype, const Shape& shape) {
  return MakeNode(Kind::kOutput, dtype, shape, {call},
                  Encode(OutputAttributes{index}));
}

Expr Tuple(Operands results) {
  const DType dtype = results[0].dtype();
  const Shape shape = results[0].shape();
  return MakeNode(Kind::kTuple, dtype, shape, std::move(results));
}

Operands CallRoutine(const Operation& operation,
                     const backend::Routine& routine, Operands inputs,
                     absl::Span<const ResultType> results, Dims attributes) {
  Dims types;
  for (const auto& [dtype, shape] : results) {
    types.insert(types.end(), {static_cast<int64_t>(dtype), shape.rank()});
    types.insert(types.end(), shape.dims().begin(), shape.dims().end());
  }
  const Expr call =
      MakeCall(operation, Kind::kRoutine, results[0].dtype, results[0].shape,
               std::move(inputs),
               Encode(RoutineAttributes{&routine, std::move(attributes),
                                        std::move(types)}));
  Operands outputs;
  for (const auto& [dtype, shape] : results) {
    outputs.push_back(
        Output(call, static_cast<int>(outputs.size()), dtype, shape));
  }
  return outputs;
}

std::vector<ResultType> ResultsOf(const Node& routine) {
  const Dims types = routine.Get<RoutineAttributes>().outputs;
  std::vector<ResultType> results;
  for (const int64_t* word = types.data(); word != types.data() + types.size();
       word += 2 + word[1]) {
    results.push_back({static_cast<DType>(word[0]),
                       Shape(Dims(word + 2, word + 2 + word[1]))});
  }
  return results;
}

Expr WithInputs(const Node& node, Operands inputs) {
  return Make(node.kind, node.op, node.operation, node.dtype, node.shape,
              std::move(inputs), node.attributes);
}

Expr Elementwise(backend::Op op, DType dtype, Operands inputs) {
  Shape shape = inputs[0].shape();
  for (const Expr& input : inputs) {
    if (input.rank() == 0 || input.shape() == shape) continue;
    STRIDA_ASSIGN_OR_RETURN(shape, BroadcastShapes(shape, input.shape()));
  }
  for (Expr& input : inputs) {
    if (!Node::Of(input).is_constant()) input = Broadcast(input, shape);
  }
  return MakeElementwise(op, dtype, shape, std::move(inputs));
}

Expr WithLayout(const Node& leaf, DType dtype, const Layout& layout) {
  STRIDA_RETURN_IF_ERROR(layout.shape.Validate(SizeOf(dtype)));
  if (layout.shape.num_elements() == 0) {
    return ConstantLeaf(Kind::kLiteral, 0, dtype, layout.shape, leaf.device);
  }
  if (leaf.kind == Kind::kTensor) {
    return leaf.buffer != nullptr ? TensorLeaf(leaf.buffer, dtype, layout)
                                  : SlotLeaf(leaf.slot, dtype, layout);
  }
  Expr iota;
  Node& copy =
      Node::New(iota, Kind::kIota, dtype, layout.shape, layout.strides);
  copy.attributes.push_back(layout.offset);
  copy.HoldDevice(leaf.device);
  return iota;
}

Expr WithShape(const Node& leaf, const Shape& shape) {
  STRIDA_RETURN_IF_ERROR(shape.Validate(SizeOf(leaf.dtype)));
  if (shape.num_elements() == 0) {
    return ConstantLeaf(Kind::kLiteral, 0, leaf.dtype, shape, leaf.device);
  }
  return ConstantLeaf(leaf.kind, leaf.payload, leaf.dtype, shape, leaf.device,
                      leaf.slot);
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
