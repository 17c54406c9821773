#ifndef STRIDA_DEVICE_VULKAN_KERNELS_ATTENTION_H_
#define STRIDA_DEVICE_VULKAN_KERNELS_ATTENTION_H_

// What the attention shaders share: see attention.glsl.

#include <cstdint>
#include <optional>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "strida/device/vulkan/kernels/array.h"
#include "strida/device/vulkan/kernels/kernels.h"
#include "strida/device/vulkan/kernels/shader.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/core/shape.h"

namespace strida::vulkan::internal {

// A kernel's operands as arrays over one space: the batch and four more axes.
struct Attention {
  enum Axis : uint8_t { kQueries, kKeys, kDepth, kFeatures };

  explicit Attention(const backend::AttentionKernel& kernel);

  int axis(Axis which) const {
    return static_cast<int>(kernel.batch.size()) + which;
  }
  int64_t batch() const { return Count(shape, batch_axes); }
  int64_t queries() const { return Count(shape, query_axes); }
  // Whether the rows of `array` are made of whole, aligned runs of 16 bytes.
  bool HasRuns(const Array& array, Axis along) const;
  // Counts as more queries the axes of the batch that share keys and values.
  void StackHeads();
  // Into how many parts to split the keys, so that `tiles` of queries come to
  // about `groups` groups, which have at least `fewest_keys` each.
  int64_t Splits(int64_t tiles, int64_t groups, int64_t fewest_keys) const;

  const backend::AttentionKernel& kernel;
  Dims shape, batch_axes, query_axes;
  Array query, key, value, result;
  std::optional<Array> mask, key_length, causal_offset;
};

// How one of the shaders shares out the work.
struct AttentionTiling {
  int64_t Tiles(const Attention& attention) const {
    return attention.batch() * CeilDivide(attention.queries(), queries);
  }

  std::string_view file;
  int64_t queries, keys;
  int64_t feature_tiles = 1;
  int64_t splits = 1;
  double work_per_key = 0;    // For one group: see Pass::work.
  bool joins_splits = false;  // If not, a second pass does.
  bool has_query_runs = false, has_key_runs = false, has_result_quads = false;
};

// Adds the passes of a shader, whose own definitions `complete` makes.
absl::Status AddTiled(Draft& draft, const Attention& attention,
                      const AttentionTiling& tiling,
                      absl::FunctionRef<void(Shader&)> complete);

// The fast paths. Each adds nothing and gives nullopt if it does not apply.
std::optional<absl::Status> AddFewQueries(Draft& draft, Attention attention);
std::optional<absl::Status> AddOnMatrixUnits(Draft& draft,
                                             const Attention& attention);

}  // namespace strida::vulkan::internal

#endif  // STRIDA_DEVICE_VULKAN_KERNELS_ATTENTION_H_
