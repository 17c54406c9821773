#include "strida/tensor/planner/launch_list.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/layout.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/planner/launch.h"

namespace strida::internal {

Place LaunchList::NewTemporary(DType dtype, const Shape& shape) {
  temporary_sizes_.push_back(shape.num_elements() * SizeOf(dtype));
  return {first_temporary_ + static_cast<int32_t>(temporary_sizes_.size()) - 1,
          dtype, Layout::Contiguous(shape)};
}

const Slots::Input* LaunchList::OverlappingInput(const Place& place) const {
  if (place.slot < 0 || place.slot >= first_output_) return nullptr;
  const Slots::Input& input = slots_.inputs[place.slot];
  return input.overlapped >= 0 ? &input : nullptr;
}

bool LaunchList::AreSame(const Place& read, const Place& written) const {
  const Slots::Input* input = OverlappingInput(read);
  const bool same_origin = read.slot == written.slot ||
                           (input != nullptr && input->same_origin &&
                            written.slot == OutputSlot(input->overlapped));
  if (!same_origin || SizeOf(read.dtype) != SizeOf(written.dtype) ||
      read.layout.shape != written.layout.shape ||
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

void LaunchList::Add(Launch launch) {
  for (size_t i = 0; i < launch.reads.size(); ++i) {
    const Slots::Input* input = OverlappingInput(launch.reads[i]);
    if (input == nullptr) continue;
    const bool writes_it = absl::c_any_of(launch.writes, [&](const Place& to) {
      return to.slot == OutputSlot(input->overlapped);
    });
    const bool is_in_place = i >= launch.first_elementwise_read &&
                             launch.writes.size() == 1 &&
                             AreSame(launch.reads[i], launch.writes[0]);
    if (is_written_[input->overlapped] || (writes_it && !is_in_place)) {
      hazards_.push_back(input->overlapped);
    }
  }
  for (const Place& place : launch.writes) {
    if (place.slot < first_temporary_) {
      is_written_[place.slot - first_output_] = true;
    }
  }
  launches_.push_back(std::move(launch));
}

std::vector<int32_t> LaunchList::ShareTemporaries(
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
  return buffers;
}

Launches LaunchList::Finish() && {
  std::vector<int64_t> sizes;
  const std::vector<int32_t> buffers = ShareTemporaries(sizes);
  std::vector<int32_t> by_size(sizes.size());
  absl::c_iota(by_size, 0);
  absl::c_stable_sort(
      by_size, [&](int32_t a, int32_t b) { return sizes[a] > sizes[b]; });
  Launches result{.launches = std::move(launches_)};
  std::vector<int32_t> slots(sizes.size());
  for (size_t i = 0; i < sizes.size(); ++i) {
    slots[by_size[i]] = first_temporary_ + static_cast<int32_t>(i);
    result.temporary_sizes.push_back(sizes[by_size[i]]);
  }
  for (Launch& launch : result.launches) {
    for (auto* places : {&launch.reads, &launch.writes}) {
      for (Place& place : *places) {
        if (place.slot < first_temporary_) continue;
        place.slot = slots[buffers[place.slot - first_temporary_]];
      }
    }
  }
  return result;
}

}  // namespace strida::internal
