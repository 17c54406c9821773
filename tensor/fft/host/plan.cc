#include "strida/tensor/fft/host/plan.h"

#include <complex>
#include <cstddef>
#include <cstdint>
#include <list>
#include <memory>
#include <mutex>
#include <tuple>
#include <utility>

#include "absl/base/no_destructor.h"
#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "strida/tensor/core/os/fork.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/fft/host/panel.h"
#include "strida/tensor/fft/host/tables.h"
#include "strida/tensor/fft/lengths.h"

namespace strida::fft::internal {
namespace {

// Forgets the plans that were used longest ago. Thread-safe.
class Cache {
 public:
  // The size of a number, and what tells recipes apart.
  using Key = std::tuple<size_t, int64_t, bool, int64_t, int64_t, int64_t>;

  std::shared_ptr<const void> Find(const Key& key) {
    const os::ForkSafeLock lock(mutex_);
    const auto found = places_.find(key);
    if (found == places_.end()) return nullptr;
    entries_.splice(entries_.begin(), entries_, found->second);
    return found->second->plan;
  }

  void Add(const Key& key, std::shared_ptr<const void> plan, int64_t bytes) {
    const os::ForkSafeLock lock(mutex_);
    if (places_.contains(key)) return;
    while (bytes_ > kMaxBytes) {
      bytes_ -= entries_.back().bytes;
      places_.erase(entries_.back().key);
      entries_.pop_back();
    }
    entries_.push_front({key, std::move(plan), bytes + kEntryBytes});
    places_[key] = entries_.begin();
    bytes_ += entries_.front().bytes;
  }

 private:
  static constexpr int64_t kMaxBytes = int64_t{128} << 20;
  static constexpr int64_t kEntryBytes = 2048;  // Beside its tables.

  struct Entry {
    Key key;
    std::shared_ptr<const void> plan;
    int64_t bytes;
  };

  std::mutex mutex_;
  std::list<Entry> entries_;  // The latest first.
  absl::flat_hash_map<Key, std::list<Entry>::iterator> places_;
  int64_t bytes_ = 0;
};

Cache& SharedCache() {
  const os::ForkDelay delay;  // No child may find it half constructed.
  static absl::NoDestructor<Cache> cache;
  return *cache;
}

template <typename T>
absl::Status PrepareUntangling(const Recipe& recipe, Plan<T>& plan) {
  const int64_t pairs = recipe.length / 2;
  const auto factor = [&](int64_t i) {
    return Root(recipe.length + 2 * (i + 1), 4 * recipe.length);
  };
  Tables& tables = plan.tables;
  if (recipe.split.rows == 0) {
    STRIDA_ASSIGN_OR_RETURN(auto* common, tables.New<std::complex<T>>(pairs));
    for (int64_t i = 0; i < pairs; ++i) common[i] = std::complex<T>(factor(i));
    plan.untangling.common = common;
  } else {
    STRIDA_ASSIGN_OR_RETURN(
        auto* by_lane, tables.New<Element<T>>(CeilDivide(pairs, kLanes<T>)));
    for (int64_t i = 0; i < pairs; ++i) {
      SetLane(by_lane[i / kLanes<T>], i % kLanes<T>, factor(i));
    }
    plan.untangling.by_lane = by_lane;
  }
  return absl::OkStatus();
}

}  // namespace

template <typename T>
absl::StatusOr<std::shared_ptr<const Plan<T>>> Plan<T>::For(
    const Recipe& recipe) {
  const auto& [length, is_paired, split, targets] = recipe;
  const Cache::Key key = {sizeof(T),  length,        is_paired,
                          split.rows, split.columns, targets};
  Cache& cache = SharedCache();
  if (std::shared_ptr<const void> found = cache.Find(key)) {
    return std::static_pointer_cast<const Plan>(std::move(found));
  }
  auto plan = std::make_shared<Plan>();
  STRIDA_RETURN_IF_ERROR(
      split.rows == 0
          ? plan->in_lanes.Prepare(length, targets, plan->tables)
          : plan->split.Prepare(length, split, targets, plan->tables));
  if (is_paired) STRIDA_RETURN_IF_ERROR(PrepareUntangling(recipe, *plan));
  cache.Add(key, plan, plan->tables.bytes());
  return plan;
}

template struct Plan<float>;
template struct Plan<double>;

}  // namespace strida::fft::internal
