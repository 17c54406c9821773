#include "strida/device/vulkan/runtime/encoder.h"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/device/vulkan/kernels/capabilities.h"
#include "strida/device/vulkan/kernels/recipe.h"
#include "strida/device/vulkan/runtime/allocator.h"
#include "strida/device/vulkan/runtime/api.h"
#include "strida/device/vulkan/runtime/exit.h"
#include "strida/device/vulkan/runtime/hardware.h"
#include "strida/tensor/core/status_macros.h"
#include "vulkan/vulkan_core.h"

namespace strida::vulkan::internal {

int64_t GroupsPerDispatch(const Pass& pass, const Capabilities& capabilities) {
  const double group_work = pass.work / static_cast<double>(pass.groups);
  return static_cast<int64_t>(
      std::clamp(capabilities.work_budget / group_work, 1.0,
                 static_cast<double>(capabilities.max_groups)));
}

Words FillWords(const Pass& pass, absl::Span<const uint64_t> scalars,
                absl::FunctionRef<uint64_t(const Pass::Reference&)> value_of) {
  Words words(pass.words.begin(), pass.words.end());
  for (const Pass::Reference& reference : pass.references) {
    SetAddress(absl::MakeSpan(words), reference.word, value_of(reference));
  }
  for (const auto [number, word, is_wide] : pass.scalars) {
    words[word] = static_cast<uint32_t>(scalars[number]);
    if (is_wide) words[word + 1] = scalars[number] >> 32;
  }
  return words;
}

void Encoder::Dispatch(VkPipeline pipeline, absl::Span<const uint32_t> pushed,
                       int64_t first_group, int64_t groups) {
  if (std::exchange(bound_, pipeline) != pipeline) {
    vk_->CmdBindPipeline(commands_, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
  }
  uint32_t push[kMaxPushBytes / sizeof(uint32_t)];
  push[0] = static_cast<uint32_t>(first_group);
  push[1] = is_replayed_ ? 1 : 0;
  absl::c_copy(pushed, push + Pass::kHeaderWords);
  vk_->CmdPushConstants(commands_, layout_, VK_SHADER_STAGE_COMPUTE_BIT, 0,
                        (Pass::kHeaderWords + pushed.size()) * sizeof(uint32_t),
                        push);
  vk_->CmdDispatch(commands_, static_cast<uint32_t>(groups), 1, 1);
}

void Encoder::Copy(const Block& from, int64_t from_offset, const Block& to,
                   int64_t to_offset, int64_t size) const {
  const VkBufferCopy region = {
      static_cast<VkDeviceSize>(from.offset + from_offset),
      static_cast<VkDeviceSize>(to.offset + to_offset),
      static_cast<VkDeviceSize>(size)};
  vk_->CmdCopyBuffer(commands_, from.buffer, to.buffer, 1, &region);
}

void Encoder::Barrier(VkPipelineStageFlags before,
                      VkPipelineStageFlags after) const {
  const VkMemoryBarrier barrier = {
      .sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
      .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
      .dstAccessMask = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT};
  vk_->CmdPipelineBarrier(commands_, before, after, 0, 1, &barrier, 0, nullptr,
                          0, nullptr);
}

CommandPool::~CommandPool() {
  if (pool_ == VK_NULL_HANDLE || IsExiting() || context_.is_inherited()) return;
  context_.vk.DestroyCommandPool(context_.device, pool_, nullptr);
}

absl::StatusOr<VkCommandBuffer> CommandPool::Begin(
    VkCommandBufferUsageFlags usage) {
  const DeviceApi& vk = context_.vk;
  const auto check = [](VkResult result) {
    return Check(result, "record work");
  };
  if (pool_ == VK_NULL_HANDLE) {
    const bool is_brief = usage & VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT;
    const VkCommandPoolCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
        .flags =
            is_brief
                ? VkCommandPoolCreateFlags{VK_COMMAND_POOL_CREATE_TRANSIENT_BIT}
                : 0,
        .queueFamilyIndex = context_.queue.family};
    VkCommandPool pool;
    STRIDA_RETURN_IF_ERROR(
        check(vk.CreateCommandPool(context_.device, &info, nullptr, &pool)));
    pool_ = pool;
  }
  if (used_ == buffers_.size()) {
    const VkCommandBufferAllocateInfo info = {
        .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
        .commandPool = pool_,
        .commandBufferCount = 1};
    VkCommandBuffer buffer = VK_NULL_HANDLE;
    STRIDA_RETURN_IF_ERROR(
        check(vk.AllocateCommandBuffers(context_.device, &info, &buffer)));
    buffers_.push_back(buffer);
  }
  const VkCommandBufferBeginInfo info = {
      .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO, .flags = usage};
  STRIDA_RETURN_IF_ERROR(check(vk.BeginCommandBuffer(buffers_[used_], &info)));
  return buffers_[used_++];
}

absl::Status CommandPool::Reset() {
  if (std::exchange(used_, 0) == 0) return absl::OkStatus();
  return Check(context_.vk.ResetCommandPool(context_.device, pool_, 0),
               "record work");
}

}  // namespace strida::vulkan::internal
