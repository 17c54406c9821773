#include <algorithm>
#include <bit>
#include <cstdint>
#include <limits>
#include <optional>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "strida/device/vulkan/kernels/array.h"
#include "strida/device/vulkan/kernels/glsl.h"
#include "strida/device/vulkan/kernels/kernels.h"
#include "strida/device/vulkan/kernels/recipe.h"
#include "strida/device/vulkan/kernels/shader.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/scalar.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"

namespace strida::vulkan::internal {
namespace {

struct SortJob {
  Dims shape;
  bool descending = false;
  bool gives_indices = false;
  Array input;
  std::optional<Array> output;  // If absent, the keys are wanted.
};

// Elements are sorted as bits, so f64 needs nothing of the device.
Array AsBits(Array array) {
  array.dtype = SizeOf(array.dtype) == 8 ? DType::kU64 : DType::kU32;
  return array;
}

// Declares what sort.glsl needs. The pass writes `to`, or else the output.
void Declare(Shader& shader, const SortJob& job, int64_t run_length,
             const std::optional<SortedKeys>& to) {
  const int axis = static_cast<int>(job.shape.size()) - 1;
  shader.Define("GIVES_KEYS", to.has_value());
  shader.Define("GIVES_INDICES", !to && job.gives_indices);
  shader.Bind("source", AsBits(job.input), Access::kRead);
  if (!to) shader.Bind("result", AsBits(*job.output), Access::kWrite);
  shader.Index("row", AxisRange(0, axis));
  shader.Index("along", {axis});
  if (to) {
    shader.Bind("keys", to->keys, Access::kWrite);
    shader.Bind("indices", to->indices, Access::kWrite);
  }
  shader.Parameter("run_length", run_length);
}

absl::Status AddTiles(Draft& draft, const SortJob& job, int64_t tile,
                      int64_t run_length, const std::optional<SortedKeys>& to) {
  Shader shader("sort_tiles", draft.capabilities, job.shape);
  Declare(shader, job, run_length, to);
  const DType dtype = job.input.dtype;
  const DType key = AsBits(job.input).dtype;
  const bool is_signed = KindOf(dtype) != DTypeKind::kUnsigned;
  const Scalar infinity = std::numeric_limits<double>::infinity();
  shader.Define("TILE", tile);
  shader.Define("IS_FLOAT", IsFloat(dtype));
  shader.Define("SIGN_BIT",
                Constant(key, uint64_t{is_signed} << (BitWidth(dtype) - 1)));
  shader.Define("INFINITY_BITS", Constant(key, infinity.BitsAs(dtype)));
  shader.Parameter("descending", job.descending);
  const int64_t length = job.shape.back();
  const int64_t runs =
      Count(job.shape) / length * CeilDivide(length, run_length);
  const int64_t groups = CeilDivide(runs, tile / run_length);
  return std::move(shader).Finish(
      draft.recipe, groups,
      static_cast<double>(groups * tile) * 20 * kMemoryWork);
}

absl::Status AddMerge(Draft& draft, const SortJob& job, int64_t run_length,
                      const SortedKeys& from,
                      const std::optional<SortedKeys>& to) {
  // A power of two that divides every run.
  const int64_t items = 2 * std::min<int64_t>(draft.capabilities.min_run, 32);
  Shader shader("sort_merge", draft.capabilities, job.shape);
  Declare(shader, job, run_length, to);
  shader.Define("ITEMS", items);
  shader.Define("HANDS_OVER", draft.capabilities.has_fast_shared_memory);
  shader.Bind("run_keys", from.keys, Access::kRead);
  shader.Bind("run_indices", from.indices, Access::kRead);
  const int64_t length = job.shape.back();
  const int64_t threads = Count(job.shape) / length * CeilDivide(length, items);
  return std::move(shader).Finish(
      draft.recipe, CeilDivide(threads, draft.capabilities.group_size),
      static_cast<double>(Count(job.shape)) * 10 * kMemoryWork);
}

// Returns the sorted keys if the job has no output.
absl::StatusOr<std::optional<SortedKeys>> AddSort(Draft& draft,
                                                  const SortJob& job) {
  const int64_t length = job.shape.back();
  const int64_t tile = 4 * draft.capabilities.group_size;
  std::optional<SortedKeys> runs, spare;
  // Makes `runs` what the pass that gives runs of `run_length` should write.
  const auto advance = [&](int64_t run_length) {
    std::swap(runs, spare);
    if (run_length >= length && job.output) {
      runs.reset();
    } else if (!runs) {
      const Dims flat = {Count(job.shape)};
      runs = {ScratchArray(draft.recipe, AsBits(job.input).dtype, flat),
              ScratchArray(draft.recipe, DType::kU32, flat)};
    }
  };
  auto run_length =
      static_cast<int64_t>(std::bit_ceil<uint64_t>(std::min(length, tile)));
  advance(run_length);
  STRIDA_RETURN_IF_ERROR(AddTiles(draft, job, tile, run_length, runs));
  for (; run_length < length; run_length *= 2) {
    advance(2 * run_length);
    STRIDA_RETURN_IF_ERROR(AddMerge(draft, job, run_length, *spare, runs));
  }
  return runs;
}

}  // namespace

absl::StatusOr<SortedKeys> SortKeys(Draft& draft, const Array& keys,
                                    int64_t count) {
  STRIDA_ASSIGN_OR_RETURN(std::optional<SortedKeys> sorted,
                          AddSort(draft, {.shape = {count}, .input = keys}));
  return *std::move(sorted);
}

absl::Status AddPasses(Draft& draft, const backend::SortKernel& kernel) {
  return AddSort(draft, {kernel.shape, kernel.descending, kernel.gives_indices,
                         OperandArray(0, kernel.input),
                         OperandArray(1, kernel.output)})
      .status();
}

}  // namespace strida::vulkan::internal
