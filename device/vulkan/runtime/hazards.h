#ifndef STRIDA_DEVICE_VULKAN_RUNTIME_HAZARDS_H_
#define STRIDA_DEVICE_VULKAN_RUNTIME_HAZARDS_H_

#include <cstdint>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/types/span.h"
#include "strida/device/vulkan/runtime/allocator.h"

namespace strida::vulkan::internal {

// The bytes of a block that a command reads or writes.
struct Touch {
  Block* block;
  int64_t begin, end;
  bool writes;
};

// Remembers what the commands since the last barrier touch. It goes by device
// address, which covers views and reused memory alike.
class Hazards {
 public:
  // Notes a command, and returns whether a barrier must come before it.
  bool Add(absl::Span<const Touch> touches) {
    const bool conflicts = absl::c_any_of(touches, [&](const Touch& touch) {
      return Overlaps(written_, touch) ||
             (touch.writes && Overlaps(read_, touch));
    });
    if (conflicts) Clear();
    for (const Touch& touch : touches) {
      (touch.writes ? written_ : read_).push_back(RangeOf(touch));
    }
    return conflicts;
  }

  void Clear() {
    read_.clear();
    written_.clear();
  }

 private:
  struct Range {
    uint64_t begin, end;
  };

  // In whole words, which is how some devices reach narrow elements.
  static Range RangeOf(const Touch& touch) {
    constexpr uint64_t kMask = ~uint64_t{3};
    return {(touch.block->address + touch.begin) & kMask,
            (touch.block->address + touch.end + 3) & kMask};
  }

  static bool Overlaps(const std::vector<Range>& ranges, const Touch& touch) {
    const Range range = RangeOf(touch);
    return absl::c_any_of(ranges, [&](const Range& other) {
      return other.begin < range.end && range.begin < other.end;
    });
  }

  std::vector<Range> read_;
  std::vector<Range> written_;
};

}  // namespace strida::vulkan::internal

#endif  // STRIDA_DEVICE_VULKAN_RUNTIME_HAZARDS_H_
