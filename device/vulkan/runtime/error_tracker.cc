#include "strida/device/vulkan/runtime/error_tracker.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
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
                                  std::shared_ptr<const Outcome> outcome) {
  std::unique_lock lock(mutex_);
  Settle();
  bool may_fail = outcome != nullptr;
  Entry entry = {std::move(outcome)};
  // Every kernel binds what it reads before what it writes.
  for (size_t i = 0; i < operands.size(); ++i) {
    if (footprints[i].run_bytes == 0) continue;
    const VulkanBuffer& buffer = VulkanBuffer::Of(*operands[i].buffer);
    const bool reads = footprints[i].use == kRead;
    if (IsStillSuspect(buffer)) {
      may_fail |= reads;
    } else if (may_fail && !reads) {
      Suspect(buffer);
    } else {
      continue;
    }
    entry.operands.push_back({buffer.damage_, footprints[i]});
    entry.operands.back().footprint.begin += operands[i].offset;
  }
  return Log(std::move(entry), std::move(lock));
}

absl::Status ErrorTracker::Record(absl::Span<const backend::Binding> slots,
                                  const std::shared_ptr<const Script>& script,
                                  std::shared_ptr<const Outcome> outcome) {
  const auto buffer_of = [&](const Script::Use& use) -> const VulkanBuffer& {
    return VulkanBuffer::Of(*slots[use.slot].buffer);
  };
  std::unique_lock lock(mutex_);
  Settle();
  const bool may_fail =
      outcome != nullptr ||
      absl::c_any_of(script->uses, [&](const Script::Use& use) {
        return use.reads && IsStillSuspect(buffer_of(use));
      });
  for (const Script::Use& use : script->uses) {
    if (may_fail && use.writes) Suspect(buffer_of(use));
  }
  Entry entry = {.outcome = std::move(outcome), .script = script};
  for (const Script::Use& use : script->uses) {
    const VulkanBuffer& buffer = buffer_of(use);
    if (buffer.damage_ != nullptr)
      entry.slots.push_back({use.slot, buffer.damage_, slots[use.slot].offset});
  }
  return Log(std::move(entry), std::move(lock));
}

void ErrorTracker::Suspect(const VulkanBuffer& buffer) {
  if (buffer.damage_ != nullptr) return;
  buffer.damage_ = std::make_shared<Damage>(buffer.size());
  buffer.is_suspect_ = true;
}

absl::Status ErrorTracker::Log(Entry entry, std::unique_lock<std::mutex> lock) {
  if (entry.outcome)
    last_ticket_ = std::max(last_ticket_, entry.outcome->ticket);
  if (entry.outcome || !entry.operands.empty() || !entry.slots.empty())
    log_.push_back(std::move(entry));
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
    if (entry.outcome && entry.outcome->ticket > stream_.completed()) return;
    if (entry.script) {
      ApplyScript(entry);
    } else {
      ApplyStep(entry.operands, entry.outcome.get(), 0);
    }
  }
}

void ErrorTracker::ApplyScript(const Entry& entry) {
  const auto is_sound = [](const Slot& slot) { return slot.damage->empty(); };
  if ((!entry.outcome || entry.outcome->failures.empty()) &&
      absl::c_all_of(entry.slots, is_sound))
    return;
  const Script& script = *entry.script;
  std::vector<Slot> slots(script.first_temporary);
  for (const Slot& slot : entry.slots) slots[slot.number] = slot;
  for (const int64_t size : script.temporary_sizes)
    slots.push_back({.damage = std::make_shared<Damage>(size)});
  for (int32_t step = 0; step < std::ssize(script.steps); ++step) {
    std::vector<Operand> operands;
    for (const auto& [number, footprint] : script.steps[step]) {
      if (slots[number].damage == nullptr) continue;
      operands.push_back({slots[number].damage, footprint});
      operands.back().footprint.begin += slots[number].offset;
    }
    ApplyStep(operands, entry.outcome.get(), step);
  }
}

void ErrorTracker::ApplyStep(absl::Span<const Operand> operands,
                             const Outcome* outcome, int32_t step) {
  Causes causes;
  for (const auto& [damage, footprint] : operands) {
    if (footprint.use == kRead) damage->Collect(footprint, causes);
  }
  if (outcome != nullptr && outcome->failures.contains(step)) {
    auto failure =
        std::make_shared<Failure>(Failure{outcome->failures.at(step)});
    AddCauses(causes, {failure});
    AddUnheard(std::move(failure));
  }
  for (const auto& [damage, footprint] : operands) {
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
