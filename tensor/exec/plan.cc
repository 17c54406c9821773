#include "strida/tensor/plan.h"

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <iterator>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_set.h"
#include "absl/container/inlined_vector.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "strida/tensor/array/handle.h"
#include "strida/tensor/array/untyped.h"
#include "strida/tensor/backend/backend.h"
#include "strida/tensor/backend/buffer.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/backend/schedule_cache.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/layout.h"
#include "strida/tensor/core/os/fork.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/exec/assignment.h"
#include "strida/tensor/exec/kernel_info.h"
#include "strida/tensor/exec/overlaps.h"
#include "strida/tensor/exec/placeholder.h"
#include "strida/tensor/exec/planning.h"
#include "strida/tensor/exec/schedule.h"
#include "strida/tensor/exec/trace.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/node.h"
#include "strida/tensor/memory.h"
#include "strida/tensor/planner/launch.h"
#include "strida/tensor/tensor.h"

namespace strida {
namespace {

using AfterStep = internal::Schedule::AfterStep;
using graph::Kind;
using graph::Node;
using internal::AddressRange;
using internal::CoreAccess;
using internal::Invalid;
using internal::TypeString;

// How many patterns of strides and overlaps keep their schedules.
constexpr size_t kMaxVariants = 8;

// Sets a plan's key in the device's cache apart from a graph's or a copy's.
constexpr int64_t kPlanSignature = -2;

struct Compiled {
  internal::Schedule schedule;
  std::vector<KernelInfo> kernels;
};

// The schedule for one such pattern.
struct Variant {
  // A tensor that the backend was told would not change.
  struct Constant {
    int32_t slot;
    backend::Buffer* buffer;
    uint64_t version;

    bool has_changed() const { return buffer->Version() != version; }
  };

  bool Suits(absl::Span<const int64_t> wanted) const {
    return wanted == pattern &&
           absl::c_none_of(constants, std::mem_fn(&Constant::has_changed));
  }

  std::vector<int64_t> pattern;
  std::vector<Constant> constants;
  std::shared_ptr<const Compiled> compiled;

  // Made in the second run, since many plans have only one.
  struct Repeats {
    std::atomic<int> runs = 0;  // Up to 2, or a little more.
    std::atomic<bool> is_ready = false;
    std::unique_ptr<backend::Replay> replay;
  };
  std::unique_ptr<Repeats> repeats = std::make_unique<Repeats>();
};

// The lists of one run at a time, kept so that the next allocates nothing.
struct Frame {
  internal::Bindings slots;
  std::vector<AddressRange> ranges;  // Of the inputs and the outputs.
  internal::Overlaps overlaps;
  std::vector<int64_t> pattern;
  std::shared_ptr<const Variant> variant;  // The last that it ran.
};

}  // namespace

class Plan::State {
 public:
  absl::Status Build(absl::Span<const Expr> placeholders,
                     absl::Span<const Expr> outputs,
                     const CompileOptions& options) {
    std::vector<const Node*> nodes;
    absl::flat_hash_set<const Node*> seen;
    for (const Expr& placeholder : placeholders) {
      STRIDA_RETURN_IF_ERROR(placeholder.status());
      const Node* node = internal::PlaceholderNode(placeholder);
      if (node == nullptr || !seen.insert(node).second) {
        return Invalid(
            "Compile: input ", nodes.size(),
            node == nullptr ? " is not a Placeholder" : " is repeated");
      }
      nodes.push_back(node);
    }
    placeholders_.assign(placeholders.begin(), placeholders.end());
    values_.assign(outputs.begin(), outputs.end());
    for (const auto& [out, value] : options.updates) {
      values_.push_back(internal::ValueFor(out, value));
      updated_.push_back(out);
    }
    if (values_.empty()) return Invalid("Compile: there are no outputs");
    STRIDA_RETURN_IF_ERROR(trace_.Build(values_, nodes));
    device_ = *trace_.device;
    is_volatile_.resize(trace_.inputs.size());

    std::unique_ptr<Frame> frame = NewFrame();
    Bind({}, {}, *frame);
    first_pattern_ = frame->pattern;
    STRIDA_RETURN_IF_ERROR(AddVariant({}, {}, options.marks, *frame));
    kernels_ = frame->variant->compiled->kernels;
    idle_.push_back(std::move(frame));
    return absl::OkStatus();
  }

