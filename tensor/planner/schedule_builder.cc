#include "strida/tensor/planner/schedule_builder.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "strida/tensor/backend/backend.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/layout.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/planner/schedule.h"
#include "strida/tensor/planner/trace.h"

namespace strida::internal {
namespace {

constexpr std::string_view kKernelNames[] = {
    "map",  "reduce",  "matmul",    "gather",      "scatter",  "scan",
    "sort", "softmax", "normalize", "convolution", "attention"};
static_assert(std::size(kKernelNames) == std::variant_size_v<backend::Kernel>);

// "matmul f32[2,3] f32[3,4] -> f32[2,4]".
std::string Describe(const Launch& launch) {
  std::string text(kKernelNames[launch.kernel.index()]);
  for (const auto* places : {&launch.reads, &launch.writes}) {
    if (places == &launch.writes) text += " ->";
    for (const Place& place : *places) {
      absl::StrAppend(&text, " ", place.dtype, place.layout.shape);
    }
  }
  return text;
}

}  // namespace

Place ScheduleBuilder::NewTemporary(DType dtype, const Shape& shape) {
  temporary_sizes_.push_back(shape.num_elements() * SizeOf(dtype));
  return {first_temporary_ + static_cast<int32_t>(temporary_sizes_.size()) - 1,
          dtype, Layout::Contiguous(shape)};
}

Overlap ScheduleBuilder::OverlapOf(const Place& place) const {
  const bool is_tracked =
      place.slot >= 0 && place.slot < std::ssize(trace_.overlaps);
  return is_tracked ? trace_.overlaps[place.slot] : Overlap::kNone;
}

bool ScheduleBuilder::AreSame(const Place& read, const Place& written) const {
  const bool same_origin =
      read.slot == written.slot || (OverlapOf(read) == Overlap::kSameOrigin &&
                                    written.slot == first_output_);
  if (!same_origin || read.layout.shape != written.layout.shape ||
      read.layout.offset != written.layout.offset) {
    return false;
  }
  for (int axis = 0; axis < read.layout.rank(); ++axis) {
    if (read.layout.shape[axis] > 1 &&
        read.layout.strides[axis] != written.layout.strides[axis]) {
      return false;
    }
  }
  return true;
}

void ScheduleBuilder::Add(Launch launch) {
  const bool writes_output = std::any_of(
      launch.writes.begin(), launch.writes.end(),
      [&](const Place& place) { return place.slot == first_output_; });
  for (size_t i = 0; i < launch.reads.size(); ++i) {
    if (OverlapOf(launch.reads[i]) == Overlap::kNone) continue;
    const bool is_in_place = i >= launch.first_elementwise_read &&
                             launch.writes.size() == 1 &&
                             AreSame(launch.reads[i], launch.writes[0]);
    has_hazard_ |= wrote_output_ || (writes_output && !is_in_place);
  }
  wrote_output_ |= writes_output;
  launch.nodes = nodes_;
  launches_.push_back(std::move(launch));
}

std::vector<int32_t> ScheduleBuilder::ShareTemporaries(
    std::vector<int64_t>& sizes) const {
  const auto for_each_temporary = [&](size_t step, auto visit) {
    for (const auto* places :
         {&launches_[step].reads, &launches_[step].writes}) {
      for (const Place& place : *places) {
        if (place.slot >= first_temporary_)
          visit(place.slot - first_temporary_);
      }
    }
  };
  std::vector<size_t> last_use(temporary_sizes_.size());
  for (size_t step = 0; step < launches_.size(); ++step) {
    for_each_temporary(step, [&](int32_t id) { last_use[id] = step; });
  }
  std::vector<int32_t> buffers(temporary_sizes_.size(), -1);
  std::multimap<int64_t, int32_t> idle;  // By size.
  for (size_t step = 0; step < launches_.size(); ++step) {
    for_each_temporary(step, [&](int32_t id) {
      if (buffers[id] >= 0) return;
      if (idle.empty()) {
        buffers[id] = static_cast<int32_t>(sizes.size());
        sizes.push_back(temporary_sizes_[id]);
        return;
      }
      // The smallest that is large enough, or else the largest, grown.
      auto best = idle.lower_bound(temporary_sizes_[id]);
      if (best == idle.end()) --best;
      buffers[id] = best->second;
      sizes[best->second] = std::max(best->first, temporary_sizes_[id]);
      idle.erase(best);
    });
    for_each_temporary(step, [&](int32_t id) {
      if (last_use[id] != step) return;
      last_use[id] = SIZE_MAX;
      idle.emplace(sizes[buffers[id]], buffers[id]);
    });
  }
  for (int32_t& buffer : buffers) buffer += first_temporary_;
  return buffers;
}

absl::StatusOr<Schedule> ScheduleBuilder::Finish() const {
  Schedule schedule;
  const std::vector<int32_t> slots = ShareTemporaries(schedule.temporary_sizes);
  for (const Launch& launch : launches_) {
    Schedule::Step& step = schedule.steps.emplace_back();
    STRIDA_ASSIGN_OR_RETURN(step.kernel,
                            trace_.device->backend()->Prepare(launch.kernel));
    for (const auto* places : {&launch.reads, &launch.writes}) {
      for (const Place& place : *places) {
        const int64_t unit = place.slot == kNoSlot ? 1 : SizeOf(place.dtype);
        step.operands.push_back({place.slot < first_temporary_
                                     ? place.slot
                                     : slots[place.slot - first_temporary_],
                                 place.layout.offset * unit});
      }
    }
    step.scalars = launch.scalars;
    step.nodes = launch.nodes;
    step.description = Describe(launch);
  }
  return schedule;
}

}  // namespace strida::internal
