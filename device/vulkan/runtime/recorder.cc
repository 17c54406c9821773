#include "strida/device/vulkan/runtime/recorder.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/container/inlined_vector.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/device/vulkan/kernels/recipe.h"
#include "strida/device/vulkan/runtime/allocator.h"
#include "strida/device/vulkan/runtime/api.h"
#include "strida/device/vulkan/runtime/context.h"
#include "strida/device/vulkan/runtime/encoder.h"
#include "strida/device/vulkan/runtime/hazards.h"
#include "strida/device/vulkan/runtime/launcher.h"
#include "strida/device/vulkan/runtime/prepared.h"
#include "strida/device/vulkan/runtime/stream.h"
#include "strida/device/vulkan/runtime/vulkan_buffer.h"
#include "strida/tensor/backend/backend.h"
#include "strida/tensor/backend/buffer.h"
#include "strida/tensor/core/status_macros.h"
#include "vulkan/vulkan_core.h"

namespace strida::vulkan::internal {
namespace {

using backend::Binding;
using backend::Sequence;
using Slot = Recorded::Slot;

// Calls `visit` with each list of the caller's slots that share memory, if one
// of them is written. Some devices write narrow elements a word at a time.
void ForEachCluster(absl::Span<const Slot> slots,
                    absl::Span<const Binding> bindings,
                    absl::FunctionRef<void(absl::Span<const int32_t>)> visit) {
  struct Range {
    uint64_t begin, end;
    int32_t slot;
  };
  std::vector<Range> ranges;
  ranges.reserve(bindings.size());
  for (int32_t i = 0; i < std::ssize(bindings); ++i) {
    if (!slots[i].is_used()) continue;
    const uint64_t address = BlockOf(bindings[i]).address + bindings[i].offset;
    ranges.push_back(
        {(address + slots[i].begin) / 4, (address + slots[i].end + 3) / 4, i});
  }
  absl::c_sort(
      ranges, [](const Range& a, const Range& b) { return a.begin < b.begin; });
  absl::InlinedVector<int32_t, 8> cluster;
  for (auto range = ranges.begin(); range != ranges.end(); cluster.clear()) {
    bool is_written = false;
    for (uint64_t end = range->end; range != ranges.end() && range->begin < end;
         ++range) {
      end = std::max(end, range->end);
      is_written |= slots[range->slot].is_written;
      cluster.push_back(range->slot);
    }
    if (is_written && cluster.size() > 1) visit(cluster);
  }
}

class Recorder {
 public:
  Recorder(const Sequence& sequence, absl::Span<const Binding> bindings,
           Launcher& launcher)
      : sequence_(sequence),
        bindings_(bindings),
        launcher_(launcher),
        context_(launcher.stream().context()),
        first_scratch_(sequence.first_temporary +
                       static_cast<int32_t>(sequence.temporary_sizes.size())),
        recording_(std::make_shared<Recording>(context_, launcher.pool())) {}

  absl::StatusOr<Recorded> Run() && {
    STRIDA_RETURN_IF_ERROR(ChooseRunnables());
    DescribeSlots();
    STRIDA_RETURN_IF_ERROR(LayOutTable());
    STRIDA_RETURN_IF_ERROR(Encode());
    return Recorded{std::move(recording_), std::move(slots_), entries_offset_,
                    entry_count_};
  }

 private:
  // Bytes from a slot's binding.
  struct Place {
    int32_t slot;
    int64_t begin, end;
  };

  absl::Status ChooseRunnables() {
    // Temporaries are whole blocks of the pool, so any stands in for the rest.
    auto block = std::make_unique<Block>();
    block->size = INT64_MAX;
    struct StandIn final : VulkanBuffer {
      explicit StandIn(std::unique_ptr<Block> block)
          : VulkanBuffer(0, std::move(block)) {}
    } temporary(std::move(block));
    slots_.resize(sequence_.first_temporary);
    for (const int64_t size : sequence_.temporary_sizes)
      slots_.push_back({.size = size});
    for (const Sequence::Step& step : sequence_.steps) {
      std::vector<Binding> operands;
      for (const auto [slot, offset] : step.operands) {
        const bool is_bound = slot >= 0 && slot < sequence_.first_temporary;
        operands.push_back(is_bound ? Binding{bindings_[slot].buffer,
                                              bindings_[slot].offset + offset}
                                    : Binding{&temporary, offset});
      }
      STRIDA_ASSIGN_OR_RETURN(const Runnable* runnable,
                              Prepared::Of(*step.kernel).For(operands));
      runnables_.push_back(runnable);
      size_t slot = first_scratch_;
      for (const int64_t size : runnable->recipe.scratch_bytes) {
        if (slot == slots_.size()) slots_.emplace_back();
        slots_[slot].size = std::max(slots_[slot].size, size);
        ++slot;
      }
    }
    slots_.emplace_back();
    return absl::OkStatus();
  }