  absl::StatusOr<std::vector<Tensor<>>> RunIntoNew(
      absl::Span<const TensorView<>> inputs, const AfterStep* after_step) {
    std::vector<Tensor<>> results;
    results.reserve(outputs().size());
    for (const Expr& output : outputs()) {
      STRIDA_ASSIGN_OR_RETURN(results.emplace_back(),
                              Empty(output.shape(), output.dtype(), device_));
    }
    const absl::InlinedVector<TensorMut<>, 4> windows(results.begin(),
                                                      results.end());
    STRIDA_RETURN_IF_ERROR(Run(inputs, windows, after_step));
    return results;
  }

  absl::Status Run(absl::Span<const TensorView<>> inputs,
                   absl::Span<const TensorMut<>> windows,
                   const AfterStep* after_step) {
    STRIDA_RETURN_IF_ERROR(CheckTensors("input", inputs, placeholders_));
    STRIDA_RETURN_IF_ERROR(CheckTensors("output", windows, outputs()));
    for (size_t i = 0; i < windows.size(); ++i) {
      if (windows[i].layout().MayOverlapItself()) {
        return Invalid("Plan::Run: output ", i, " overlaps itself");
      }
    }
    std::unique_ptr<Frame> frame = Borrow();
    absl::Status status = RunIn(inputs, windows, after_step, *frame);
    const os::ForkSafeLock lock(mutex_);
    idle_.push_back(std::move(frame));
    return status;
  }

  const std::vector<KernelInfo>& kernels() const { return kernels_; }

 private:
  absl::Span<const Expr> outputs() const {
    return absl::MakeConstSpan(values_).first(values_.size() - updated_.size());
  }

  template <typename TensorType>
  absl::Status CheckTensors(std::string_view role,
                            absl::Span<const TensorType> tensors,
                            absl::Span<const Expr> types) const {
    if (tensors.size() != types.size()) {
      return Invalid("Plan::Run: the plan has ", types.size(), " ", role,
                     "s, not ", tensors.size());
    }
    for (size_t i = 0; i < types.size(); ++i) {
      const TensorType& tensor = tensors[i];
      if (!tensor.has_value()) return internal::NoValueError();
      if (tensor.dtype() != types[i].dtype() ||
          tensor.shape() != types[i].shape() || tensor.device() != device_) {
        return Invalid("Plan::Run: ", role, " ", i, " is ",
                       TypeString(tensor.dtype(), tensor.shape()), " on ",
                       tensor.device(), ", not ",
                       TypeString(types[i].dtype(), types[i].shape()), " on ",
                       device_);
      }
    }
    return absl::OkStatus();
  }

  // A frame with all that is the same in every run.
  std::unique_ptr<Frame> NewFrame() const {
    auto frame = std::make_unique<Frame>();
    absl::c_copy(trace_.inputs, frame->slots.Extend(trace_.inputs.size()));
    frame->slots.Extend(outputs().size());
    frame->ranges.resize(frame->slots.size());
    for (const internal::Trace::Item& item : trace_.items) {
      const Node& node = *item.node;
      if (node.kind != Kind::kTensor) continue;
      frame->ranges[item.slot] =
          AddressRange::Of(*node.buffer, node.dtype, node.layout());
    }
    for (const TensorMut<>& tensor : updated_) {
      frame->slots.push_back(internal::BindingOf(CoreAccess::Get(tensor)));
      frame->ranges.push_back(AddressRange::Of(CoreAccess::Get(tensor)));
    }
    return frame;
  }

  std::unique_ptr<Frame> Borrow() {
    if (const os::ForkSafeLock lock(mutex_); !idle_.empty()) {
      std::unique_ptr<Frame> frame = std::move(idle_.back());
      idle_.pop_back();
      return frame;
    }
    return NewFrame();
  }

