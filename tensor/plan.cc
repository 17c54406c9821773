#include "strida/tensor/plan.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "strida/tensor/backend/buffer.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/index.h"
#include "strida/tensor/core/layout.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/core/view_map.h"
#include "strida/tensor/core_ops.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/primitives.h"
#include "strida/tensor/handle.h"
#include "strida/tensor/node.h"
#include "strida/tensor/planner/planner.h"
#include "strida/tensor/planner/schedule.h"
#include "strida/tensor/planner/trace.h"
#include "strida/tensor/tensor.h"

namespace strida {
namespace {

using AfterStep = internal::Schedule::AfterStep;
using graph::Kind;
using graph::Node;
using internal::CoreAccess;
using internal::Invalid;
using internal::TensorCore;
using internal::TypeString;

// The node that is bound to the tensor given for `placeholder`; null if there
// is none. An empty one is a constant, whose slot nothing reads.
const Node* PlaceholderNode(const Expr& placeholder) {
  const Node* node = &Node::Of(placeholder);
  if (node->shape.num_elements() == 0) {
    return node->kind == Kind::kComplex ? &Node::Of(node->inputs[0]) : node;
  }
  if (node->kind != Kind::kComplex) {
    return node->kind == Kind::kPlaceholder ? node : nullptr;
  }
  const Node* source = nullptr;
  for (const int which : {0, 1}) {
    const Node& part = Node::Of(node->inputs[which]);
    if (part.kind != Kind::kView) return nullptr;
    if (source == nullptr) source = &Node::Of(part.inputs[0]);
    const auto map = internal::SliceMap(source->shape, {kEllipsis, which});
    if (&Node::Of(part.inputs[0]) != source || !map.ok() ||
        source->shape.dims().back() != 2 || part.shape != map->shape ||
        part.attributes != graph::ViewAttributes(*map)) {
      return nullptr;
    }
  }
  return source->kind == Kind::kPlaceholder ? source : nullptr;
}

bool Overlap(const TensorCore& a, const TensorCore& b) {
  return internal::OverlapOf(*a.buffer, SizeOf(a.dtype), a.layout, b) !=
         internal::Overlap::kNone;
}

std::vector<KernelInfo> DescribeKernels(const internal::Schedule& schedule,
                                        absl::Span<const Expr> marks) {
  absl::flat_hash_map<const Node*, int> mark_of;
  for (size_t mark = 0; mark < marks.size(); ++mark) {
    std::vector<const Node*> stack = {&Node::Of(marks[mark])};
    while (!stack.empty()) {
      const Node* node = stack.back();
      stack.pop_back();
      if (!mark_of.try_emplace(node, static_cast<int>(mark)).second) continue;
      for (const Expr& input : node->inputs) stack.push_back(&Node::Of(input));
    }
  }
  std::vector<KernelInfo> kernels;
  kernels.reserve(schedule.steps.size());
  for (const internal::Schedule::Step& step : schedule.steps) {
    std::set<int> covered;
    for (const Node* node : step.nodes) {
      const auto it = mark_of.find(node);
      if (it != mark_of.end()) covered.insert(it->second);
    }
    kernels.push_back({step.description, {covered.begin(), covered.end()}});
  }
  return kernels;
}

}  // namespace

Expr Placeholder(const Shape& shape, DType dtype, const Device& device) {
  STRIDA_RETURN_IF_ERROR(
      internal::Annotate("Placeholder", shape.Validate(SizeOf(dtype))));
  if (!device) return Invalid("Placeholder: no device");
  if (graph::IsPair(dtype)) {
    Dims dims = shape.dims();
    dims.push_back(2);
    const Expr parts = Placeholder(dims, graph::PartDType(dtype), device);
    const auto part = [&](int which) {
      return graph::View(parts, internal::SliceMap(dims, {kEllipsis, which}));
    };
    return graph::PairOf(part(0), part(1));
  }
  if (shape.num_elements() == 0) {
    return graph::ConstantLeaf(Kind::kLiteral, 0, dtype, shape, &device);
  }
  Expr placeholder;
  Node::New(placeholder, Kind::kPlaceholder, dtype, shape).HoldDevice(&device);
  return placeholder;
}

class Plan::State {
 public:
  absl::Status Build(absl::Span<const Expr> placeholders,
                     absl::Span<const Expr> outputs,
                     absl::Span<const Expr> marks) {
    std::vector<const Node*> nodes;
    absl::flat_hash_set<const Node*> seen;
    for (const Expr& placeholder : placeholders) {
      STRIDA_RETURN_IF_ERROR(placeholder.status());
      const Node* node = PlaceholderNode(placeholder);
      if (node == nullptr || !seen.insert(node).second) {
        return Invalid(
            "Compile: input ", nodes.size(),
            node == nullptr ? " is not a Placeholder" : " is repeated");
      }
      nodes.push_back(node);
      input_types_.push_back({placeholder.dtype(), placeholder.shape()});
    }
    if (outputs.empty()) return Invalid("Compile: there are no outputs");
    internal::Trace trace;
    STRIDA_RETURN_IF_ERROR(trace.Build(outputs, nodes, nullptr));
    device_ = *trace.device;
    STRIDA_ASSIGN_OR_RETURN(
        schedule_,
        internal::PlanSchedule(trace, /*tensors_are_constant=*/true));
    kernels_ = DescribeKernels(schedule_, marks);
    for (const Expr& output : outputs) {
      output_types_.push_back({output.dtype(), output.shape()});
    }
    for (const internal::Trace::Item& item : trace.items) {
      if (item.node->kind != Kind::kTensor) continue;
      constants_.push_back(item.node->buffer);
    }
    slots_.assign(trace.inputs.begin(), trace.inputs.end());
    slots_.resize(slots_.size() + outputs.size());
    scalars_.assign(trace.scalars.begin(), trace.scalars.end());
    return absl::OkStatus();
  }

