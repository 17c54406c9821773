#include "strida/device/vulkan/runtime/error_tracker.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/status.h"
#include "absl/types/span.h"
#include "strida/device/vulkan/kernels/footprint.h"
#include "strida/device/vulkan/runtime/damage.h"
#include "strida/device/vulkan/runtime/stream.h"
#include "strida/device/vulkan/runtime/vulkan_buffer.h"
#include "strida/tensor/backend/buffer.h"
#include "strida/tensor/core/status_macros.h"

namespace strida::vulkan::internal {
namespace {

using enum Footprint::Use;

// More than the stream ever has in flight. Only writes to mapped memory, which
// queue nothing, can make the log so long.
constexpr size_t kMaxEntries = 4096;

}  // namespace

absl::Status ErrorTracker::Record(absl::Span<const backend::Binding> operands,
                                  absl::Span<const Footprint> footprints,
                                  std::shared_ptr<const IndexCheck> check) {
  std::unique_lock lock(mutex_);
  Settle();
  if (check) last_ticket_ = std::max(last_ticket_, check->ticket);
  bool may_fail = check != nullptr;
  Entry entry = {std::move(check)};
  // Every kernel binds what it reads before what it writes.
  for (size_t i = 0; i < operands.size(); ++i) {
    if (footprints[i].run_bytes == 0) continue;
    const VulkanBuffer& buffer = VulkanBuffer::Of(*operands[i].buffer);
    const bool reads = footprints[i].use == kRead;
    if (IsStillSuspect(buffer)) {
      may_fail |= reads;
    } else if (may_fail && !reads) {
      buffer.damage_ = std::make_shared<Damage>(buffer.size());
      buffer.is_suspect_ = true;
    } else {
      continue;
    }
    entry.operands.push_back({buffer.damage_, footprints[i]});
    entry.operands.back().footprint.begin += operands[i].offset;
  }
  if (entry.check || !entry.operands.empty()) log_.push_back(std::move(entry));
  if (log_.size() < kMaxEntries) return absl::OkStatus();
  const uint64_t ticket = last_ticket_;
  lock.unlock();
  return stream_.Wait(ticket);
}

absl::Status ErrorTracker::Verify(const backend::Buffer& buffer, int64_t offset,
                                  int64_t size) {
  const VulkanBuffer& own = VulkanBuffer::Of(buffer);
  if (!own.is_suspect_) return absl::OkStatus();
  std::unique_lock lock(mutex_);
  Settle();
  if (own.damage_.use_count() > 1) {
    const uint64_t ticket = last_ticket_;
    lock.unlock();
    STRIDA_RETURN_IF_ERROR(stream_.Wait(ticket));
    lock.lock();
    Settle();
  }
  if (!IsStillSuspect(own)) return absl::OkStatus();
  Causes causes;
  own.damage_->Collect({.begin = offset, .run_bytes = size}, causes);
  for (const auto& failure : causes) failure->is_heard = true;
  return causes.empty() ? absl::OkStatus() : causes.front()->status;
}

absl::Status ErrorTracker::TakeUnheard() {
  const std::lock_guard lock(mutex_);
  Settle();
  for (const auto& failure : std::exchange(unheard_, {})) {
    if (!failure->is_heard) return failure->status;
  }
  return absl::OkStatus();
}

bool ErrorTracker::IsStillSuspect(const VulkanBuffer& buffer) {
  if (buffer.damage_.use_count() == 1 && buffer.damage_->empty()) {
    buffer.damage_ = nullptr;
    buffer.is_suspect_ = false;
  }
  return buffer.damage_ != nullptr;
}

void ErrorTracker::Settle() {
  for (; !log_.empty(); log_.pop_front()) {
    const Entry& entry = log_.front();
    if (entry.check && entry.check->ticket > stream_.completed()) return;
    Apply(entry);
  }
}

void ErrorTracker::Apply(const Entry& entry) {
  Causes causes;
  for (const auto& [damage, footprint] : entry.operands) {
    if (footprint.use == kRead) damage->Collect(footprint, causes);
  }
  if (entry.check && !entry.check->status.ok()) {
    auto failure = std::make_shared<Failure>(Failure{entry.check->status});
    AddCauses(causes, {failure});
    AddUnheard(std::move(failure));
  }
  for (const auto& [damage, footprint] : entry.operands) {
    if (footprint.use == kOverwrite) damage->Remove(footprint);
    if (footprint.use != kRead && !causes.empty()) {
      damage->Add(footprint, causes);
    }
  }
}

void ErrorTracker::AddUnheard(std::shared_ptr<Failure> failure) {
  if (unheard_.size() >= prune_at_) {
    // One whose results are all gone will never be heard, so none after it can
    // be the first.
    std::erase_if(unheard_, [](const auto& old) { return old->is_heard; });
    const auto dropped = absl::c_find_if(
        unheard_, [](const auto& old) { return old.use_count() == 1; });
    if (dropped != unheard_.end()) unheard_.erase(dropped + 1, unheard_.end());
    prune_at_ = 2 * unheard_.size() + 16;
  }
  unheard_.push_back(std::move(failure));
}

}  // namespace strida::vulkan::internal
