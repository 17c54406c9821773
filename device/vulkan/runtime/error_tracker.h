#ifndef STRIDA_DEVICE_VULKAN_RUNTIME_ERROR_TRACKER_H_
#define STRIDA_DEVICE_VULKAN_RUNTIME_ERROR_TRACKER_H_

#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/status.h"
#include "absl/types/span.h"
#include "strida/device/vulkan/kernels/footprint.h"
#include "strida/device/vulkan/runtime/damage.h"
#include "strida/device/vulkan/runtime/stream.h"
#include "strida/device/vulkan/runtime/vulkan_buffer.h"
#include "strida/tensor/backend/buffer.h"

namespace strida::vulkan::internal {

// Carries the error of a launch to every result that depends on it.
//
// Whether a launch has failed is known only once it has run. So it is logged,
// as is all later work on the buffers that it may have damaged, and the log is
// settled in order as the outcomes arrive. Bytes are counted only after a real
// failure, and work on other buffers is not seen at all. Thread-safe.
class ErrorTracker {
 public:
  // What the steps of a backend::Sequence read and write.
  struct Script {
    struct Operand {
      int32_t slot;
      Footprint footprint;  // From the slot's binding.
    };
    struct Use {
      int32_t slot;
      bool reads, writes;
    };

    std::vector<std::vector<Operand>> steps;
    std::vector<Use> uses;  // Of the caller's slots.
    int32_t first_temporary;
    std::vector<int64_t> temporary_sizes;
  };

  explicit ErrorTracker(Stream& stream) : stream_(stream) {}

  // Whether work on `operands` must be recorded even if it checks no index.
  static bool Concerns(absl::Span<const backend::Binding> operands) {
    return absl::c_any_of(operands, [](const backend::Binding& operand) {
      return operand.buffer != nullptr &&
             VulkanBuffer::Of(*operand.buffer).is_suspect_;
    });
  }
  // Notes work that has just been queued. `outcome` may be null.
  absl::Status Record(absl::Span<const backend::Binding> operands,
                      absl::Span<const Footprint> footprints,
                      std::shared_ptr<const Outcome> outcome);
  // The same for a replay. Its steps are looked at only after a real failure.
  absl::Status Record(absl::Span<const backend::Binding> slots,
                      const std::shared_ptr<const Script>& script,
                      std::shared_ptr<const Outcome> outcome);

  // The error that these bytes hold, if any, which then counts as heard. Waits
  // only if that depends on unfinished work.
  absl::Status Verify(const backend::Buffer& buffer, int64_t offset,
                      int64_t size);
  // The first error of finished work that has not been heard, since the last
  // call.
  absl::Status TakeUnheard();

 private:
  struct Operand {
    std::shared_ptr<Damage> damage;
    Footprint footprint;  // From the buffer's start.
  };
  struct Slot {
    int32_t number;
    std::shared_ptr<Damage> damage;
    int64_t offset;
  };
  // A launch's operands or a replay's slots: those that may be damaged.
  struct Entry {
    std::shared_ptr<const Outcome> outcome;
    std::vector<Operand> operands = {};
    std::shared_ptr<const Script> script = nullptr;
    std::vector<Slot> slots = {};
  };

  // The rest need `mutex_`.
  // Whether the buffer is damaged or in the log. If not, it is forgotten.
  static bool IsStillSuspect(const VulkanBuffer& buffer);
  // Applies the log up to the first check that has not run.
  void Settle();
  static void Suspect(const VulkanBuffer& buffer);
  absl::Status Log(Entry entry, std::unique_lock<std::mutex> lock);
  void ApplyStep(absl::Span<const Operand> operands, const Outcome* outcome,
                 int32_t step);
  void ApplyScript(const Entry& entry);
  void AddUnheard(std::shared_ptr<Failure> failure);

  Stream& stream_;
  std::mutex mutex_;
  std::deque<Entry> log_;
  uint64_t last_ticket_ = 0;  // Of any check so far.
  Causes unheard_;            // And some that have been heard since.
  size_t prune_at_ = 0;
};

}  // namespace strida::vulkan::internal

#endif  // STRIDA_DEVICE_VULKAN_RUNTIME_ERROR_TRACKER_H_
