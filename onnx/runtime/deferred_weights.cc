#include "strida/onnx/runtime/deferred_weights.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "strida/onnx/runtime/call.h"
#include "strida/onnx/runtime/datum.h"
#include "strida/onnx/runtime/graph.h"
#include "strida/onnx/runtime/key.h"
#include "strida/onnx/runtime/lowering.h"
#include "strida/onnx/runtime/microsoft/table.h"
#include "strida/onnx/runtime/operators/blocks.h"
#include "strida/onnx/runtime/operators/common.h"
#include "strida/onnx/runtime/operators/table.h"
#include "strida/onnx/runtime/packed_blocks.h"
#include "strida/onnx/runtime/scope.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/quantized/quantized_tensor.h"

namespace strida::onnx::internal {
namespace {

bool IsPackable(const Blocks& blocks) {
  const auto is_real = [](DType dtype) {
    return dtype == DType::kF32 || IsNarrowFloat(dtype);
  };
  const DType dtype = blocks.codes.dtype();
  const DType zero = blocks.zero_points.value_or(blocks.codes).dtype();
  return IsInteger(dtype) && blocks.bits <= 8 && blocks.codes.rank() >= 2 &&
         blocks.codes.shape().num_elements() > 0 && is_real(blocks.dtype) &&
         is_real(blocks.scales.dtype()) &&
         (zero == dtype || (is_real(zero) && dtype == DType::kU8));
}

// The axes of a Transpose, if they are in their plain form.
std::optional<Ints> PermutationOf(const Node& node, int rank) {
  Ints axes = AxesFrom(0, rank);
  if (node.attributes.empty()) return Ints(axes.rbegin(), axes.rend());
  const Ints* given = node.Find<Ints>("perm");
  if (given == nullptr || !std::ranges::is_permutation(*given, axes)) return {};
  return *given;
}

absl::StatusOr<Datum> Computed(const Expr& x) {
  STRIDA_ASSIGN_OR_RETURN(const Tensor<> value, Eval(x));
  return Datum::Of(value.View());
}

}  // namespace

DeferredWeights::DeferredWeights(const Device& device)
    : device_(device), host_(HostFor(device)) {}

Datum DeferredWeights::Defer(DType dtype, const Shape& shape,
                             std::function<absl::StatusOr<Tensor<>>()> read) {
  Datum datum = Datum::Of(Placeholder(shape, dtype, host_));
  unread_[datum.tensor.get()] = {datum.tensor, std::move(read)};
  return datum;
}

absl::StatusOr<Blocks> DeferredWeights::Describe(const Weight& weight,
                                                 bool reads) const {
  std::vector<Datum> frame;
  for (const Datum& input : weight.inputs) {
    const auto unread = unread_.find(input.tensor.get());
    // In a new cell, since the model's own keeps the first device that asks.
    frame.push_back(Datum::Of(reads && unread != unread_.end()
                                  ? Expr(unread->second.read())
                                  : input.tensor->Peek()));
  }
  Lowering lowering(host_, absl::InfiniteFuture());
  Call call(lowering, weight.node, frame, /*on_host=*/false);
  return weight.describe(call);
}

DeferredWeights::Weight* DeferredWeights::WeightOf(
    const Node& node, const Ints& data_inputs,
    absl::StatusOr<Blocks> (*describe)(Call&), Scope& scope) {
  Weight weight{describe, node, {}};
  Key key;
  key.Add(node.op);
  for (int i = 0; i < std::ssize(node.inputs); ++i) {
    int& slot = weight.node.inputs[i];
    if (std::ranges::count(data_inputs, i) != 0) slot = kNoSlot;
    if (slot == kNoSlot) continue;
    const Datum& input = scope.graph().slots[slot];
    if (!scope.IsConstant(slot) || FindView(input) != nullptr) return nullptr;
    key.Add(i);
    key.Add(input.tensor.get());
    slot = static_cast<int>(weight.inputs.size());
    weight.inputs.push_back(input);
  }
  for (const auto& [name, attribute] : node.attributes) {
    if (!std::holds_alternative<int64_t>(attribute)) return nullptr;
    key.AddText(name);
    key.Add(node.Int(name));
  }
  Weight*& known = by_key_[key.bytes()];
  if (known != nullptr) return known;
  const absl::StatusOr<Blocks> blocks = Describe(weight, /*reads=*/false);
  if (!blocks.ok() || !IsPackable(*blocks)) return nullptr;
  weight.shape = blocks->codes.shape();
  return known = &weights_.emplace_back(std::move(weight));
}

Datum DeferredWeights::NewView(Weight& weight, Ints axes) {
  Datum datum = Datum::Of(
      PermuteDims(Placeholder(weight.shape, DType::kF32, host_), axes));
  views_[datum.tensor.get()] = {datum.tensor, &weight, std::move(axes)};
  return datum;
}

DeferredWeights::View* DeferredWeights::FindView(const Datum& datum) {
  const auto found = views_.find(datum.tensor.get());
  return found != views_.end() ? &found->second : nullptr;
}

bool DeferredWeights::Absorb(const Node& node, Scope& scope) {
  if (node.outputs.size() != 1 || node.outputs[0] == kNoSlot) return false;
  std::vector<Datum>& slots = scope.graph().slots;
  if (node.op->name == "DequantizeLinear") {
    Weight* weight = WeightOf(node, {}, LinearBlocks, scope);
    if (weight == nullptr) return false;
    slots[node.outputs[0]] =
        NewView(*weight, AxesFrom(0, weight->shape.rank()));
    return true;
  }
  if (node.op->name != "Transpose" || node.inputs[0] == kNoSlot) return false;
  const View* view = FindView(slots[node.inputs[0]]);
  if (view == nullptr) return false;
  std::optional<Ints> axes = PermutationOf(node, view->weight->shape.rank());
  if (!axes) return false;
  for (int64_t& axis : *axes) axis = view->axes[axis];
  slots[node.outputs[0]] = NewView(*view->weight, *std::move(axes));
  return true;
}

absl::StatusOr<std::optional<DeferredWeights::Bytes>> DeferredWeights::BytesOf(
    const Datum& weight, int64_t channels) {
  View* view = FindView(weight);
  if (view == nullptr) return std::nullopt;
  STRIDA_ASSIGN_OR_RETURN(Blocks blocks, Describe(*view->weight, false));
  blocks = blocks.Permuted(view->axes);
  const int64_t axis = channels < 0 ? channels + blocks.codes.rank() : channels;
  const auto is_by_channel = [&](const Expr& parameter) {
    return parameter.shape().num_elements() == parameter.shape()[axis];
  };
  const Expr zero_points = blocks.zero_points.value_or(blocks.scales);
  if (blocks.bits != 8 || blocks.block != 1 || blocks.dtype != DType::kF32 ||
      (blocks.zero_points && !IsInteger(zero_points.dtype())) ||
      !is_by_channel(blocks.scales) || !is_by_channel(zero_points)) {
    return std::nullopt;
  }
  STRIDA_ASSIGN_OR_RETURN(blocks, Describe(*view->weight, true));
  const auto flat = [](const Expr& x) {
    return Computed(Squeeze(Reshape(x, -1)));
  };
  if (view->codes.is_nothing()) {
    STRIDA_ASSIGN_OR_RETURN(view->codes,
                            Computed(PermuteDims(blocks.codes, view->axes)));
  }
  Bytes bytes{view->codes, {}, {}};
  STRIDA_ASSIGN_OR_RETURN(bytes.scales,
                          flat(AsType(blocks.scales, DType::kF32)));
  if (blocks.zero_points) {
    STRIDA_ASSIGN_OR_RETURN(bytes.zero_points, flat(*blocks.zero_points));
  }
  return bytes;
}

// Turns the constants of com.microsoft's operators into a view.
void DeferredWeights::BindContrib(Node& node, Scope& scope) {
  const std::string_view type = node.op->name;
  const bool multiplies = type == "MatMulNBits";
  if (!multiplies && type != "GatherBlockQuantized") return;
  Weight* weight = multiplies ? WeightOf(node, {0, 5}, MatrixBlocks, scope)
                              : WeightOf(node, {1}, TableBlocks, scope);
  // A table of u8 is already packed, as its operator reads it.
  if (weight == nullptr ||
      (!multiplies && weight->inputs[0].tensor->Peek().dtype() == DType::kU8)) {
    return;
  }
  const int slot =
      scope.Add(NewView(*weight, AxesFrom(0, weight->shape.rank())));
  if (multiplies) {
    node.op = &PackedProduct();
    node.inputs.resize(6, kNoSlot);
    node.inputs = {node.inputs[0], slot,    kNoSlot,
                   kNoSlot,        kNoSlot, node.inputs[5]};
  } else {
    node.op = FindOperator("Gather");
    node.inputs = {slot, node.inputs[1]};
    node.attributes = {{"axis", node.Int("gather_axis")}};
  }
}

absl::Status DeferredWeights::Bind(Node& node, Scope& scope) {
  const auto is_constant = [&](int slot) {
    return slot == kNoSlot || scope.IsConstant(slot);
  };
  const bool folds = std::ranges::all_of(node.inputs, is_constant);
  if (!folds) BindContrib(node, scope);
  const std::string_view type = node.op->name;
  const bool gathers = type == "Gather";
  const bool takes_weight = gathers || node.op->traits.matrix == 1 ||
                            type == "Conv" || type == "FusedConv" ||
                            node.op == &PackedProduct();
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    if (node.inputs[i] == kNoSlot) continue;
    const Datum input = scope.graph().slots[node.inputs[i]];
    const View* view = FindView(input);
    if (view == nullptr || folds || !takes_weight || i != (gathers ? 0 : 1)) {
      STRIDA_RETURN_IF_ERROR(Force(input));
      continue;
    }
    Use use{.cell = Datum::Of(input.tensor->Peek()).tensor,
            .axes = view->axes,
            .gathers = gathers};
    if (use.axes.size() == 2) {
      const bool is_along_rows =
          gathers ? node.Int("axis") % 2 == 0
                  : node.op == &PackedProduct() || node.Int("transB") != 0;
      use.along = use.axes[is_along_rows ? 1 : 0];
    }
    node.inputs[i] = scope.Add({use.cell});
    view->weight->uses.push_back(std::move(use));
  }
  return absl::OkStatus();
}

