#ifndef STRIDA_DEVICE_VULKAN_RUNTIME_PIPELINES_H_
#define STRIDA_DEVICE_VULKAN_RUNTIME_PIPELINES_H_

#include <atomic>
#include <cstdint>
#include <functional>
#include <mutex>
#include <string>
#include <string_view>

#include "absl/container/node_hash_map.h"
#include "absl/status/statusor.h"
#include "strida/device/vulkan/counters.h"
#include "strida/device/vulkan/kernels/recipe.h"
#include "strida/device/vulkan/options.h"
#include "strida/device/vulkan/runtime/context.h"
#include "strida/device/vulkan/runtime/disk_cache.h"
#include "vulkan/vulkan_core.h"

namespace strida::vulkan::internal {

// A device's pipelines, made on first use and kept while it is open. The disk
// cache holds their SPIR-V, which suits any device with the same features, and
// this driver's own compiled form. Thread-safe.
class Pipelines {
 public:
  Pipelines(const Context& context, const Options& options);
  Pipelines(const Pipelines&) = delete;
  Pipelines& operator=(const Pipelines&) = delete;
  ~Pipelines();

  absl::StatusOr<VkPipeline> Get(const Pass& pass, VkPipelineLayout layout);

  void AddCounters(Counters& counters) const;

 private:
  struct Entry {
    std::mutex mutex;  // Held while it is made, which only its users wait for.
    VkPipeline pipeline = VK_NULL_HANDLE;
  };

  absl::StatusOr<VkShaderModule> CreateModule(const std::string& source);
  absl::StatusOr<VkPipeline> Create(const Pass& pass, VkPipelineLayout layout);

  const Context& context_;
  const DiskCache disk_;
  const std::function<void(std::string_view)> on_validation_message_;
  const std::string shader_key_;  // What comes before the source in its keys.
  const std::string driver_key_;

  std::mutex mutex_;
  absl::node_hash_map<std::string, Entry> entries_;  // By source.
  std::atomic<int64_t> compiles_ = 0;
  std::atomic<int64_t> pipelines_ = 0;
};

}  // namespace strida::vulkan::internal

#endif  // STRIDA_DEVICE_VULKAN_RUNTIME_PIPELINES_H_
