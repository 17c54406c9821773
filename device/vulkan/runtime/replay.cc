#include "strida/device/vulkan/runtime/replay.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/device/vulkan/kernels/footprint.h"
#include "strida/device/vulkan/runtime/allocator.h"
#include "strida/device/vulkan/runtime/error_tracker.h"
#include "strida/device/vulkan/runtime/launcher.h"
#include "strida/device/vulkan/runtime/prepared.h"
#include "strida/device/vulkan/runtime/recorder.h"
#include "strida/device/vulkan/runtime/stream.h"
#include "strida/device/vulkan/runtime/vulkan_buffer.h"
#include "strida/tensor/backend/backend.h"
#include "strida/tensor/backend/buffer.h"
#include "strida/tensor/core/status_macros.h"

namespace strida::vulkan::internal {
namespace {

using backend::Binding;
using backend::Sequence;
using Script = ErrorTracker::Script;

Script ScriptOf(const Sequence& sequence) {
  Script script = {.first_temporary = sequence.first_temporary,
                   .temporary_sizes = sequence.temporary_sizes};
  std::vector<Script::Use> uses(sequence.first_temporary);
  for (const Sequence::Step& step : sequence.steps) {
    const std::vector<Footprint>& footprints =
        Prepared::Of(*step.kernel).recipe().footprints;
    std::vector<Script::Operand>& operands = script.steps.emplace_back();
    for (size_t i = 0; i < footprints.size(); ++i) {
      if (footprints[i].run_bytes == 0) continue;
      const auto [slot, offset] = step.operands[i];
      operands.push_back({slot, footprints[i]});
      operands.back().footprint.begin += offset;
      if (slot >= sequence.first_temporary) continue;
      uses[slot].slot = slot;
      (footprints[i].use == Footprint::Use::kRead ? uses[slot].reads
                                                  : uses[slot].writes) = true;
    }
  }
  for (const Script::Use& use : uses) {
    if (use.reads || use.writes) script.uses.push_back(use);
  }
  return script;
}

class VulkanReplay final : public backend::Replay {
 public:
  VulkanReplay(const Sequence& sequence, Launcher& launcher,
               ErrorTracker& errors)
      : sequence_(sequence),
        script_(std::make_shared<Script>(ScriptOf(sequence))),
        launcher_(launcher),
        errors_(errors) {}

  absl::StatusOr<bool> Launch(absl::Span<const Binding> slots) override {
    Stream& stream = launcher_.stream();
    // Launching the steps gives the first one's error, and times the second's.
    if (stream.context().is_inherited() || stream.is_profiling()) return false;
    // The table may not change between being written and being used.
    const std::lock_guard lock(mutex_);
    if (!HasRecordingFor(slots)) return false;

    Loan temporaries(launcher_);
    blocks_.clear();
    first_changed_ = recorded_->entry_count;
    end_changed_ = 0;
    absl::Status status = Locate(slots, temporaries);
    if (status.ok() && first_changed_ < end_changed_) {
      status =
          stream.Upload(std::as_bytes(std::span(entries_).subspan(
                            first_changed_, end_changed_ - first_changed_)),
                        *recorded_->recording->table,
                        recorded_->entries_offset + first_changed_ * 8);
    }
    if (!status.ok()) {
      Forget();
      return status;
    }
    std::shared_ptr<Outcome> outcome;
    if (!recorded_->recording->reporters.empty())
      outcome = std::make_shared<Outcome>();
    STRIDA_RETURN_IF_ERROR(
        stream.Replay(recorded_->recording, blocks_, outcome));
    if (outcome || ErrorTracker::Concerns(slots)) {
      STRIDA_RETURN_IF_ERROR(
          errors_.Record(slots, script_, std::move(outcome)));
    }
    return true;
  }

 private:
  static uint64_t AddressOf(const Binding& binding) {
    return BlockOf(binding).address + binding.offset;
  }

  // Recording costs more than launching the steps, so each time it takes twice
  // as many unsuitable runs in a row.
  bool HasRecordingFor(absl::Span<const Binding> slots) {
    if (recorded_) {
      bool has_moved = false;
      for (const Script::Use& use : script_->uses)
        has_moved |= addresses_[use.slot] != AddressOf(slots[use.slot]);
      if (recorded_->Suits(slots, has_moved)) {
        misses_ = 0;
        return true;
      }
    }
    if (++misses_ < patience_) return false;
    misses_ = 0;
    patience_ *= 2;
    absl::StatusOr<Recorded> recorded = Record(sequence_, slots, launcher_);
    if (!recorded.ok()) return false;
    recorded_ = *std::move(recorded);
    entries_.resize(recorded_->entry_count);
    Forget();
    return true;
  }

  // Makes the next run write the whole table.
  void Forget() { addresses_.assign(recorded_->slots.size(), 0); }

  // Finds each slot's block, and updates the entries of those that have moved.
  absl::Status Locate(absl::Span<const Binding> bindings, Loan& temporaries) {
    for (size_t i = 0; i < recorded_->slots.size(); ++i) {
      const Recorded::Slot& slot = recorded_->slots[i];
      if (!slot.is_used()) continue;
      Block* block = nullptr;
      if (i < bindings.size()) {
        block = &BlockOf(bindings[i]);
      } else if (i + 1 < recorded_->slots.size()) {
        STRIDA_ASSIGN_OR_RETURN(
            block, temporaries.Add(MemoryKind::kTensor, slot.size));
      } else {
        STRIDA_ASSIGN_OR_RETURN(block, launcher_.Zeros());
      }
      blocks_.push_back(block);
      const uint64_t address =
          i < bindings.size() ? AddressOf(bindings[i]) : block->address;
      if (std::exchange(addresses_[i], address) == address) continue;
      first_changed_ = std::min(first_changed_, slot.first_entry);
      end_changed_ = slot.first_entry;
      for (const int64_t offset : slot.entries)
        entries_[end_changed_++] = address + offset;
    }
    return absl::OkStatus();
  }

  const Sequence sequence_;
  const std::shared_ptr<const Script> script_;
  Launcher& launcher_;
  ErrorTracker& errors_;

  std::mutex mutex_;
  std::optional<Recorded> recorded_;
  int64_t misses_ = 0, patience_ = 1;
  std::vector<uint64_t> addresses_;  // Of each slot, as the table has them.
  std::vector<uint64_t> entries_;    // A copy of the table's.
  // Of the run under way.
  std::vector<Block*> blocks_;
  int64_t first_changed_ = 0, end_changed_ = 0;
};

}  // namespace

std::unique_ptr<backend::Replay> MakeReplay(const Sequence& sequence,
                                            Launcher& launcher,
                                            ErrorTracker& errors) {
  return std::make_unique<VulkanReplay>(sequence, launcher, errors);
}

}  // namespace strida::vulkan::internal
