#include "strida/onnx/runtime/bound_outputs.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <optional>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "strida/onnx/runtime/datum.h"
#include "strida/onnx/runtime/partition.h"
#include "strida/onnx/runtime/plan_cache.h"
#include "strida/serde/bytes/text.h"
#include "strida/tensor/array/handle.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/eval.h"
#include "strida/tensor/tensor.h"

namespace strida::onnx::internal {
namespace {

using ::strida::internal::CoreAccess;
using ::strida::internal::Invalid;
using ::strida::internal::Quoted;
using ::strida::internal::TensorCore;
using ::strida::internal::TypeString;

// The addresses from a tensor's lowest element to past its highest.
std::pair<uint64_t, uint64_t> Reach(const TensorCore& tensor) {
  const auto [low, high] = tensor.layout.Bounds();
  return {tensor.buffer->address() + low * SizeOf(tensor.dtype),
          tensor.buffer->address() + high * SizeOf(tensor.dtype)};
}

bool MayOverlap(const TensorView<>& a, const TensorMut<>& b) {
  if (!a.has_value() || a.device() != b.device()) return false;
  const TensorCore &x = CoreAccess::Get(a), &y = CoreAccess::Get(b);
  if (x.buffer != y.buffer &&
      (x.buffer->address() == 0 || y.buffer->address() == 0))
    return false;
  const auto [x_low, x_high] = Reach(x);
  const auto [y_low, y_high] = Reach(y);
  return x_low < y_high && y_low < x_high;
}

bool MayOverlap(const Datum& datum, const TensorMut<>& tensor) {
  if (datum.tensor != nullptr) {
    const Cell& cell = *datum.tensor;
    return !cell.is_constant() && MayOverlap(cell.tensor(), tensor);
  }
  for (size_t i = 0; datum.sequence != nullptr && i < datum.sequence->size();
       ++i) {
    if (MayOverlap((*datum.sequence)[i]->tensor(), tensor)) return true;
  }
  return false;
}

}  // namespace

absl::Status BoundOutputs::Add(size_t output, std::string_view name,
                               const TensorMut<>& tensor,
                               const Device& device) {
  if (!tensor.has_value())
    return Invalid("the tensor for output ", Quoted(name), " has no value");
  if (tensor.device() != device) {
    return Invalid("the tensor for output ", Quoted(name), " is on ",
                   tensor.device(), " but the session on ", device);
  }
  if (tensor.layout().MayOverlapItself())
    return Invalid("the tensor for output ", Quoted(name), " overlaps itself");
  by_slot_.try_emplace(graph_.outputs[output], bindings_.size());
  bindings_.push_back({output, name, tensor});
  return absl::OkStatus();
}

bool BoundOutputs::IsBound(size_t output) const {
  return std::ranges::count(bindings_, output, &Binding::output) > 0;
}

std::optional<TensorMut<>> BoundOutputs::Claim(
    int slot, const PartPlan::Computed& type, const Part& part,
    const PartPlan& planned, absl::Span<const Datum> frame) const {
  const auto found = by_slot_.find(slot);
  if (found == by_slot_.end()) return std::nullopt;
  const Binding& binding = bindings_[found->second];
  if (binding.tensor.dtype() != type.dtype ||
      binding.tensor.shape() != type.shape)
    return std::nullopt;
  for (int other = 0; other < std::ssize(frame); ++other) {
    if (!MayOverlap(frame[other], binding.tensor)) continue;
    // The plan reads its own inputs first, but may pass one on as it is.
    const auto input =
        std::ranges::find(part.inputs, other, &Part::Input::slot);
    if (input == part.inputs.end() || !input->is_last_use) return std::nullopt;
    for (const auto& output : planned.outputs) {
      const auto* passed = std::get_if<PartPlan::Passed>(&output);
      if (passed != nullptr && part.inputs[passed->input].slot == other)
        return std::nullopt;
    }
  }
  return binding.tensor;
}

absl::Status BoundOutputs::Deliver(std::vector<Datum>& results,
                                   const Device& device) const {
  std::vector<Assignment> copies;
  for (const auto& [output, name, tensor] : bindings_) {
    if (results[output].tensor == nullptr)
      return Invalid("output ", Quoted(name),
                     " is not a tensor, so it cannot be bound");
    STRIDA_ASSIGN_OR_RETURN(const TensorView<> value,
                            results[output].tensor->TensorOn(device));
    if (value.dtype() != tensor.dtype() || value.shape() != tensor.shape()) {
      return Invalid("output ", Quoted(name), " is ",
                     TypeString(value.dtype(), value.shape()),
                     ", but its tensor is ",
                     TypeString(tensor.dtype(), tensor.shape()));
    }
    const bool is_there =
        CoreAccess::Get(value).buffer == CoreAccess::Get(tensor).buffer &&
        value.layout() == tensor.layout();
    if (!is_there) copies.push_back({tensor, value});
  }
  // An output that is only an input passed on must not change with that.
  for (size_t output = 0; output < results.size(); ++output) {
    const auto is_overwritten = [&](const Assignment& copy) {
      return MayOverlap(results[output], copy.out);
    };
    if (IsBound(output) || std::ranges::none_of(copies, is_overwritten))
      continue;
    Cells cells;
    for (const auto& cell : results[output].cells()) {
      STRIDA_ASSIGN_OR_RETURN(const Tensor<> clone, cell->tensor().Clone());
      cells.push_back(Datum::OfData(clone).tensor);
    }
    results[output] = results[output].tensor != nullptr
                          ? Datum{cells[0]}
                          : Datum::Of(std::move(cells));
  }
  if (!copies.empty()) STRIDA_RETURN_IF_ERROR(Assign(copies));
  for (const Binding& binding : bindings_)
    results[binding.output] = Datum::OfData(binding.tensor);
  return absl::OkStatus();
}

}  // namespace strida::onnx::internal
