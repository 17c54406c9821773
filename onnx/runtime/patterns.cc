#include "strida/onnx/runtime/patterns.h"

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "strida/onnx/proto/tensor.pb.h"
#include "strida/onnx/runtime/datum.h"
#include "strida/onnx/runtime/deferred_weights.h"
#include "strida/onnx/runtime/graph.h"
#include "strida/onnx/runtime/operators/table.h"
#include "strida/tensor/ops.h"

namespace strida::onnx::internal {
namespace {

// Each element of their output is one of their first input's, whatever positive
// scale that has.
constexpr std::string_view kMovers[] = {
    "DepthToSpace", "Expand",    "Flatten",  "Gather",       "GlobalMaxPool",
    "MaxPool",      "Reshape",   "Slice",    "SpaceToDepth", "Squeeze",
    "Tile",         "Transpose", "Unsqueeze"};

const Operator* ScaledFormOf(const Node& node) {
  return FindIn(ScaledIntegerForms(), node.op->name);
}

}  // namespace

const Node* Patterns::Producer(int slot, std::string_view type) const {
  const auto found = producers_.find(slot);
  if (found == producers_.end()) return nullptr;
  const Node& node = scope_.graph().nodes[found->second];
  return type.empty() || node.op == FindOperator(type) ? &node : nullptr;
}

std::optional<Patterns::Affine> Patterns::AffineOf(const Node* node) const {
  if (node == nullptr || node->inputs.size() != 3 ||
      node->Int("output_dtype") != 0 || node->Int("precision") != 0) {
    return {};
  }
  double numbers[2];
  DType dtypes[2];
  for (const int i : {0, 1}) {
    const int slot = node->inputs[i + 1];
    if (slot == kNoSlot || !scope_.IsConstant(slot)) return {};
    const Cell& cell = *scope_.graph().slots[slot].tensor;
    if (!cell.is_constant() || cell.tensor().num_elements() != 1) return {};
    const auto values = ReadAs<double>(cell.tensor());
    if (!values.ok()) return {};
    numbers[i] = values->front();
    dtypes[i] = cell.tensor().dtype();
  }
  // Within this range no product of scales and codes overflows or underflows.
  if (dtypes[0] != DType::kF32 || !(numbers[0] > 0x1p-48) ||
      numbers[0] > 0x1p48 ||
      (dtypes[1] != DType::kI8 && dtypes[1] != DType::kU8)) {
    return {};
  }
  return Affine{static_cast<float>(numbers[0]), static_cast<int>(numbers[1]),
                dtypes[1]};
}

absl::Status Patterns::RewriteProduct(Node& node) {
  const Node* left = Producer(node.inputs[0], "DequantizeLinear");
  const std::optional<Affine> of_left = AffineOf(left);
  if (!of_left || node.inputs[1] == kNoSlot) return absl::OkStatus();
  const Node* right = Producer(node.inputs[1], "DequantizeLinear");
  Expr scales;
  int codes = kNoSlot;
  int zero_points = kNoSlot;
  if (AffineOf(right)) {
    codes = right->inputs[0];
    scales = Squeeze(scope_.graph().slots[right->inputs[1]].tensor->Peek());
    zero_points = right->inputs[2];
  } else {
    const bool leads = node.op->name == "Conv" || node.Int("transB") != 0;
    STRIDA_ASSIGN_OR_RETURN(
        const std::optional<DeferredWeights::Bytes> bytes,
        weights_.BytesOf(scope_.graph().slots[node.inputs[1]], leads ? 0 : -1));
    if (!bytes) return absl::OkStatus();
    codes = scope_.Add(bytes->codes);
    scales = bytes->scales.tensor->Peek();
    if (!bytes->zero_points.is_nothing()) {
      zero_points = scope_.Add(bytes->zero_points);
    }
  }
  STRIDA_ASSIGN_OR_RETURN(const Tensor<> scale, Eval(scales * of_left->scale));
  bypassed_.insert({node.inputs[0], node.inputs[1]});
  node.op = ScaledFormOf(node);
  node.inputs.resize(3, kNoSlot);
  node.inputs = {left->inputs[0], codes,
                 node.inputs[2],  left->inputs[2],
                 zero_points,     scope_.Add(Datum::Of(scale.View()))};
  return absl::OkStatus();
}

void Patterns::RewriteQuantization(Node& node) {
  const Node* mover = Producer(node.inputs[0]);
  if (mover == nullptr || std::ranges::count(kMovers, mover->op->name) == 0) {
    return;
  }
  const Node* source = Producer(mover->inputs[0], "DequantizeLinear");
  const std::optional<Affine> affine = AffineOf(source);
  if (!affine || affine != AffineOf(&node)) return;
  bypassed_.insert({node.inputs[0], mover->inputs[0]});
  const int output = node.outputs[0];
  node = *mover;
  node.inputs[0] = source->inputs[0];
  node.outputs = {output};
}

void Patterns::RewriteScaling(Node& node) {
  for (const int side : {0, 1}) {
    const Node* cast = Producer(node.inputs[side], "Cast");
    const Node* scales = Producer(node.inputs[1 - side], "Mul");
    if (cast == nullptr || scales == nullptr ||
        cast->Int("to") != TensorProto::FLOAT) {
      continue;
    }
    const Node* product = Producer(cast->inputs[0], "MatMulInteger");
    if (product == nullptr) continue;
    bypassed_.insert({node.inputs[0], node.inputs[1], cast->inputs[0]});
    const int output = node.outputs[0];
    node = *product;
    node.op = ScaledFormOf(node);
    node.inputs.resize(4, kNoSlot);
    node.inputs.insert(node.inputs.end(), scales->inputs.begin(),
                       scales->inputs.end());
    node.outputs = {output};
    return;
  }
}

// Where(x < 0, ..., Atan(y / x)).
void Patterns::RewriteAngle(Node& node) {
  const Node* test = Producer(node.inputs[0], "Less");
  const Node* angle = Producer(node.inputs[2], "Atan");
  if (test == nullptr || angle == nullptr) return;
  const Node* slope = Producer(angle->inputs[0], "Div");
  if (slope == nullptr || slope->inputs[1] != test->inputs[0] ||
      Producer(node.inputs[1], "Where") == nullptr) {
    return;
  }
  node.op = &ChoiceOfAngle();
  node.inputs.insert(node.inputs.end(), slope->inputs.begin(),
                     slope->inputs.end());
}

absl::Status Patterns::Rewrite(Node& node) {
  for (const auto& nodes = scope_.graph().nodes; num_seen_ < nodes.size();
       ++num_seen_) {
    const Node& seen = nodes[num_seen_];
    if (seen.outputs.size() == 1 && seen.outputs[0] != kNoSlot &&
        !seen.has_subgraph) {
      producers_[seen.outputs[0]] = num_seen_;
    }
  }
  if (node.outputs.size() != 1) return absl::OkStatus();
  const std::string_view type = node.op->name;
  if (type == "Conv" || type == "Gemm" || type == "MatMul") {
    return RewriteProduct(node);
  }
  if (type == "QuantizeLinear") RewriteQuantization(node);
  if (type == "Mul") RewriteScaling(node);
  if (type == "Where") RewriteAngle(node);
  return absl::OkStatus();
}

void Patterns::Finish() {
  Graph& graph = scope_.graph();
  std::vector<bool> is_read(graph.slots.size());
  for (const int slot : graph.outputs) is_read[slot] = true;
  std::vector<Node> kept;
  for (size_t n = graph.nodes.size(); n-- > 0;) {
    Node& node = graph.nodes[n];
    if (node.outputs.size() == 1 && bypassed_.contains(node.outputs[0]) &&
        !is_read[node.outputs[0]]) {
      continue;
    }
    for (const int slot : node.reads) is_read[slot] = true;
    kept.push_back(std::move(node));
  }
  std::ranges::reverse(kept);
  graph.nodes = std::move(kept);
}

}  // namespace strida::onnx::internal
