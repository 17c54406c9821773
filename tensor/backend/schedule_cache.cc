#include "strida/tensor/backend/schedule_cache.h"

#include <memory>
#include <string_view>
#include <utility>

#include "strida/tensor/core/os/fork.h"

namespace strida::internal {

std::shared_ptr<const void> ScheduleCache::Find(std::string_view signature) {
  const os::ForkSafeLock lock(mutex_);
  if (const auto it = current_.find(signature); it != current_.end()) {
    return it->second;
  }
  const auto entry = previous_.extract(signature);
  if (entry.empty()) return nullptr;
  InsertLocked(signature, entry.mapped());
  return entry.mapped();
}

void ScheduleCache::Insert(std::string_view signature,
                           std::shared_ptr<const void> schedule) {
  if (signature.size() > kGenerationBytes) return;
  const os::ForkSafeLock lock(mutex_);
  InsertLocked(signature, std::move(schedule));
}

void ScheduleCache::InsertLocked(std::string_view signature,
                                 std::shared_ptr<const void> schedule) {
  if (current_bytes_ + signature.size() > kGenerationBytes) {
    previous_ = std::exchange(current_, {});
    current_bytes_ = 0;
  }
  current_bytes_ += signature.size();
  current_[signature] = std::move(schedule);
}

}  // namespace strida::internal
