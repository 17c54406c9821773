#ifndef STRIDA_DEVICE_VULKAN_KERNELS_CAPABILITIES_H_
#define STRIDA_DEVICE_VULKAN_KERNELS_CAPABILITIES_H_

#include <bitset>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "strida/tensor/core/dtype.h"

namespace strida::vulkan::internal {

// The float controls that a device has for one width.
struct FloatModes {
  bool keeps_specials = false;  // NaN, infinities and -0.
  bool keeps_subnormals = false;
  bool rounds_to_even = false;
};

// Shaders that rest on more of a driver than the plain ones do, or that suit
// only some devices.
enum class FastPath : uint8_t {
  kF16Matrices,        // Products and convolutions on matrix units.
  kBF16Matrices,       // The same.
  kByteMatrices,       // The same.
  kQuantizedMatrices,  // The same, with codes decoded into the tiles.
  kRoundedMatrices,    // Rounded rows by a quantized matrix, on byte units.
  kIntegerDots,        // Products and convolutions of bytes.
  kRoundedDots,        // Rounded rows by a quantized matrix.
  kF16Attention,       // On matrix units.
  kBF16Attention,      // The same.
  kFewQueries,         // Attention that is bound by reading keys and values.
  kFloatVectors,       // A few rows by an f32, f16 or bf16 matrix.
  kQuantizedVectors,   // A few rows by a quantized one.
  kCount,
};
using FastPaths = std::bitset<static_cast<size_t>(FastPath::kCount)>;

// Cooperative matrices that multiply [m, k] by [k, n]. Bytes are summed in i32,
// and floats in f32.
struct MatrixUnit {
  DType a, b;
  int m, n, k;
};

// What kernels may use of a device, and how they are tuned for it. The defaults
// are what Vulkan guarantees, tuned for a phone.
struct Capabilities {
  // The same without the fast paths, for when a driver rejects one.
  Capabilities Plain() const {
    Capabilities plain = *this;
    plain.quads = plain.subgroups = plain.has_fast_shared_memory = false;
    plain.unrolls = plain.has_many_registers = plain.converts_f16 = false;
    plain.dropped.set();
    return plain;
  }

  // The first of the matrix units that take those dtypes, or null.
  const MatrixUnit* UnitFor(DType a, DType b) const {
    for (const MatrixUnit& unit : matrix_units) {
      if (unit.a == a && unit.b == b) return &unit;
    }
    return nullptr;
  }

  bool float64 = false;
  bool storage8 = false;
  bool storage16 = false;
  bool subgroups = false;     // Whether shuffles are there, and work.
  bool converts_f16 = false;  // Whether the hardware's conversions are exact.
  FloatModes f32_modes, f64_modes;
  // None without shaderFloat16. They may be tied to f64's, so a shader that has
  // f64 sets none.
  FloatModes f16_modes = {};
  std::vector<MatrixUnit> matrix_units = {};
  int matrix_subgroup_size = 0;  // With which they are used.
  bool integer_dots = false;     // Of four packed bytes.
  FastPaths dropped = {};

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
