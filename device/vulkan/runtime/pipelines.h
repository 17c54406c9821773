#ifndef STRIDA_DEVICE_VULKAN_RUNTIME_PIPELINES_H_
#define STRIDA_DEVICE_VULKAN_RUNTIME_PIPELINES_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/device/vulkan/counters.h"
#include "strida/device/vulkan/kernels/recipe.h"
#include "strida/device/vulkan/options.h"
#include "strida/device/vulkan/runtime/context.h"
#include "strida/device/vulkan/runtime/disk_cache.h"
#include "strida/device/vulkan/runtime/stream.h"
#include "vulkan/vulkan_core.h"

namespace strida::vulkan::internal {

// A device's pipelines, made on first use. Of those that nobody holds, the
// `max_idle` that were last asked for are kept at most. The disk cache holds
// their SPIR-V, which suits any device with the same features, and this
// driver's own compiled form. Thread-safe.
class Pipelines {
 public:
  // It may be dropped while the stream still has work that uses it.
  using Handle = std::shared_ptr<const VkPipeline>;

  Pipelines(const Context& context, const Options& options,
            size_t max_idle = 1024);
  Pipelines(const Pipelines&) = delete;
  Pipelines& operator=(const Pipelines&) = delete;
  ~Pipelines();

  absl::StatusOr<Handle> Get(const Pass& pass, Stream& stream);

  // Makes those that are missing, on as many threads as help. A failure is left
  // for Get to meet.
  void Warm(absl::Span<const Pass* const> passes, Stream& stream);

  // What was found out about shaders on this device and driver, between runs.
  std::optional<std::string> Recall(std::string_view question) const;
  void Remember(std::string_view question, std::string_view answer);

  void AddCounters(Counters& counters) const;

 private:
  struct Entry {
    std::mutex mutex;  // Held while it is made, which only its users wait for.
    VkPipeline pipeline = VK_NULL_HANDLE;
    uint64_t last_use = 0;
  };

  void Trim(Stream& stream);
  absl::StatusOr<VkShaderModule> CreateModule(const std::string& source);
  absl::StatusOr<VkPipeline> Create(const Pass& pass, VkPipelineLayout layout);

  const Context& context_;
  DiskCache disk_;
  const std::function<void(std::string_view)> on_validation_message_;
  const std::string shader_key_;  // What comes before the source in its keys.
  const std::string driver_key_;
  const size_t max_idle_;

  std::mutex mutex_;
  // By source.
  absl::flat_hash_map<std::string, std::shared_ptr<Entry>> entries_;
  uint64_t uses_ = 0;
  std::atomic<int64_t> compiles_ = 0;
  std::atomic<int64_t> pipelines_ = 0;
};

}  // namespace strida::vulkan::internal

#endif  // STRIDA_DEVICE_VULKAN_RUNTIME_PIPELINES_H_