  absl::StatusOr<std::vector<Tensor<>>> NewOutputs() const {
    std::vector<Tensor<>> outputs(output_types_.size());
    for (size_t i = 0; i < outputs.size(); ++i) {
      STRIDA_ASSIGN_OR_RETURN(outputs[i],
                              internal::Wrap<Tensor<>>(NewOutput(i)));
    }
    return outputs;
  }

  absl::Status Run(absl::Span<const TensorView<>> inputs,
                   absl::Span<const TensorMut<>> outputs,
                   const AfterStep* after_step) {
    STRIDA_RETURN_IF_ERROR(CheckTensors("input", inputs, input_types_));
    STRIDA_RETURN_IF_ERROR(CheckTensors("output", outputs, output_types_));
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (outputs[i].layout().MayOverlapItself()) {
        return Invalid("Plan::Run: output ", i, " overlaps itself");
      }
    }
    STRIDA_ASSIGN_OR_RETURN(std::unique_ptr<Workspace> workspace, Borrow());
    absl::Status status = RunIn(workspace->slots, inputs, outputs, after_step);
    const std::scoped_lock lock(mutex_);
    idle_.push_back(std::move(workspace));
    return status;
  }

  const std::vector<KernelInfo>& kernels() const { return kernels_; }

 private:
  struct Type {
    DType dtype;
    Shape shape;
  };
  // What one run at a time needs, kept from run to run.
  struct Workspace {
    internal::Temporaries temporaries;
    std::vector<backend::Binding> slots;
  };

  internal::CoreOr NewOutput(size_t i) const {
    return internal::AllocateCore(output_types_[i].shape,
                                  output_types_[i].dtype, device_,
                                  Order::kRowMajor);
  }

  template <typename TensorType>
  absl::Status CheckTensors(std::string_view role,
                            absl::Span<const TensorType> tensors,
                            absl::Span<const Type> types) const {
    if (tensors.size() != types.size()) {
      return Invalid("Plan::Run: the plan has ", types.size(), " ", role,
                     "s, not ", tensors.size());
    }
    for (size_t i = 0; i < types.size(); ++i) {
      const TensorType& tensor = tensors[i];
      if (!tensor.has_value()) return internal::NoValueError();
      if (tensor.dtype() != types[i].dtype ||
          tensor.shape() != types[i].shape || tensor.device() != device_) {
        return Invalid("Plan::Run: ", role, " ", i, " is ",
                       TypeString(tensor.dtype(), tensor.shape()), " on ",
                       tensor.device(), ", not ",
                       TypeString(types[i].dtype, types[i].shape), " on ",
                       device_);
      }
    }
    return absl::OkStatus();
  }

