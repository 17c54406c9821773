#ifndef STRIDA_DEVICE_VULKAN_KERNELS_FOOTPRINT_H_
#define STRIDA_DEVICE_VULKAN_KERNELS_FOOTPRINT_H_

#include <cstdint>
#include <vector>

#include "absl/functional/function_ref.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/shape.h"

namespace strida::vulkan::internal {

// Exactly the bytes of an operand, counted from its binding: a run, repeated
// along each of some axes.
struct Footprint {
  enum class Use : uint8_t {
    kRead,
    kOverwrite,
    kUpdate,  // As a scatter's target, of which any element may stay as it is.
  };

  static Footprint Of(Use use, const backend::Operand& operand,
                      const Dims& shape);

  // The runs may overlap, and come in any order.
  void ForEachRun(
      absl::FunctionRef<void(int64_t begin, int64_t end)> visit) const;

  Use use = Use::kRead;
  int64_t begin = 0;
  int64_t run_bytes = 0;  // 0 if it touches no memory.
  Dims counts = {};
  Dims steps = {};
  DType dtype = DType::kU8;
};

// One for each of the kernel's operands, in the order of their bindings.
std::vector<Footprint> FootprintsOf(const backend::Kernel& kernel);

}  // namespace strida::vulkan::internal

#endif  // STRIDA_DEVICE_VULKAN_KERNELS_FOOTPRINT_H_
