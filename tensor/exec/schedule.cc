#include "strida/tensor/exec/schedule.h"

#include <cstddef>
#include <cstdint>
#include <memory>

#include "absl/algorithm/container.h"
#include "absl/container/inlined_vector.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/tensor/backend/backend.h"
#include "strida/tensor/backend/buffer.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/small_vector.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/planner/launch.h"

namespace strida::internal {
namespace {

absl::Status LaunchStep(backend::Backend& backend, const Schedule::Step& step,
                        const Bindings& slots,
                        absl::Span<const uint64_t> scalars) {
  SmallVector<backend::Binding, 32> bindings;
  SmallVector<uint64_t, 32> values;
  backend::Binding* binding = bindings.Extend(step.operands.size());
  for (const auto [slot, offset] : step.operands) {
    *binding++ =
        slot == kNoSlot
            ? backend::Binding{nullptr, offset}
            : backend::Binding{slots[slot].buffer, slots[slot].offset + offset};
  }
  for (const auto [slot, bits] : step.scalars) {
    values.push_back(slot == kNoSlot ? bits : scalars[slot]);
  }
  return backend.Launch(*step.kernel, bindings, values);
}

}  // namespace

absl::StatusOr<Schedule> Schedule::Prepare(const Launches& planned,
                                           backend::Backend& backend) {
  Schedule schedule{.temporary_sizes = planned.temporary_sizes};
  absl::InlinedVector<const backend::Kernel*, 8> kernels;
  for (const Launch& launch : planned.launches)
    kernels.push_back(&launch.kernel);
  if (kernels.size() > 1) backend.Anticipate(kernels);
  schedule.steps.reserve(planned.launches.size());
  for (const Launch& launch : planned.launches) {
    Step& step = schedule.steps.emplace_back();
    STRIDA_ASSIGN_OR_RETURN(step.kernel, backend.Prepare(launch.kernel));
    step.operands.reserve(launch.reads.size() + launch.writes.size());
    for (const auto* places : {&launch.reads, &launch.writes}) {
      for (const Place& place : *places) {
        const int64_t unit = place.slot == kNoSlot ? 1 : SizeOf(place.dtype);
        step.operands.push_back({place.slot, place.layout.offset * unit});
      }
    }
    step.scalars = launch.scalars;
  }
  return schedule;
}

std::unique_ptr<backend::Replay> Schedule::NewReplay(
    backend::Backend& backend, size_t slots,
    absl::Span<const uint64_t> scalars) const {
  if (steps.empty() ||
      !absl::c_linear_search(backend.features(), backend::Feature::kReplay))
    return nullptr;
  backend::Sequence sequence = {.first_temporary = static_cast<int32_t>(slots),
                                .temporary_sizes = temporary_sizes};
  for (const Step& step : steps) {
    sequence.steps.push_back({step.kernel.get(), step.operands});
    for (const auto [slot, bits] : step.scalars) {
      sequence.steps.back().scalars.push_back(slot == kNoSlot ? bits
                                                              : scalars[slot]);
    }
  }
  return backend.NewReplay(sequence);
}

absl::Status Schedule::Run(const Device& device, Bindings& slots,
                           absl::Span<const uint64_t> scalars,
                           const AfterStep* after_step) const {
  backend::Backend& backend = *device.backend();
  absl::InlinedVector<std::shared_ptr<backend::Buffer>, 64> temporaries;
  for (const int64_t size : temporary_sizes) {
    STRIDA_ASSIGN_OR_RETURN(temporaries.emplace_back(),
                            backend.AllocateScratch(size));
    device.Adopt(*temporaries.back());
    slots.push_back({temporaries.back().get(), 0});
  }
  for (const Step& step : steps) {
    STRIDA_RETURN_IF_ERROR(LaunchStep(backend, step, slots, scalars));
    if (after_step != nullptr) {
      STRIDA_RETURN_IF_ERROR(
          (*after_step)(static_cast<int>(&step - steps.data())));
    }
  }
  return absl::OkStatus();
}

}  // namespace strida::internal