  absl::StatusOr<std::unique_ptr<Workspace>> Borrow() {
    if (const std::scoped_lock lock(mutex_); !idle_.empty()) {
      std::unique_ptr<Workspace> workspace = std::move(idle_.back());
      idle_.pop_back();
      return workspace;
    }
    auto workspace = std::make_unique<Workspace>();
    STRIDA_RETURN_IF_ERROR(
        schedule_.AllocateTemporaries(device_, workspace->temporaries));
    workspace->slots = slots_;
    for (const auto& buffer : workspace->temporaries) {
      workspace->slots.push_back({buffer.get(), 0});
    }
    return workspace;
  }

  // The schedule takes row-major tensors that do not overlap. Others go through
  // copies.
  absl::Status RunIn(std::vector<backend::Binding>& slots,
                     absl::Span<const TensorView<>> inputs,
                     absl::Span<const TensorMut<>> outputs,
                     const AfterStep* after_step) const {
    std::vector<TensorCore> dense_inputs;
    for (size_t i = 0; i < inputs.size(); ++i) {
      const TensorCore* input = &CoreAccess::Get(inputs[i]);
      if (!input->layout.c_contig()) {
        STRIDA_ASSIGN_OR_RETURN(dense_inputs.emplace_back(),
                                internal::CloneCore(*input, Order::kRowMajor));
        input = &dense_inputs.back();
      }
      slots[i] = internal::BindingOf(*input);
    }
    std::vector<std::pair<TensorCore, const TensorCore*>> staged;
    for (size_t i = 0; i < outputs.size(); ++i) {
      const TensorCore* output = &CoreAccess::Get(outputs[i]);
      const auto overlaps = [&](const internal::TensorHandle& other) {
        return Overlap(CoreAccess::Get(other), *output);
      };
      // An observed run has made its own outputs, which overlap nothing.
      if (after_step == nullptr &&
          (!output->layout.c_contig() ||
           std::any_of(inputs.begin(), inputs.end(), overlaps) ||
           std::any_of(outputs.begin(), outputs.begin() + i, overlaps))) {
        STRIDA_ASSIGN_OR_RETURN(TensorCore scratch, NewOutput(i));
        output = &staged.emplace_back(std::move(scratch), output).first;
      }
      slots[slots_.size() - outputs.size() + i] = internal::BindingOf(*output);
    }
    STRIDA_RETURN_IF_ERROR(
        schedule_.Launch(*device_.backend(), slots, scalars_, after_step));
    for (const auto& [scratch, output] : staged) {
      STRIDA_RETURN_IF_ERROR(internal::CopyCore(scratch, *output));
    }
    return absl::OkStatus();
  }

  Device device_;  // Declared first: it must outlive the prepared kernels.
  std::vector<std::shared_ptr<backend::Buffer>> constants_;
  internal::Schedule schedule_;
  std::vector<KernelInfo> kernels_;
  std::vector<Type> input_types_;
  std::vector<Type> output_types_;
  std::vector<backend::Binding>
      slots_;  // Of the inputs, constants and outputs.
  std::vector<uint64_t> scalars_;

  std::mutex mutex_;
  std::vector<std::unique_ptr<Workspace>> idle_;
};

absl::StatusOr<Plan> Compile(absl::Span<const Expr> placeholders,
                             absl::Span<const Expr> outputs,
                             const CompileOptions& options) {
  auto state = std::make_shared<Plan::State>();
  STRIDA_RETURN_IF_ERROR(state->Build(placeholders, outputs, options.marks));
  return Plan(std::move(state));
}

absl::StatusOr<std::vector<Tensor<>>> Plan::Run(
    absl::Span<const TensorView<>> inputs) const {
  return RunObserved(inputs, [](int) { return absl::OkStatus(); });
}

absl::StatusOr<std::vector<Tensor<>>> Plan::RunObserved(
    absl::Span<const TensorView<>> inputs,
    absl::FunctionRef<absl::Status(int)> after_kernel) const {
  STRIDA_ASSIGN_OR_RETURN(std::vector<Tensor<>> outputs, state_->NewOutputs());
  const std::vector<TensorMut<>> windows(outputs.begin(), outputs.end());
  STRIDA_RETURN_IF_ERROR(state_->Run(inputs, windows, &after_kernel));
  return outputs;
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
