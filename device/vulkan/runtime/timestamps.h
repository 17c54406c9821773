#ifndef STRIDA_DEVICE_VULKAN_RUNTIME_TIMESTAMPS_H_
#define STRIDA_DEVICE_VULKAN_RUNTIME_TIMESTAMPS_H_

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "strida/device/vulkan/counters.h"
#include "strida/device/vulkan/runtime/context.h"
#include "vulkan/vulkan_core.h"

namespace strida::vulkan::internal {

// Times dispatches with the device's own clock. Each batch of a Stream has its
// own range of queries. Not thread-safe.
class Timestamps {
 public:
  Timestamps(const Context& context, int batches, int dispatches_per_batch);
  Timestamps(const Timestamps&) = delete;
  Timestamps& operator=(const Timestamps&) = delete;
  ~Timestamps();

  absl::Status Initialize();

  // Call these around a dispatch. `name` must outlive this.
  void Begin(VkCommandBuffer commands, int batch, std::string_view name);
  void End(VkCommandBuffer commands, int batch);
  // Adds a finished batch's times to the totals.
  void Collect(int batch);
  // Returns the totals, the longest first, and resets them.
  std::vector<KernelTime> Take();

 private:
  uint32_t Query(int batch, size_t dispatch) const {
    return 2 * static_cast<uint32_t>(batch * dispatches_per_batch_ + dispatch);
  }

  const Context& context_;
  const int dispatches_per_batch_;
  VkQueryPool pool_ = VK_NULL_HANDLE;
  uint64_t valid_bits_ = 0;
  std::vector<std::vector<std::string_view>> names_;  // For each batch.
  absl::flat_hash_map<std::string_view, KernelTime> totals_;
};

}  // namespace strida::vulkan::internal

#endif  // STRIDA_DEVICE_VULKAN_RUNTIME_TIMESTAMPS_H_
