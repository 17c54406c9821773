// See attention_few.comp.

#include <algorithm>
#include <bit>
#include <cstdint>
#include <optional>

#include "absl/status/status.h"
#include "strida/device/vulkan/kernels/array.h"
#include "strida/device/vulkan/kernels/attention.h"
#include "strida/device/vulkan/kernels/capabilities.h"
#include "strida/device/vulkan/kernels/glsl.h"
#include "strida/device/vulkan/kernels/kernels.h"
#include "strida/device/vulkan/kernels/recipe.h"
#include "strida/device/vulkan/kernels/shader.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/core/dtype.h"

namespace strida::vulkan::internal {
namespace {

constexpr int kThreads = 128;
constexpr int64_t kMostSplits = 64;  // One group joins them, one by one.

// The size of the fewest equal tiles of at most `most` that cover `count`.
int64_t EvenTile(int64_t count, int64_t most) {
  return CeilDivide(count, CeilDivide(count, most));
}

}  // namespace

std::optional<absl::Status> AddFewQueries(Draft& draft, Attention attention) {
  const backend::AttentionKernel& kernel = attention.kernel;
  const Capabilities& capabilities = draft.capabilities;
  // The heads of a lone token may have been made its queries.
  const int64_t most_queries = kernel.keys < 256 || kernel.causal ? 16 : 32;
  if (kernel.queries > most_queries || !capabilities.quads ||
      kernel.key.dtype != kernel.value.dtype ||
      !attention.HasRuns(attention.key, Attention::kDepth) ||
      !attention.HasRuns(attention.value, Attention::kFeatures) ||
      !draft.Take(FastPath::kFewQueries)) {
    return std::nullopt;
  }
  attention.StackHeads();
  const int64_t run = 16 / SizeOf(kernel.key.dtype);
  const auto lanes = static_cast<int64_t>(std::bit_ceil<uint64_t>(
      std::max({kernel.key_size / run, kernel.value_size / run, int64_t{4}})));
  const bool is_roomy =
      capabilities.has_many_registers && capabilities.shared_bytes >= 32 << 10;
  const auto tiling_for = [&](int64_t most_rows) {
    const int64_t rows = EvenTile(attention.queries(), most_rows);
    return AttentionTiling{
        .file = "attention_few",
        .queries = rows,
        .keys = (is_roomy ? 4 : 2) * kThreads / lanes,
        .work_per_key =
            static_cast<double>(kernel.key_size + kernel.value_size) *
            (static_cast<double>(rows) +
             kMemoryWork * 4 / static_cast<double>(run)),
        .has_key_runs = true};
  };
  // Narrow tiles take half the registers, but read the keys twice as often.
  const AttentionTiling wide = tiling_for(is_roomy ? 8 : 4);
  const AttentionTiling narrow = tiling_for(4);
  AttentionTiling tiling =
      wide.queries == narrow.queries || draft.Choose(2) == 0 ? wide : narrow;
  tiling.splits = attention.Splits(
      wide.Tiles(attention),
      std::min(capabilities.busy_threads / (int64_t{2} * kThreads),
               kMostSplits * wide.Tiles(attention)),
      2 * wide.keys);
  // It must be one dispatch: a failure between two would leave counters set.
  const int64_t tiles = narrow.Tiles(attention);
  tiling.joins_splits =
      tiles <= Source::kZeroedWords &&
      tiles * tiling.splits <= capabilities.max_groups &&
      static_cast<double>(tiles * kernel.keys) * narrow.work_per_key <
          capabilities.work_budget;
  return AddTiled(draft, attention, tiling, [&](Shader& shader) {
    shader.UseGroupsOf(kThreads);
    shader.Define("LANES", lanes);
    shader.Define("RUN", run);
  });
}

}  // namespace strida::vulkan::internal
