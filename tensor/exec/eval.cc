#include "strida/tensor/eval.h"

#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <optional>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/tensor/array/handle.h"
#include "strida/tensor/array/untyped.h"
#include "strida/tensor/backend/buffer.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/backend/schedule_cache.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/layout.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/small_vector.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/exec/assignment.h"
#include "strida/tensor/exec/overlaps.h"
#include "strida/tensor/exec/planning.h"
#include "strida/tensor/exec/schedule.h"
#include "strida/tensor/exec/trace.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/node.h"
#include "strida/tensor/passes/assumptions.h"
#include "strida/tensor/planner/launch.h"
#include "strida/tensor/tensor.h"

namespace strida {
namespace {

using internal::AddressRange;
using internal::CoreAccess;
using internal::Overlaps;
using internal::Schedule;
using internal::TensorCore;
using internal::Trace;

// The cached schedule for the trace, or null. One that assumed other numbers
// leads on to a longer signature, which has this trace's.
std::shared_ptr<const void> FindSchedule(Trace& trace) {
  while (true) {
    std::shared_ptr<const void> found =
        internal::SchedulesOf(*trace.device).Find(trace.words.bytes());
    if (found == nullptr) return found;
    const graph::Assumptions& assumptions =
        static_cast<const Schedule*>(found.get())->assumptions;
    if (assumptions.HoldFor(trace.scalars)) return found;
    for (const auto& entry : assumptions.entries()) {
      trace.words.push_back(static_cast<int64_t>(trace.scalars[entry.slot]));
    }
  }
}

// Runs the trace, which is used up, into `outputs`. It plans only if the
// signature is new. Without `overlaps` the outputs are new and row-major.
absl::Status Run(Trace& trace, absl::Span<const TensorCore* const> outputs,
                 const Overlaps* overlaps) {
  std::shared_ptr<const void> schedule = FindSchedule(trace);
  if (schedule == nullptr) {
    std::vector<Dims> strides;
    for (const TensorCore* output : outputs) {
      strides.push_back(output->layout.strides);
    }
    internal::Slots slots = internal::SlotsFor(trace, strides);
    if (overlaps != nullptr) overlaps->Apply(slots);
    STRIDA_ASSIGN_OR_RETURN(internal::Planned planned,
                            internal::PlanTrace(trace, slots));
    schedule = std::make_shared<Schedule>(std::move(planned.schedule));
    internal::SchedulesOf(*trace.device).Insert(trace.words.bytes(), schedule);
  }
  for (const TensorCore* output : outputs) {
    trace.inputs.push_back(internal::BindingOf(*output));
  }
  return static_cast<const Schedule*>(schedule.get())
      ->Run(*trace.device, trace.inputs, trace.scalars);
}

// As AllocateCore, in place.
absl::Status AllocateFor(const Expr& expr, const Device& device,
                         TensorCore& output) {
  const graph::Node& node = graph::Node::Of(expr);
  STRIDA_RETURN_IF_ERROR(node.shape.Validate(SizeOf(node.dtype)));
  output.dtype = node.dtype;
  // Assigning would move both of its lists again, on every Eval's path.
  output.layout.~Layout();
  new (&output.layout) Layout(Layout::Contiguous(node.shape));
  STRIDA_ASSIGN_OR_RETURN(
      output.buffer,
      device.Allocate(node.shape.num_elements() * SizeOf(node.dtype)));
  return absl::OkStatus();
}

// Writes each of `values`, which are as ValueFor gives them, to its output.
absl::Status Write(absl::Span<const Expr> values,
                   absl::Span<const TensorCore* const> outputs) {
  Trace trace;
  STRIDA_RETURN_IF_ERROR(trace.Build(values, {}));
  internal::SmallVector<AddressRange, 12> ranges;
  for (const Trace::Item& item : trace.items) {
    const graph::Node& node = *item.node;
    if (node.kind != graph::Kind::kTensor) continue;
    ranges.push_back(AddressRange::Of(*node.buffer, node.dtype, node.layout()));
  }
  const size_t length = trace.words.size();
  for (const TensorCore* output : outputs) {
    ranges.push_back(AddressRange::Of(*output));
    for (const int64_t stride : output->layout.strides) {
      trace.words.push_back(stride);
    }
    output->buffer->NoteWrite();
  }
  Overlaps overlaps;
  const absl::Span<const AddressRange> all = ranges;
  overlaps.Find(all.first(trace.inputs.size()), all.last(outputs.size()));
  overlaps.Describe(trace.words);
  trace.words[length - 1] = static_cast<int64_t>(trace.words.size() - length);
  return Run(trace, outputs, &overlaps);
}

}  // namespace

absl::Status internal::EvalCore(const Expr& expr, std::optional<DType> dtype,
                                int rank, TensorCore& output) {
  Trace trace;
  STRIDA_RETURN_IF_ERROR(trace.Build({&expr, 1}, {}));
  if (dtype || rank != kDynamicRank) {
    STRIDA_RETURN_IF_ERROR(MatchType(expr.dtype(), expr.shape(), dtype, rank));
  }
  STRIDA_RETURN_IF_ERROR(AllocateFor(expr, *trace.device, output));
  return Run(trace, {&output}, nullptr);
}

absl::StatusOr<std::vector<Tensor<>>> EvalAll(absl::Span<const Expr> exprs) {
  std::vector<Tensor<>> tensors;
  if (exprs.empty()) return tensors;
  Trace trace;
  STRIDA_RETURN_IF_ERROR(trace.Build(exprs, {}));
  tensors.resize(exprs.size());
  absl::InlinedVector<const TensorCore*, 8> outputs;
  for (size_t i = 0; i < exprs.size(); ++i) {
    TensorCore& output = CoreAccess::Mutable(tensors[i]);
    STRIDA_RETURN_IF_ERROR(AllocateFor(exprs[i], *trace.device, output));
    outputs.push_back(&output);
  }
  STRIDA_RETURN_IF_ERROR(Run(trace, outputs, nullptr));
  return tensors;
}

absl::Status Assign(const TensorMut<>& out, const Expr& expr) {
  const Expr value = internal::ValueFor(out, expr);
  STRIDA_RETURN_IF_ERROR(value.status());
  return Write({&value, 1}, {&CoreAccess::Get(out)});
}

absl::Status Assign(absl::Span<const Assignment> assignments) {
  if (assignments.empty()) return absl::OkStatus();
  std::vector<Expr> values;
  std::vector<const TensorCore*> outputs;
  for (const auto& [out, value] : assignments) {
    values.push_back(internal::ValueFor(out, value));
    outputs.push_back(&CoreAccess::Get(out));
  }
  return Write(values, outputs);
}

}  // namespace strida
