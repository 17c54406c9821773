#include "strida/tensor/planner/launch_list.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <map>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/layout.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/planner/launch.h"
#include "strida/tensor/planner/launch_order.h"

namespace strida::internal {
namespace {

struct Site {
  int32_t allocation;
  int64_t offset;  // In bytes.
};

// Gives each buffer an allocation, largest first. A backward pass holds
// hundreds, which share a few so that they fit in a device's pool.
std::vector<Site> Pack(const std::vector<int64_t>& sizes,
                       std::vector<int64_t>& allocations) {
  constexpr int64_t kMaxAllocations = 32, kAlignment = 256;
  std::vector<int32_t> by_size(sizes.size());
  absl::c_iota(by_size, 0);
  absl::c_stable_sort(
      by_size, [&](int32_t a, int32_t b) { return sizes[a] > sizes[b]; });
  int64_t full = 0;
  if (std::ssize(sizes) > kMaxAllocations) {
    for (const int64_t size : sizes) {
      full += std::min(size / (kMaxAllocations - 1) + kAlignment,
                       INT64_MAX / 4 - full);
    }
  }
  std::vector<Site> sites(sizes.size());
  for (const int32_t id : by_size) {
    if (allocations.empty() || allocations.back() >= full)
      allocations.push_back(0);
    const int64_t offset =
        (allocations.back() + kAlignment - 1) / kAlignment * kAlignment;
    sites[id] = {static_cast<int32_t>(allocations.size() - 1), offset};
    allocations.back() = offset + sizes[id];
  }
  return sites;
}

}  // namespace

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

std::vector<Task> LaunchList::ListTasks() const {
  struct History {
    int32_t writer = -1;
    Task::List readers;  // Since then.
  };
  std::vector<History> histories(slots_.staged.size() +
                                 temporary_sizes_.size());
  const auto is_staged = [&](const Place& to) {
    return to.slot < first_temporary_ && slots_.staged[to.slot - first_output_];
  };
  int32_t first_open = 0;
  std::vector<Task> tasks(launches_.size());
  for (int32_t step = 0; step < std::ssize(tasks); ++step) {
    Task& task = tasks[step];
    const auto touch = [&](const Place& place, bool writes) {
      if (place.slot < first_output_) return;
      History& history = histories[place.slot - first_output_];
      if (history.writer >= 0) task.prerequisites.push_back(history.writer);
      if (writes) {
        absl::c_copy(history.readers, std::back_inserter(task.prerequisites));
        history = {step, {}};
      } else {
        history.readers.push_back(step);
      }
      const int32_t id = place.slot - first_temporary_;
      if (id >= 0 && !absl::c_linear_search(task.temporaries, id)) {
        task.temporaries.push_back(id);
      }
    };
    for (const Place& place : launches_[step].reads) touch(place, false);
    task.num_read = task.temporaries.size();
    for (const Place& place : launches_[step].writes) touch(place, true);
    // A staged output may overlap anything, so from there on the order stays.
    if (absl::c_any_of(launches_[step].writes, is_staged) || first_open > 0) {
      for (; first_open < step; ++first_open) {
        task.prerequisites.push_back(first_open);
      }
    }
  }
  return tasks;
}

std::vector<int32_t> LaunchList::ProtectInputs(std::vector<Task>& tasks) const {
  std::vector<int32_t> first_writers(slots_.staged.size(), -1);
  for (auto step = static_cast<int32_t>(tasks.size()); step-- > 0;) {
    for (const Place& to : launches_[step].writes) {
      if (to.slot < first_temporary_) {
        first_writers[to.slot - first_output_] = step;
      }
    }
  }
  std::vector<int32_t> hazards;
  for (int32_t step = 0; step < std::ssize(tasks); ++step) {
    const Launch& launch = launches_[step];
    for (size_t i = 0; i < launch.reads.size(); ++i) {
      const Slots::Input* input = OverlappingInput(launch.reads[i]);
      if (input == nullptr || first_writers[input->overlapped] < 0) continue;
      if (const int32_t writer = first_writers[input->overlapped];
          writer != step) {
        tasks[writer].prerequisites.push_back(step);
      } else if (i < launch.first_elementwise_read ||
                 launch.writes.size() > 1 ||
                 !AreSame(launch.reads[i], launch.writes[0])) {
        hazards.push_back(input->overlapped);
      }
    }
  }
  return hazards;
}

std::vector<int32_t> LaunchList::Arrange() {
  std::vector<Task> tasks = ListTasks();
  std::vector<int32_t> hazards = ProtectInputs(tasks);
  for (int32_t step = 0; step < std::ssize(tasks); ++step) {
    Task::List& list = tasks[step].prerequisites;
    absl::c_sort(list);
    list.erase(std::unique(list.begin(), list.end()), list.end());
    list.erase(std::remove(list.begin(), list.end(), step), list.end());
  }
  std::vector<int32_t> forced;
  std::vector<int32_t> order = EarliestOrder(tasks, forced);
  for (const int32_t step : forced) {
    for (const Place& to : launches_[step].writes) {
      if (to.slot < first_temporary_)
        hazards.push_back(to.slot - first_output_);
    }
  }
  if (!hazards.empty()) return hazards;
  std::vector<Launch> arranged;
  arranged.reserve(launches_.size());
  for (const int32_t step :
       LeanOrder(tasks, temporary_sizes_, std::move(order))) {
    arranged.push_back(std::move(launches_[step]));
  }
  launches_ = std::move(arranged);
  return {};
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
      // The smallest that is large enough, or else the largest, grown. A small
      // value that lives long must not keep a large buffer from the others.
      auto best = idle.lower_bound(temporary_sizes_[id]);
      if (best == idle.end() || (last_use[id] > step + 2 &&
                                 best->first / 16 >= temporary_sizes_[id])) {
        if (best == idle.begin()) {
          buffers[id] = static_cast<int32_t>(sizes.size());
          sizes.push_back(temporary_sizes_[id]);
          return;
        }
        --best;
      }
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
  Launches result{.launches = std::move(launches_)};
  const std::vector<Site> sites = Pack(sizes, result.temporary_sizes);
  for (Launch& launch : result.launches) {
    for (auto* places : {&launch.reads, &launch.writes}) {
      for (Place& place : *places) {
        if (place.slot < first_temporary_) continue;
        const Site& site = sites[buffers[place.slot - first_temporary_]];
        place.slot = first_temporary_ + site.allocation;
        place.layout.offset += site.offset / SizeOf(place.dtype);
      }
    }
  }
  return result;
}

}  // namespace strida::internal
