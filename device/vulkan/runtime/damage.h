#ifndef STRIDA_DEVICE_VULKAN_RUNTIME_DAMAGE_H_
#define STRIDA_DEVICE_VULKAN_RUNTIME_DAMAGE_H_

#include <cstdint>
#include <memory>
#include <vector>

#include "absl/status/status.h"
#include "strida/device/vulkan/kernels/footprint.h"
#include "strida/device/vulkan/runtime/byte_set.h"

namespace strida::vulkan::internal {

// The error of one launch.
struct Failure {
  absl::Status status;
  bool is_heard = false;  // Whether a reader has been given it.
};

// The failures that a result depends on. The first is the one to report.
using Causes = std::vector<std::shared_ptr<Failure>>;

// Appends those of `more` that are new, up to a limit that keeps a long chain
// of failing work small. One left out is not heard with the others.
void AddCauses(Causes& causes, const Causes& more);

// Which bytes of a buffer hold the results of failed work, and why. Footprints
// are counted from the buffer's start.
class Damage {
 public:
  explicit Damage(int64_t buffer_size) : buffer_size_(buffer_size) {}

  bool empty() const { return marks_.empty(); }
  // Adds the causes of the damage within `footprint`.
  void Collect(const Footprint& footprint, Causes& causes) const;

  void Add(const Footprint& footprint, const Causes& causes);
  void Remove(const Footprint& footprint);

 private:
  struct Mark {
    ByteSet bytes;
    Causes causes;
  };

  int64_t buffer_size_;
  std::vector<Mark> marks_;
};

}  // namespace strida::vulkan::internal

#endif  // STRIDA_DEVICE_VULKAN_RUNTIME_DAMAGE_H_
