#ifndef STRIDA_DEVICE_VULKAN_RUNTIME_RECORDER_H_
#define STRIDA_DEVICE_VULKAN_RUNTIME_RECORDER_H_

#include <cstdint>
#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/device/vulkan/runtime/launcher.h"
#include "strida/tensor/backend/backend.h"
#include "strida/tensor/backend/buffer.h"

namespace strida::vulkan::internal {

// A sequence as command buffers, and what they need of each run's memory. Its
// slots are the sequence's, then the recipes' scratch buffers, and last the
// zeroed block.
struct Recorded {
  struct Slot {
    bool is_used() const { return !entries.empty(); }

    int64_t size = 0;  // Of a temporary or a scratch buffer.
    // The bytes that are touched, from its binding.
    int64_t begin = 0, end = 0;
    bool is_written = false;
    // The binding's offset must be `residue` more than a multiple of this.
    int64_t alignment = 1, residue = 0;
    // Slots of one group may overlap, and barriers assume that they do.
    int32_t group = 0;
    // Its entries in the table follow each other, and hold these offsets from
    // its binding, as addresses.
    std::vector<int64_t> entries;
    int64_t first_entry = 0;
  };

  // Whether the commands are right for the caller's `bindings`. `has_moved` is
  // false if those lie where they did the last time that this was true.
  bool Suits(absl::Span<const backend::Binding> bindings, bool has_moved) const;

  std::shared_ptr<Recording> recording;
  std::vector<Slot> slots;
  int64_t entries_offset = 0;  // In the table.
  int64_t entry_count = 0;
};

// Records `sequence` for memory that is aligned, and overlaps, as `bindings`
// do.
absl::StatusOr<Recorded> Record(const backend::Sequence& sequence,
                                absl::Span<const backend::Binding> bindings,
                                Launcher& launcher);

}  // namespace strida::vulkan::internal

#endif  // STRIDA_DEVICE_VULKAN_RUNTIME_RECORDER_H_
