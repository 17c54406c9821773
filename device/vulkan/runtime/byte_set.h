#ifndef STRIDA_DEVICE_VULKAN_RUNTIME_BYTE_SET_H_
#define STRIDA_DEVICE_VULKAN_RUNTIME_BYTE_SET_H_

#include <cstdint>
#include <vector>

#include "strida/device/vulkan/kernels/footprint.h"

namespace strida::vulkan::internal {

// Some of the bytes of a buffer, at first none. It takes a bit for each byte,
// unless it has only ever been changed as a whole. Footprints are counted from
// the buffer's start, and lie within it.
class ByteSet {
 public:
  explicit ByteSet(int64_t buffer_size) : size_(buffer_size) {}

  bool empty() const { return count_ == 0; }
  bool Intersects(const Footprint& footprint) const;

  void Add(const Footprint& footprint) { Assign(footprint, true); }
  void Remove(const Footprint& footprint) { Assign(footprint, false); }

 private:
  void Assign(const Footprint& footprint, bool value);

  int64_t size_;
  int64_t count_ = 0;
  std::vector<uint64_t> bits_;  // May be empty if `count_` is 0 or `size_`.
};

}  // namespace strida::vulkan::internal

#endif  // STRIDA_DEVICE_VULKAN_RUNTIME_BYTE_SET_H_
