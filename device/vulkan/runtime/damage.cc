#include "strida/device/vulkan/runtime/damage.h"

#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "strida/device/vulkan/kernels/footprint.h"
#include "strida/device/vulkan/runtime/byte_set.h"

namespace strida::vulkan::internal {
namespace {

constexpr size_t kMaxCauses = 256;
// So the marks of a buffer never take more memory than it does.
constexpr size_t kMaxMarks = 8;

}  // namespace

void AddCauses(Causes& causes, const Causes& more) {
  const bool was_empty = causes.empty();
  for (const std::shared_ptr<Failure>& failure : more) {
    if (causes.size() == kMaxCauses) return;
    // One that has been heard is needed only for its message.
    if (failure->is_heard && !causes.empty()) continue;
    if (was_empty || !absl::c_linear_search(causes, failure)) {
      causes.push_back(failure);
    }
  }
}

void Damage::Collect(const Footprint& footprint, Causes& causes) const {
  for (const Mark& mark : marks_) {
    if (mark.bytes.Intersects(footprint)) AddCauses(causes, mark.causes);
  }
}

void Damage::Add(const Footprint& footprint, const Causes& causes) {
  auto mark = absl::c_find_if(
      marks_, [&](const Mark& other) { return other.causes == causes; });
  if (mark == marks_.end() && marks_.size() < kMaxMarks) {
    mark = marks_.insert(mark, {ByteSet(buffer_size_), causes});
  } else if (mark == marks_.end()) {
    // The same bytes fail as ever, but some with the message of a neighbour.
    Causes both = causes;
    AddCauses(both, (--mark)->causes);
    mark->causes = std::move(both);
  }
  mark->bytes.Add(footprint);
}

void Damage::Remove(const Footprint& footprint) {
  for (Mark& mark : marks_) mark.bytes.Remove(footprint);
  std::erase_if(marks_, [](const Mark& mark) { return mark.bytes.empty(); });
}

}  // namespace strida::vulkan::internal