  // Its slot is negative for a position.
  Place PlaceOf(size_t step, const Pass::Reference& reference) const {
    const auto [kind, number] = reference.source;
    Sequence::Operand operand = {first_scratch_ + number, 0};
    if (kind == Source::Kind::kZeroed) {
      operand.slot = static_cast<int32_t>(slots_.size() - 1);
    } else if (kind != Source::Kind::kScratch) {
      operand = sequence_.steps[step].operands[number];
    }
    return {operand.slot, operand.offset + reference.begin,
            operand.offset + reference.end};
  }

  void DescribeSlots() {
    for (size_t step = 0; step < runnables_.size(); ++step) {
      for (const Pass& pass : runnables_[step]->recipe.passes) {
        if (pass.spills) spilled_words_ += std::ssize(pass.words);
        if (pass.report_word >= 0)
          recording_->reporters.push_back(
              {static_cast<int32_t>(step), pass.explain});
        for (const Pass::Reference& reference : pass.references)
          Note(PlaceOf(step, reference), reference);
      }
    }
    for (int32_t i = 0; i < std::ssize(slots_); ++i) {
      Slot& slot = slots_[i];
      absl::c_sort(slot.entries);
      slot.entries.erase(std::unique(slot.entries.begin(), slot.entries.end()),
                         slot.entries.end());
      slot.first_entry =
          std::exchange(entry_count_, entry_count_ + std::ssize(slot.entries));
      slot.group = i;
      if (i < sequence_.first_temporary) {
        slot.residue = bindings_[i].offset % slot.alignment;
      } else {
        slot.size = std::max(slot.size, slot.end);
      }
    }
    is_shared_.resize(slots_.size());
    ForEachCluster(slots_, bindings_, [&](absl::Span<const int32_t> cluster) {
      for (const int32_t slot : cluster) {
        slots_[slot].group = cluster[0];
        is_shared_[slot] = true;
      }
    });
  }

  void Note(const Place& place, const Pass::Reference& reference) {
    if (place.slot < 0) return;
    Slot& slot = slots_[place.slot];
    const bool writes = reference.access == Access::kWrite;
    slot.begin =
        slot.is_used() ? std::min(slot.begin, place.begin) : place.begin;
    slot.end = slot.is_used() ? std::max(slot.end, place.end) : place.end;
    slot.is_written |= writes;
    // Conflicts are found by whole words.
    slot.alignment = std::max<int64_t>(
        {slot.alignment, reference.quad_bytes, writes ? 4 : 1});
    slot.entries.push_back(place.begin);
  }

  absl::Status LayOutTable() {
    entries_offset_ = recording_->report_bytes();
    if (entries_offset_ > Stream::kArenaBytes) {
      return absl::ResourceExhaustedError("too many kernels report");
    }
    spilled_offset_ = entries_offset_ + entry_count_ * 8;
    STRIDA_ASSIGN_OR_RETURN(
        recording_->table,
        launcher_.Acquire(MemoryKind::kTensor,
                          spilled_offset_ + spilled_words_ * 4));
    return absl::OkStatus();
  }

  absl::Status EndSegment() {
    if (!encoder_) return absl::OkStatus();
    encoder_->Barrier();
    return Check(context_.vk.EndCommandBuffer(encoder_->commands()),
                 "record work");
  }

  absl::Status StartSegment() {
    STRIDA_RETURN_IF_ERROR(EndSegment());
    STRIDA_ASSIGN_OR_RETURN(VkCommandBuffer commands,
                            recording_->commands.Begin(
                                VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT));
    encoder_.emplace(context_.vk, commands, launcher_.stream().layout(),
                     /*is_replayed=*/true);
    encoder_->Barrier();
    recording_->segments.push_back({commands});
    return absl::OkStatus();
  }

  absl::Status Encode() {
    STRIDA_RETURN_IF_ERROR(StartSegment());
    if (const int64_t bytes = recording_->report_bytes(); bytes > 0) {
      context_.vk.CmdFillBuffer(encoder_->commands(), recording_->table->buffer,
                                0, bytes, 0);
      encoder_->Barrier();
    }
    for (size_t step = 0; step < runnables_.size(); ++step) {
      const Runnable& runnable = *runnables_[step];
      for (size_t i = 0; i < runnable.pipelines.size(); ++i) {
        STRIDA_RETURN_IF_ERROR(EncodePass(step, runnable.recipe.passes[i],
                                          *runnable.pipelines[i]));
      }
    }
    STRIDA_RETURN_IF_ERROR(EndSegment());
    if (spilled_.empty()) return absl::OkStatus();
    return launcher_.stream().Upload(std::as_bytes(std::span(spilled_)),
                                     *recording_->table, spilled_offset_);
  }

