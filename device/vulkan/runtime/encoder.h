#ifndef STRIDA_DEVICE_VULKAN_RUNTIME_ENCODER_H_
#define STRIDA_DEVICE_VULKAN_RUNTIME_ENCODER_H_

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/device/vulkan/kernels/capabilities.h"
#include "strida/device/vulkan/kernels/recipe.h"
#include "strida/device/vulkan/runtime/allocator.h"
#include "strida/device/vulkan/runtime/api.h"
#include "strida/device/vulkan/runtime/context.h"
#include "vulkan/vulkan_core.h"

namespace strida::vulkan::internal {

inline constexpr VkPipelineStageFlags kOurStages =
    VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT;

// What a shader's report() writes: see Shader::Reports.
struct Report {
  int64_t wide;
  uint32_t narrow;
  uint32_t is_set;
};

// As many as the device's limits and the watchdog allow.
int64_t GroupsPerDispatch(const Pass& pass, const Capabilities& capabilities);

using Words = absl::InlinedVector<uint32_t, 64>;

// The pass's parameters, but for its report. `value_of` gives each reference's.
Words FillWords(const Pass& pass, absl::Span<const uint64_t> scalars,
                absl::FunctionRef<uint64_t(const Pass::Reference&)> value_of);

inline void SetAddress(absl::Span<uint32_t> words, int first,
                       uint64_t address) {
  std::memcpy(&words[first], &address, sizeof address);
}

// Writes commands to a buffer that has been begun.
class Encoder {
 public:
  // With `is_replayed`, shaders look their operands' addresses up in a table.
  Encoder(const DeviceApi& vk, VkCommandBuffer commands,
          VkPipelineLayout layout, bool is_replayed)
      : vk_(&vk),
        commands_(commands),
        layout_(layout),
        is_replayed_(is_replayed) {}

  VkCommandBuffer commands() const { return commands_; }

  // `pushed` is the parameters or, if they spill, their address.
  void Dispatch(VkPipeline pipeline, absl::Span<const uint32_t> pushed,
                int64_t first_group, int64_t groups);
  void Copy(const Block& from, int64_t from_offset, const Block& to,
            int64_t to_offset, int64_t size) const;
  void Barrier(VkPipelineStageFlags before = kOurStages,
               VkPipelineStageFlags after = kOurStages) const;

 private:
  const DeviceApi* vk_;
  VkCommandBuffer commands_;
  VkPipelineLayout layout_;
  bool is_replayed_;
  VkPipeline bound_ = VK_NULL_HANDLE;
};

// A pool of command buffers that are given back all at once.
class CommandPool {
 public:
  explicit CommandPool(const Context& context) : context_(context) {}
  CommandPool(const CommandPool&) = delete;
  CommandPool& operator=(const CommandPool&) = delete;
  ~CommandPool();

  // Begins another buffer.
  absl::StatusOr<VkCommandBuffer> Begin(VkCommandBufferUsageFlags usage);
  // None of its buffers may be running.
  absl::Status Reset();

 private:
  const Context& context_;
  VkCommandPool pool_ = VK_NULL_HANDLE;
  std::vector<VkCommandBuffer> buffers_;
  size_t used_ = 0;
};

}  // namespace strida::vulkan::internal

#endif  // STRIDA_DEVICE_VULKAN_RUNTIME_ENCODER_H_
