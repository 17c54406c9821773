#include "strida/tensor/planner/schedule.h"

#include <cstdint>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "strida/tensor/backend/backend.h"
#include "strida/tensor/backend/buffer.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/planner/small_vector.h"

namespace strida::internal {

absl::Status Schedule::AllocateTemporaries(const Device& device,
                                           Temporaries& temporaries) const {
  for (const int64_t size : temporary_sizes) {
    STRIDA_ASSIGN_OR_RETURN(temporaries.emplace_back(), device.Allocate(size));
  }
  return absl::OkStatus();
}

absl::Status Schedule::Launch(backend::Backend& backend,
                              absl::Span<const backend::Binding> slots,
                              absl::Span<const uint64_t> scalars,
                              const AfterStep* after_step) const {
  for (const Step& step : steps) {
    SmallVector<backend::Binding, 32> bindings;
    SmallVector<uint64_t, 32> values;
    backend::Binding* binding = bindings.Extend(step.operands.size());
    for (const auto [slot, offset] : step.operands) {
      *binding++ = slot == kNoSlot
                       ? backend::Binding{nullptr, offset}
                       : backend::Binding{slots[slot].buffer,
                                          slots[slot].offset + offset};
    }
    for (const int32_t scalar : step.scalars) values.push_back(scalars[scalar]);
    STRIDA_RETURN_IF_ERROR(backend.Launch(*step.kernel, bindings, values));
    if (after_step != nullptr) {
      STRIDA_RETURN_IF_ERROR(
          (*after_step)(static_cast<int>(&step - steps.data())));
    }
  }
  return absl::OkStatus();
}

}  // namespace strida::internal