  // No address is known yet, so each group of slots gets a made-up range.
  Touch TouchOf(const Place& place, Access access) {
    constexpr int64_t kSpan = int64_t{1} << 40;
    const Slot& slot = slots_[place.slot];
    const int64_t origin = slot.group * kSpan + kSpan / 2 + slot.residue;
    const bool writes = access == Access::kWrite;
    if (is_shared_[place.slot])
      return {&nowhere_, slot.group * kSpan, slot.group * kSpan + 4, writes};
    return {&nowhere_, origin + place.begin, origin + place.end, writes};
  }

  absl::Status EncodePass(size_t step, const Pass& pass, VkPipeline pipeline) {
    const uint64_t table = recording_->table->address;
    std::vector<Touch> touches;
    Words words = FillWords(
        pass, sequence_.steps[step].scalars,
        [&](const Pass::Reference& reference) -> uint64_t {
          const Place place = PlaceOf(step, reference);
          if (place.slot < 0) return place.begin;
          touches.push_back(TouchOf(place, reference.access));
          const Slot& slot = slots_[place.slot];
          const int64_t entry = absl::c_lower_bound(slot.entries, place.begin) -
                                slot.entries.begin();
          return table + entries_offset_ + (slot.first_entry + entry) * 8;
        });
    if (pass.report_word >= 0) {
      SetAddress(absl::MakeSpan(words), pass.report_word, table);
      words[pass.report_word + 2] = ++reports_;
    }
    if (pass.spills) {
      const uint64_t address = table + spilled_offset_ + spilled_.size() * 4;
      spilled_.insert(spilled_.end(), words.begin(), words.end());
      words.resize(2);
      SetAddress(absl::MakeSpan(words), 0, address);
    }
    if (hazards_.Add(touches)) {
      encoder_->Barrier();
      ++recording_->segments.back().barriers;
    }
    const int64_t most_groups = GroupsPerDispatch(pass, context_.capabilities);
    for (int64_t first = 0; first < pass.groups; first += most_groups) {
      const int64_t groups = std::min(most_groups, pass.groups - first);
      const double work = pass.work * static_cast<double>(groups) /
                          static_cast<double>(pass.groups);
      if (const Recording::Segment& last = recording_->segments.back();
          last.dispatches > 0 &&
          last.work + work > context_.capabilities.work_budget) {
        STRIDA_RETURN_IF_ERROR(StartSegment());
      }
      encoder_->Dispatch(pipeline, words, first, groups);
      Recording::Segment& segment = recording_->segments.back();
      segment.work += work;
      segment.last_kernel = pass.name;
      ++segment.dispatches;
    }
    return absl::OkStatus();
  }

  const Sequence& sequence_;
  const absl::Span<const Binding> bindings_;
  Launcher& launcher_;
  const Context& context_;
  const int32_t first_scratch_;
  std::shared_ptr<Recording> recording_;
  std::vector<const Runnable*> runnables_;  // Of each step.
  std::vector<Slot> slots_;
  std::vector<bool> is_shared_;  // Whether a slot's group has others.

  int64_t entries_offset_ = 0, entry_count_ = 0;
  int64_t spilled_offset_ = 0, spilled_words_ = 0;
  std::vector<uint32_t> spilled_;
  uint32_t reports_ = 0;

  std::optional<Encoder> encoder_;
  Hazards hazards_;
  Block nowhere_;
};

}  // namespace

bool Recorded::Suits(absl::Span<const Binding> bindings, bool has_moved) const {
  for (size_t i = 0; i < bindings.size(); ++i) {
    const Slot& slot = slots[i];
    if (slot.is_used() &&
        ((bindings[i].offset & (slot.alignment - 1)) != slot.residue ||
         bindings[i].offset + slot.end > BlockOf(bindings[i]).size)) {
      return false;
    }
  }
  if (!has_moved) return true;
  bool is_foreseen = true;
  ForEachCluster(slots, bindings, [&](absl::Span<const int32_t> cluster) {
    for (const int32_t slot : cluster)
      is_foreseen &= slots[slot].group == slots[cluster[0]].group;
  });
  return is_foreseen;
}

absl::StatusOr<Recorded> Record(const Sequence& sequence,
                                absl::Span<const Binding> bindings,
                                Launcher& launcher) {
  return Recorder(sequence, bindings, launcher).Run();
}

}  // namespace strida::vulkan::internal
