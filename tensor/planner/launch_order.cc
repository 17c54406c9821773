#include "strida/tensor/planner/launch_order.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <iterator>
#include <queue>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/types/span.h"

namespace strida::internal {
namespace {

// An order as it grows, and the memory that it holds.
class Simulation {
 public:
  Simulation(absl::Span<const Task> tasks, absl::Span<const int64_t> sizes)
      : tasks_(tasks),
        sizes_(sizes),
        users_(sizes.size()),
        uses_done_(sizes.size()),
        has_run_(tasks.size()) {
    for (int32_t task = 0; task < std::ssize(tasks); ++task) {
      for (const int32_t id : tasks[task].temporaries) {
        users_[id].push_back(task);
      }
    }
  }

  int64_t PeakOf(absl::Span<const int32_t> order) {
    int64_t peak = 0;
    for (const int32_t task : order) peak = std::max(peak, Run(task));
    UndoTo(0);
    return peak;
  }

  // `order`, but a temporary's last readers follow its first if that pays.
  std::vector<int32_t> Hoisted(absl::Span<const int32_t> order) {
    size_t examined = 0;
    for (const int32_t next : order) {
      if (!has_run_[next]) Run(next);
      for (; examined < order_.size(); ++examined) {
        const Task& task = tasks_[order_[examined]];
        for (size_t i = 0; i < task.num_read; ++i) {
          TryRelease(task.temporaries[i]);
        }
      }
    }
    std::vector<int32_t> hoisted = order_;
    UndoTo(0);
    return hoisted;
  }

 private:
  // Limits on the search, which keep it linear and to side branches.
  static constexpr size_t kMaxHoisted = 24;
  static constexpr int kMaxDetour = 4;

  size_t UsesLeft(int32_t id) const {
    return users_[id].size() - uses_done_[id];
  }

  // Gives the bytes that are held while the task runs.
  int64_t Run(int32_t task) {
    int64_t freed = 0;
    for (const int32_t id : tasks_[task].temporaries) {
      if (uses_done_[id]++ == 0) held_ += sizes_[id];
      if (UsesLeft(id) == 0) freed += sizes_[id];
    }
    has_run_[task] = true;
    order_.push_back(task);
    return std::exchange(held_, held_ - freed);
  }

  void UndoTo(size_t count) {
    for (; order_.size() > count; order_.pop_back()) {
      has_run_[order_.back()] = false;
      for (const int32_t id : tasks_[order_.back()].temporaries) {
        if (UsesLeft(id) == 0) held_ += sizes_[id];
        if (--uses_done_[id] == 0) held_ -= sizes_[id];
      }
    }
  }

  // Runs the task, after at most `detour` others.
  bool Pull(int32_t task, int& detour) {
    if (has_run_[task]) return true;
    for (const int32_t first : tasks_[task].prerequisites) {
      if (has_run_[first]) continue;
      --detour;
      if (detour < 0 || !Pull(first, detour)) return false;
    }
    Run(task);
    return true;
  }

  // Runs the remaining users of a temporary, and then those of what they make,
  // as far as that leaves less memory held.
  void TryRelease(int32_t temporary) {
    const size_t start = order_.size();
    size_t best = start;
    int64_t least = held_;
    Task::List pending = {temporary};
    for (size_t i = 0; i < pending.size(); ++i) {
      const size_t before = order_.size(), left = UsesLeft(pending[i]);
      if (left == 0 || before - start + left > kMaxHoisted) continue;
      int detour = kMaxDetour;
      const auto pull = [&](int32_t task) { return Pull(task, detour); };
      if (!absl::c_all_of(users_[pending[i]], pull)) UndoTo(before);
      for (size_t step = before; step < order_.size(); ++step) {
        const Task& task = tasks_[order_[step]];
        pending.insert(pending.end(), task.temporaries.begin() + task.num_read,
                       task.temporaries.end());
      }
      if (held_ < least) {
        least = held_;
        best = order_.size();
      }
    }
    UndoTo(best);
  }

  const absl::Span<const Task> tasks_;
  const absl::Span<const int64_t> sizes_;
  std::vector<Task::List> users_;
  std::vector<size_t> uses_done_;
  std::vector<bool> has_run_;
  std::vector<int32_t> order_;
  int64_t held_ = 0;
};

// Depth first, and the longest chain of prerequisites before the others, whose
// results would otherwise be held for all of its length.
std::vector<int32_t> DeepestFirst(absl::Span<const Task> tasks,
                                  absl::Span<const int32_t> order) {
  std::vector<int32_t> depths(tasks.size());
  std::vector<bool> is_needed(tasks.size());
  for (const int32_t task : order) {
    for (const int32_t first : tasks[task].prerequisites) {
      depths[task] = std::max(depths[task], depths[first] + 1);
      is_needed[first] = true;
    }
  }
  enum class State : uint8_t { kNew, kWaiting, kListed };
  std::vector<State> states(tasks.size());
  std::vector<int32_t> result, stack;
  for (const int32_t last : order) {
    if (!is_needed[last]) stack.push_back(last);
    while (!stack.empty()) {
      const int32_t task = stack.back();
      if (states[task] == State::kNew) {
        states[task] = State::kWaiting;
        const Task::List& firsts = tasks[task].prerequisites;
        const auto added =
            stack.insert(stack.end(), firsts.begin(), firsts.end());
        std::sort(added, stack.end(), [&](int32_t a, int32_t b) {
          return std::pair(depths[a], b) < std::pair(depths[b], a);
        });
        continue;
      }
      if (states[task] == State::kWaiting) result.push_back(task);
      states[task] = State::kListed;
      stack.pop_back();
    }
  }
  return result;
}

}  // namespace

std::vector<int32_t> EarliestOrder(absl::Span<const Task> tasks,
                                   std::vector<int32_t>& forced) {
  std::vector<Task::List> followers(tasks.size());
  std::vector<int64_t> waits(tasks.size());  // Negative once it is listed.
  std::priority_queue<int32_t, std::vector<int32_t>, std::greater<>> ready;
  for (int32_t task = 0; task < std::ssize(tasks); ++task) {
    waits[task] = std::ssize(tasks[task].prerequisites);
    if (waits[task] == 0) ready.push(task);
    for (const int32_t first : tasks[task].prerequisites) {
      followers[first].push_back(task);
    }
  }
  std::vector<int32_t> order;
  for (int32_t lowest = 0; order.size() < tasks.size();) {
    if (ready.empty()) {
      while (waits[lowest] < 0) ++lowest;
      ready.push(forced.emplace_back(lowest));
    }
    const int32_t task = order.emplace_back(ready.top());
    ready.pop();
    waits[task] = -1;
    for (const int32_t follower : followers[task]) {
      if (--waits[follower] == 0) ready.push(follower);
    }
  }
  return order;
}

std::vector<int32_t> LeanOrder(absl::Span<const Task> tasks,
                               absl::Span<const int64_t> temporary_sizes,
                               std::vector<int32_t> order) {
  if (temporary_sizes.size() < 3) return order;
  Simulation simulation(tasks, temporary_sizes);
  std::vector<int32_t> lean = simulation.Hoisted(DeepestFirst(tasks, order));
  const int64_t peak = simulation.PeakOf(order);
  if (simulation.PeakOf(lean) < peak - peak / 8) return lean;
  return order;
}

}  // namespace strida::internal
