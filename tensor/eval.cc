#include "strida/tensor/eval.h"

#include <cstddef>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/tensor/backend/buffer.h"
#include "strida/tensor/backend/schedule_cache.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/layout.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"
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

using internal::CoreAccess;
using internal::Invalid;
using internal::Schedule;
using internal::TensorCore;
using internal::Trace;
using internal::TypeString;

// Runs the trace, which is used up, into `outputs`. It plans only if the
// signature is new.
absl::Status Run(Trace& trace, absl::Span<const TensorCore> outputs) {
  auto& cache = internal::SchedulesOf(*trace.device);
  std::shared_ptr<const Schedule> schedule = cache.Find(trace.signature());
  if (schedule == nullptr) {
    STRIDA_ASSIGN_OR_RETURN(
        Schedule planned,
        internal::PlanSchedule(trace, /*tensors_are_constant=*/false));
    schedule = std::make_shared<Schedule>(std::move(planned));
    cache.Insert(trace.signature(), schedule);
  }
  auto& slots = trace.inputs;
  for (const TensorCore& output : outputs) {
    slots.push_back(internal::BindingOf(output));
  }
  internal::Temporaries temporaries;
  if (!schedule->temporary_sizes.empty()) {
    STRIDA_RETURN_IF_ERROR(
        schedule->AllocateTemporaries(*trace.device, temporaries));
    for (const auto& buffer : temporaries) slots.push_back({buffer.get(), 0});
  }
  return schedule->Launch(*trace.device->backend(), slots, trace.scalars);
}

// As AllocateCore, in place.
absl::Status AllocateFor(const Expr& expr, const Device& device,
                         TensorCore& output) {
  const graph::Node& node = graph::Node::Of(expr);
  STRIDA_RETURN_IF_ERROR(node.shape.Validate(SizeOf(node.dtype)));
  output.dtype = node.dtype;
  output.layout = Layout::Contiguous(node.shape);
  STRIDA_ASSIGN_OR_RETURN(
      output.buffer,
      device.Allocate(node.shape.num_elements() * SizeOf(node.dtype)));
  return absl::OkStatus();
}

absl::Status CheckAssignable(const Expr& expr, DType to) {
  const DType from = expr.dtype();
  if (const auto number = graph::AsScalar(expr);
      number && !number->FitsIn(to)) {
    return Invalid("Assign: ", *number, " does not fit in ", to);
  }
  const bool is_number_to_integer =
      graph::AsScalar(expr) && IsInteger(from) && IsInteger(to);
  if (from == to || is_number_to_integer ||
      (KindOf(from) <= KindOf(to) && !IsStorageOnly(to))) {
    return absl::OkStatus();
  }
  return Invalid("Assign: cannot write ", from, " into ", to,
                 " without a cast: use AsType");
}

}  // namespace

absl::Status internal::EvalCore(const Expr& expr, std::optional<DType> dtype,
                                int rank, TensorCore& output) {
  Trace trace;
  STRIDA_RETURN_IF_ERROR(trace.Build({&expr, 1}, {}, nullptr));
  if (dtype || rank != kDynamicRank) {
    STRIDA_RETURN_IF_ERROR(MatchType(expr.dtype(), expr.shape(), dtype, rank));
  }
  STRIDA_RETURN_IF_ERROR(AllocateFor(expr, *trace.device, output));
  return Run(trace, {&output, 1});
}

absl::StatusOr<std::vector<Tensor<>>> EvalAll(absl::Span<const Expr> exprs) {
  std::vector<Tensor<>> tensors;
  if (exprs.empty()) return tensors;
  Trace trace;
  STRIDA_RETURN_IF_ERROR(trace.Build(exprs, {}, nullptr));
  std::vector<TensorCore> outputs(exprs.size());
  for (size_t i = 0; i < exprs.size(); ++i) {
    STRIDA_RETURN_IF_ERROR(AllocateFor(exprs[i], *trace.device, outputs[i]));
  }
  STRIDA_RETURN_IF_ERROR(Run(trace, outputs));
  tensors.reserve(outputs.size());
  for (TensorCore& output : outputs) {
    tensors.push_back(CoreAccess::Make<Tensor<>>(std::move(output)));
  }
  return tensors;
}

absl::Status Assign(const TensorMut<>& out, const Expr& expr) {
  STRIDA_RETURN_IF_ERROR(expr.status());
  if (!out.has_value()) return internal::NoValueError();
  if (out.layout().MayOverlapItself()) {
    return Invalid("Assign: the output, ", TypeString(out.dtype(), out.shape()),
                   ", overlaps itself");
  }
  STRIDA_RETURN_IF_ERROR(CheckAssignable(expr, out.dtype()));
  const Expr value =
      graph::Fill(graph::Convert(expr, out.dtype()), out.shape(), out.device());
  if (!value.ok()) return internal::Annotate("Assign", value.status());
  const TensorCore& destination = CoreAccess::Get(out);
  Trace trace;
  STRIDA_RETURN_IF_ERROR(trace.Build({&value, 1}, {}, &destination));
  return Run(trace, {&destination, 1});
}

}  // namespace strida
