#include "strida/onnx/runtime/sparse_operands.h"

#include <algorithm>
#include <cstddef>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "strida/onnx/runtime/call.h"
#include "strida/onnx/runtime/datum.h"
#include "strida/onnx/runtime/graph.h"
#include "strida/onnx/runtime/operator.h"
#include "strida/onnx/runtime/operators/table.h"
#include "strida/onnx/runtime/scope.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/eval.h"
#include "strida/tensor/sparse/sparse_ops.h"
#include "strida/tensor/sparse/sparse_tensor.h"
#include "strida/tensor/tensor.h"

namespace strida::onnx::internal {
namespace {

bool IsFactor(const Node& node, size_t input) {
  return input < 2 &&
         (node.op == FindOperator("MatMul") || node.op == FindOperator("Gemm"));
}

// A plan is for dense inputs, so the nodes that take a sparse one are in none.
const Operator* Alone(const Operator* product) {
  const auto alone = [](std::string_view name) {
    Operator row = *FindOperator(name);
    row.traits = kRunsAlone;
    return row;
  };
  static const Operator kMatMul = alone("MatMul"), kGemm = alone("Gemm");
  return product->name == "Gemm" ? &kGemm : &kMatMul;
}

constexpr Operator kToDense = {
    "ToDense", 0, 1, 1, "", [](Call& call) -> Outputs { return call[0]; },
    kRunsAlone};

}  // namespace

absl::Status Densify(const Datum& datum, const Device& host) {
  if (datum.tensor == nullptr || datum.tensor->sparse() == nullptr)
    return absl::OkStatus();
  STRIDA_ASSIGN_OR_RETURN(const SparseTensor sparse,
                          datum.tensor->sparse()->To(host));
  STRIDA_ASSIGN_OR_RETURN(const Tensor<> dense, Eval(ToDense(sparse)));
  datum.tensor->HoldConstant(dense);
  return absl::OkStatus();
}

absl::Status DensifyInputs(const Node& node, Scope& scope, const Device& host) {
  const bool folds = std::ranges::all_of(node.inputs, [&](int slot) {
    return slot == kNoSlot || scope.IsConstant(slot);
  });
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    if (node.inputs[i] == kNoSlot || (!folds && IsFactor(node, i))) continue;
    STRIDA_RETURN_IF_ERROR(Densify(scope.graph().slots[node.inputs[i]], host));
  }
  return absl::OkStatus();
}

// The dense copy takes over the input's slot, which subgraphs have captured.
void RouteSparseInputs(Graph& graph, const std::vector<int>& slots) {
  absl::flat_hash_map<int, int> moved;
  for (const int slot : slots) {
    moved[slot] = static_cast<int>(graph.slots.size());
    graph.slots.push_back(std::exchange(graph.slots[slot], {}));
  }
  if (moved.empty()) return;
  std::vector<bool> is_read(graph.slots.size());
  for (const int slot : graph.outputs) is_read[slot] = true;
  for (Node& node : graph.nodes) {
    const Node original = node;
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (!IsFactor(original, i) || !moved.contains(node.inputs[i])) continue;
      node.op = Alone(node.op);
      *std::ranges::find(node.reads, node.inputs[i]) = moved[node.inputs[i]];
      node.inputs[i] = moved[node.inputs[i]];
    }
    for (const int slot : node.reads) is_read[slot] = true;
  }
  std::vector<Node> copies;
  for (int& slot : graph.inputs) {
    if (!moved.contains(slot)) continue;
    if (is_read[slot]) {
      copies.push_back({.label = "a sparse input",
                        .op = &kToDense,
                        .inputs = {moved[slot]},
                        .outputs = {slot},
                        .reads = {moved[slot]}});
    }
    slot = moved[slot];
  }
  graph.nodes.insert(graph.nodes.begin(), copies.begin(), copies.end());
}

}  // namespace strida::onnx::internal