absl::Status DeferredWeights::Force(const Datum& datum) {
  Cell* cell = datum.tensor.get();
  if (const auto unread = unread_.extract(cell)) {
    STRIDA_ASSIGN_OR_RETURN(const Tensor<> value, unread.mapped().read());
    cell->HoldConstant(value);
  } else if (const auto view = views_.extract(cell)) {
    STRIDA_ASSIGN_OR_RETURN(const Blocks blocks,
                            Describe(*view.mapped().weight, true));
    STRIDA_ASSIGN_OR_RETURN(
        const Tensor<> value,
        Eval(PermuteDims(AsType(blocks.Values(), blocks.dtype),
                         view.mapped().axes)));
    cell->HoldConstant(value);
  }
  return absl::OkStatus();
}

absl::Status DeferredWeights::Pack(const Weight& weight) const {
  STRIDA_ASSIGN_OR_RETURN(const Blocks type, Describe(weight, false));
  const DType dtype = type.dtype;
  std::map<int, std::optional<QuantizedTensor>> matrices;
  std::map<bool, Blocks> copies;
  for (const Use& use : weight.uses) {
    if (use.along && !matrices.contains(*use.along)) {
      STRIDA_ASSIGN_OR_RETURN(Blocks blocks, Describe(weight, true));
      STRIDA_ASSIGN_OR_RETURN(
          matrices[*use.along],
          PackMatrix(std::move(blocks), *use.along, device_));
    }
    if (const auto matrix = use.along ? matrices[*use.along] : std::nullopt) {
      const Expr values = PermuteDims(Dequantize(*matrix), use.axes);
      // A product takes the values unrounded, and so never writes them out.
      use.cell->HoldTable(values, [=](const Expr& indices, int axis) {
        return AsType(Take(values, indices, axis), dtype);
      });
      continue;
    }
    if (!copies.contains(use.gathers)) {
      STRIDA_ASSIGN_OR_RETURN(const Blocks blocks, Describe(weight, true));
      STRIDA_ASSIGN_OR_RETURN(const Blocks copy,
                              CopyBlocks(blocks, !use.gathers, device_));
      copies.emplace(use.gathers, copy);
    }
    const Blocks copy = copies.at(use.gathers).Permuted(use.axes);
    use.cell->HoldTable(
        AsType(copy.Values(), dtype), [=](const Expr& indices, int axis) {
          return AsType(copy.Taken(indices, axis).Values(), dtype);
        });
  }
  return absl::OkStatus();
}

absl::Status DeferredWeights::Pack() {
  views_.clear();
  by_key_.clear();
  std::erase_if(weights_, [](const Weight& w) { return w.uses.empty(); });
  // The largest goes first, while there is room to unpack it.
  std::ranges::stable_sort(weights_, {}, [](const Weight& weight) {
    return weight.shape.num_elements();
  });
  for (int64_t size = 0; !weights_.empty(); weights_.pop_back()) {
    const Weight& weight = weights_.back();
    // Those of one size reuse each other's temporaries.
    if (std::exchange(size, weight.shape.num_elements()) !=
        weight.shape.num_elements()) {
      host_.ReleaseIdleMemory();
    }
    STRIDA_RETURN_IF_ERROR(InNode(weight.node, Pack(weight)));
  }
  return absl::OkStatus();
}

}  // namespace strida::onnx::internal
