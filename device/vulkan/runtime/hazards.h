#ifndef STRIDA_DEVICE_VULKAN_RUNTIME_HAZARDS_H_
#define STRIDA_DEVICE_VULKAN_RUNTIME_HAZARDS_H_

#include <algorithm>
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
      Insert(touch.writes ? written_ : read_, touch);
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
    const auto next = absl::c_partition_point(
        ranges, [&](const Range& other) { return other.end <= range.begin; });
    return next != ranges.end() && next->begin < range.end;
  }

  static void Insert(std::vector<Range>& ranges, const Touch& touch) {
    Range range = RangeOf(touch);
    const auto first = absl::c_partition_point(
        ranges, [&](const Range& other) { return other.end < range.begin; });
    auto last = first;
    for (; last != ranges.end() && last->begin <= range.end; ++last) {
      range = {std::min(range.begin, last->begin),
               std::max(range.end, last->end)};
    }
    if (first == last) {
      ranges.insert(first, range);
    } else {
      *first = range;
      ranges.erase(first + 1, last);
    }
  }

  // Each is in order, with gaps between its ranges.
  std::vector<Range> read_;
  std::vector<Range> written_;
};

}  // namespace strida::vulkan::internal

#endif  // STRIDA_DEVICE_VULKAN_RUNTIME_HAZARDS_H_
