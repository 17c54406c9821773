#ifndef STRIDA_DEVICE_VULKAN_KERNELS_CAPABILITIES_H_
#define STRIDA_DEVICE_VULKAN_KERNELS_CAPABILITIES_H_

#include <cstdint>

namespace strida::vulkan::internal {

// The float controls that a device has for one width.
struct FloatModes {
  bool keeps_specials = false;  // NaN, infinities and -0.
  bool keeps_subnormals = false;
  bool rounds_to_even = false;
};

// What kernels may use of a device, and how they are tuned for it. The defaults
// are what Vulkan guarantees, tuned for a phone.
struct Capabilities {
  // The same without the fast paths, for when a driver rejects one.
  Capabilities Plain() const {
    Capabilities plain = *this;
    plain.quads = plain.subgroups = plain.has_fast_shared_memory = false;
    plain.unrolls = plain.has_many_registers = plain.converts_f16 = false;
    plain.fragment_size = 0;
    return plain;
  }

  bool float64 = false;
  bool storage8 = false;
  bool storage16 = false;
  bool subgroups = false;     // Whether shuffles are there, and work.
  bool converts_f16 = false;  // Whether the hardware's conversions are exact.
  FloatModes f32_modes, f64_modes;
  // The side of a cooperative f16 matrix or 0, and the subgroups' size with it.
  int fragment_size = 0;
  int fragment_subgroup_size = 0;

  int group_size = 128;  // 128 or 256.
  int shared_bytes = 16 << 10;
  int push_bytes = 128;
  int64_t max_groups = 65535;  // In one dispatch.
  // An array that spans more is addressed with 64-bit arithmetic.
  int64_t near_bytes = 128 << 20;

  bool quads = true;  // Whether to move four elements at once.
  // Whether to unroll long loops, which on a CPU takes seconds to compile.
  bool unrolls = true;
  bool has_many_registers = true;  // For dozens of values in each thread.
  // Whether shared memory and its barriers cost less than scattered accesses.
  bool has_fast_shared_memory = true;
  int64_t busy_threads = 1 << 13;  // How many threads fill the device.
  // The fewest elements that a thread takes before others are called to help.
  int64_t min_run = 4;
  // The most work in one submission: see Pass::work.
  double work_budget = 2e9;
};

}  // namespace strida::vulkan::internal

#endif  // STRIDA_DEVICE_VULKAN_KERNELS_CAPABILITIES_H_