  // Puts a run's own tensors in `frame`, and works out their pattern.
  void Bind(absl::Span<const TensorView<>> inputs,
            absl::Span<const TensorMut<>> windows, Frame& frame) const {
    frame.slots.Pop(frame.slots.size() - frame.ranges.size());
    frame.pattern.assign(1, 0);
    const auto bind = [&](size_t slot, const internal::TensorHandle& tensor) {
      frame.slots[slot] = internal::BindingOf(CoreAccess::Get(tensor));
      frame.ranges[slot] = AddressRange::Of(CoreAccess::Get(tensor));
      if (tensor.c_contig()) return;
      ++frame.pattern[0];
      frame.pattern.push_back(static_cast<int64_t>(slot));
      absl::c_copy(tensor.layout().strides, std::back_inserter(frame.pattern));
    };
    const size_t first_output = trace_.inputs.size();
    for (size_t i = 0; i < inputs.size(); ++i) bind(i, inputs[i]);
    for (size_t i = 0; i < windows.size(); ++i) {
      bind(first_output + i, windows[i]);
    }
    const absl::Span<const AddressRange> all = frame.ranges;
    frame.overlaps.Find(all.first(first_output), all.subspan(first_output));
    frame.overlaps.Describe(frame.pattern);
  }

  // Plans for the tensors that `frame` binds, or for row-major ones if there
  // are none, and makes that its variant. The caller holds `planning_`.
  absl::Status AddVariant(absl::Span<const TensorView<>> inputs,
                          absl::Span<const TensorMut<>> windows,
                          absl::Span<const Expr> marks, Frame& frame) {
    std::vector<Dims> input_strides;
    for (const TensorView<>& input : inputs) {
      input_strides.push_back(
          internal::PlaceholderStrides(input.dtype(), input.layout()));
    }
    std::vector<Dims> output_strides;
    for (size_t i = 0; i < outputs().size(); ++i) {
      output_strides.push_back(
          windows.empty() ? Layout::Contiguous(values_[i].shape()).strides
                          : windows[i].layout().strides);
    }
    for (const TensorMut<>& tensor : updated_) {
      output_strides.push_back(tensor.layout().strides);
    }
    internal::Slots slots = internal::SlotsFor(trace_, output_strides);
    frame.overlaps.Apply(slots);

    std::vector<int64_t> key = {kPlanSignature};
    key.insert(key.end(), trace_.words.begin(), trace_.words.end());
    for (const Dims& strides : output_strides) {
      key.insert(key.end(), strides.begin(), strides.end());
    }
    std::vector<uint64_t> versions(slots.inputs.size());
    for (size_t slot = placeholders_.size(); slot < versions.size(); ++slot) {
      if (!is_volatile_[slot] && slots.inputs[slot].overlapped < 0) {
        versions[slot] = trace_.inputs[slot].buffer->Version();
      }
      if (versions[slot] != 0)
        slots.inputs[slot].constant = trace_.inputs[slot];
      key.push_back(versions[slot] != 0 ? 1 : 0);
    }
    key.insert(key.end(), frame.pattern.begin(), frame.pattern.end());

    // Plans share a schedule through the device, unless it packs their tensors.
    internal::ScheduleCache& cache = internal::SchedulesOf(device_);
    const std::string_view signature(reinterpret_cast<const char*>(key.data()),
                                     key.size() * sizeof(int64_t));
    Variant variant{.pattern = frame.pattern};
    if (marks.empty()) {
      variant.compiled =
          std::static_pointer_cast<const Compiled>(cache.Find(signature));
    }
    if (variant.compiled == nullptr ||
        !variant.compiled->schedule.assumptions.HoldFor(trace_.scalars)) {
      const std::vector<int32_t> item_marks =
          internal::MarkItems(trace_, marks);
      STRIDA_ASSIGN_OR_RETURN(
          internal::Planned planned,
          internal::PlanTrace(
              trace_, slots,
              {.input_strides = input_strides, .marks = item_marks}));
      for (const internal::Launch& launch : planned.launches.launches) {
        const int32_t slot = launch.constant_slot;
        if (slot == internal::kNoSlot) continue;
        variant.constants.push_back(
            {slot, trace_.inputs[slot].buffer, versions[slot]});
      }
      variant.compiled = std::make_shared<Compiled>(Compiled{
          std::move(planned.schedule),
          internal::DescribeKernels(planned.launches, trace_, item_marks)});
      if (marks.empty() && variant.constants.empty()) {
        cache.Insert(signature, variant.compiled);
      }
    }
    if (variants_.size() == kMaxVariants) variants_.erase(variants_.begin());
    frame.variant =
        variants_.emplace_back(std::make_shared<Variant>(std::move(variant)));
    return absl::OkStatus();
  }

