#ifndef STRIDA_DEVICE_VULKAN_KERNELS_RECIPE_H_
#define STRIDA_DEVICE_VULKAN_KERNELS_RECIPE_H_

// A kernel worked out for a device: its shaders and their parameters, with no
// Vulkan object yet.

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "strida/device/vulkan/kernels/capabilities.h"
#include "strida/device/vulkan/kernels/footprint.h"
#include "strida/tensor/backend/backend.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/core/dtype.h"

namespace strida::vulkan::internal {

enum class Access : uint8_t { kRead, kWrite };  // kWrite may also read.

// Where an array's memory comes from.
struct Source {
  // kZeroed is the device's one block of kZeroedWords counters. A pass finds
  // them zero, and must leave them so.
  enum class Kind : uint8_t { kOperand, kPosition, kScratch, kZeroed };
  static constexpr int64_t kZeroedWords = 4096;

  Kind kind;
  int number;  // Among the launch's operands, or the recipe's scratch buffers.
};

// One run of one shader.
struct Pass {
  static constexpr int kHeaderWords = 2;  // Pushed before the parameters.
  using Explain = std::function<absl::Status(int64_t, uint32_t)>;

  // Two parameter words that take the address `begin` bytes past a binding. For
  // a position they take the binding's offset plus `begin` elements.
  struct Reference {
    Source source;
    Access access;
    int word;
    int64_t begin, end;
    int64_t quad_bytes;  // If not 0, the address must be a multiple of it.
  };
  struct Scalar {
    int number, word;
    bool is_wide;
  };

  std::string_view name;  // Of the shader's file.
  // The whole shader, but for what it includes. It holds no sizes.
  std::string source;
  int subgroup_size = 0;  // That the shader needs, if any.

  std::vector<uint32_t> words;  // The parameters.
  bool spills = false;          // Whether they exceed the push constants.
  std::vector<Reference> references;
  std::vector<Scalar> scalars;
  // Three words that take the address of the reports, and this one's number.
  int report_word = -1;
  Explain explain;

  int64_t groups = 0;
  // An estimate of the time, in which a multiply-add counts 1.
  double work = 0;
};

struct Recipe {
  std::vector<Pass> passes;
  std::vector<int64_t> scratch_bytes;
  std::vector<Footprint> footprints;  // Of the operands.
  FastPaths fast_paths;               // That it takes.
  int candidates = 1;                 // See Draft::Choose.
};

// Unimplemented, naming what is missing, if the device cannot run `kernel`.
absl::StatusOr<Recipe> MakeRecipe(const backend::Kernel& kernel,
                                  const Capabilities& capabilities,
                                  int candidate = 0);

// See Backend::Supports.
bool Supports(const backend::Kernel& kernel, const Capabilities& capabilities);

}  // namespace strida::vulkan::internal

#endif  // STRIDA_DEVICE_VULKAN_KERNELS_RECIPE_H_
