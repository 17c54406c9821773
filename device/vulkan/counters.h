#ifndef STRIDA_DEVICE_VULKAN_COUNTERS_H_
#define STRIDA_DEVICE_VULKAN_COUNTERS_H_

#include <cstdint>
#include <string>

#include "absl/time/time.h"

namespace strida::vulkan {

// What a device has done since it was opened.
struct Counters {
  int64_t dispatches = 0;
  int64_t submits = 0;
  int64_t barriers = 0;         // Between commands whose memory conflicts.
  int64_t shader_compiles = 0;  // From GLSL, for want of a cached one.
  int64_t pipelines = 0;
  int64_t replays = 0;        // Runs of a plan that recorded no dispatch anew.
  int64_t kernels_tuned = 0;  // By timing, for want of a cached choice.
  // Fast paths and variants that gave wrong values, or were slower than plain.
  int64_t paths_dropped = 0;
  int64_t buffers_created = 0;  // By the driver, for want of a freed one.
  int64_t bytes_uploaded = 0;
  int64_t bytes_downloaded = 0;
  int64_t bytes_staged = 0;  // Of those two, by way of a staging buffer.

  // The memory now held by tensors and staging, and kept for reuse.
  int64_t bytes_in_use = 0;
  int64_t bytes_cached = 0;
};

// A line of a device's description, for people to read.
struct Property {
  std::string name;
  std::string value;
};

// The time that the device spent in one of its shaders.
struct KernelTime {
  std::string name;  // Such as "reduce".
  int64_t dispatches = 0;
  absl::Duration time;
};

}  // namespace strida::vulkan

#endif  // STRIDA_DEVICE_VULKAN_COUNTERS_H_