  absl::Status FindVariant(absl::Span<const TensorView<>> inputs,
                           absl::Span<const TensorMut<>> windows,
                           Frame& frame) {
    if (frame.variant != nullptr && frame.variant->Suits(frame.pattern)) {
      return absl::OkStatus();
    }
    frame.variant = nullptr;
    const os::ForkSafeLock lock(planning_);
    // What was written once may be written again, so it is not packed again.
    std::erase_if(variants_, [&](const std::shared_ptr<const Variant>& old) {
      bool is_stale = false;
      for (const Variant::Constant& constant : old->constants) {
        if (constant.has_changed())
          is_stale = is_volatile_[constant.slot] = true;
      }
      return is_stale;
    });
    for (const std::shared_ptr<const Variant>& variant : variants_) {
      if (variant->pattern != frame.pattern) continue;
      frame.variant = variant;
      return absl::OkStatus();
    }
    return AddVariant(inputs, windows, {}, frame);
  }

  absl::Status RunIn(absl::Span<const TensorView<>> inputs,
                     absl::Span<const TensorMut<>> windows,
                     const AfterStep* after_step, Frame& frame) {
    Bind(inputs, windows, frame);
    // An observer's numbers refer to kernels(), which were planned for
    // row-major inputs that overlap nothing.
    std::vector<TensorView<>> copies;
    if (after_step != nullptr && frame.pattern != first_pattern_) {
      for (const TensorView<>& input : inputs) {
        STRIDA_ASSIGN_OR_RETURN(copies.emplace_back(),
                                input.Clone(Order::kRowMajor));
      }
      inputs = copies;
      Bind(inputs, windows, frame);
    }
    STRIDA_RETURN_IF_ERROR(FindVariant(inputs, windows, frame));
    for (size_t i = trace_.inputs.size(); i < frame.slots.size(); ++i) {
      frame.slots[i].buffer->NoteWrite();
    }
    const internal::Schedule& schedule = frame.variant->compiled->schedule;
    Variant::Repeats& repeats = *frame.variant->repeats;
    if (repeats.runs < 2 && repeats.runs.fetch_add(1) == 1) {
      repeats.replay = schedule.NewReplay(*device_.backend(),
                                          frame.slots.size(), trace_.scalars);
      repeats.is_ready = repeats.replay != nullptr;
    }
    if (repeats.is_ready && after_step == nullptr) {
      STRIDA_ASSIGN_OR_RETURN(const bool is_launched,
                              repeats.replay->Launch(frame.slots));
      if (is_launched) return absl::OkStatus();
    }
    return schedule.Run(device_, frame.slots, trace_.scalars, after_step);
  }

  Device device_;  // Declared first: it must outlive the prepared kernels.
  std::vector<Expr> placeholders_;
  std::vector<Expr> values_;  // The outputs', and then the updates'.
  std::vector<TensorMut<>> updated_;
  internal::Trace trace_;
  std::vector<int64_t> first_pattern_;  // Of dense tensors that are apart.
  std::vector<KernelInfo> kernels_;

  std::mutex planning_;
  std::vector<bool> is_volatile_;                         // Of each input slot.
  std::vector<std::shared_ptr<const Variant>> variants_;  // Oldest first.

  std::mutex mutex_;
  std::vector<std::unique_ptr<Frame>> idle_;
};

absl::StatusOr<Plan> Compile(absl::Span<const Expr> placeholders,
                             absl::Span<const Expr> outputs,
                             const CompileOptions& options) {
  auto state = std::make_shared<Plan::State>();
  STRIDA_RETURN_IF_ERROR(state->Build(placeholders, outputs, options));
  return Plan(std::move(state));
}

absl::StatusOr<std::vector<Tensor<>>> Plan::Run(
    absl::Span<const TensorView<>> inputs) const {
  return state_->RunIntoNew(inputs, nullptr);
}

absl::StatusOr<std::vector<Tensor<>>> Plan::RunObserved(
    absl::Span<const TensorView<>> inputs,
    absl::FunctionRef<absl::Status(int)> after_kernel) const {
  return state_->RunIntoNew(inputs, &after_kernel);
}

absl::Status Plan::Run(absl::Span<const TensorView<>> inputs,
                       absl::Span<const TensorMut<>> outputs) const {
  return state_->Run(inputs, outputs, nullptr);
}

const std::vector<KernelInfo>& Plan::kernels() const {
  return state_->kernels();
}

std::string Plan::Describe() const {
  std::string text;
  for (const KernelInfo& kernel : kernels()) {
    absl::StrAppend(&text, kernel.description, "\n");
  }
  return text;
}

}  // namespace strida
