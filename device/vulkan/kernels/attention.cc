#include "strida/device/vulkan/kernels/attention.h"

#include <bit>
#include <cstdint>
#include <optional>

#include "absl/status/status.h"
#include "strida/device/vulkan/kernels/array.h"
#include "strida/device/vulkan/kernels/capabilities.h"
#include "strida/device/vulkan/kernels/kernels.h"
#include "strida/device/vulkan/kernels/shader.h"
#include "strida/tensor/backend/kernel.h"

namespace strida::vulkan::internal {
namespace {

// See attention.comp.
absl::Status AddPlain(Draft& draft, const Attention& attention) {
  constexpr int kLanes = 16;  // The threads that share a query.
  const backend::AttentionKernel& kernel = attention.kernel;
  const Capabilities& capabilities = draft.capabilities;
  const int64_t teams = capabilities.group_size / kLanes;
  const bool is_roomy =
      capabilities.has_many_registers && capabilities.shared_bytes >= 32 << 10;

  AttentionTiling tiling = {.file = "attention",
                            .queries = (is_roomy ? 4 : 2) * teams,
                            .keys = is_roomy ? 64 : 32};
  while (tiling.queries > teams && 2 * kernel.queries <= tiling.queries) {
    tiling.queries /= 2;
  }
  tiling.splits = attention.Splits(
      tiling.Tiles(attention),
      capabilities.busy_threads / (int64_t{2} * capabilities.group_size), 128);
  const int64_t widest = tiling.queries;
  // Half the queries take fewer registers, so more groups run at once.
  if (widest == 4 * teams) tiling.queries >>= draft.Choose(2);
  tiling.work_per_key = static_cast<double>(
      2 * tiling.queries * (kernel.key_size + kernel.value_size + 64));
  return AddTiled(draft, attention, tiling, [&](Shader& shader) {
    shader.Define("LANES", kLanes);
    shader.Define("WIDEST_TILE_Q", widest);
    shader.Define("FEATURES", std::bit_ceil<uint64_t>(
                                  CeilDivide(kernel.value_size, kLanes)));
  });
}

}  // namespace

absl::Status AddPasses(Draft& draft, const backend::AttentionKernel& kernel) {
  const Attention attention(kernel);
  std::optional<absl::Status> fast = AddOnMatrixUnits(draft, attention);
  if (!fast) fast = AddFewQueries(draft, attention);
  return fast ? *fast : AddPlain(draft, attention);
}

}  // namespace strida::vulkan::internal
