#include "strida/device/vulkan/testing/host_program.h"

#include <cstdint>
#include <mutex>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/log/absl_check.h"
#include "strida/device/vulkan/interop.h"
#include "strida/device/vulkan/runtime/api.h"
#include "strida/device/vulkan/runtime/context.h"
#include "vulkan/vulkan_core.h"

namespace strida::vulkan {
namespace {

void Require(VkResult result) { ABSL_CHECK_EQ(result, VK_SUCCESS); }

}  // namespace

HostProgram::HostProgram(int64_t bytes, const Options& options) {
  const auto loader = internal::SystemLoader();
  ABSL_CHECK_OK(loader.status());
  auto context = internal::Context::Create(*loader, options);
  ABSL_CHECK_OK(context.status());
  context_ = *std::move(context);
  const internal::DeviceApi& vk = context_->vk;
  VkDevice device = context_->device;

  const VkBufferCreateInfo buffer = {
      .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
      .size = static_cast<VkDeviceSize>(bytes),
      .usage = VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT |
               VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
               VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
               VK_BUFFER_USAGE_TRANSFER_DST_BIT};
  Require(STRIDA_VULKAN_CALL(*context_, CreateBuffer, device, &buffer, nullptr,
                             &buffer_));
  VkMemoryRequirements needs;
  vk.GetBufferMemoryRequirements(device, buffer_, &needs);
  const VkMemoryAllocateFlagsInfo flags = {
      .sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
      .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
  const VkMemoryAllocateInfo memory = {
      VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &flags, needs.size,
      static_cast<uint32_t>(std::countr_zero(context_->memory_types.staging &
                                             needs.memoryTypeBits))};
  Require(STRIDA_VULKAN_CALL(*context_, AllocateMemory, device, &memory,
                             nullptr, &memory_));
  Require(STRIDA_VULKAN_CALL(*context_, BindBufferMemory, device, buffer_,
                             memory_, 0));
  Require(STRIDA_VULKAN_CALL(*context_, MapMemory, device, memory_, 0,
                             VK_WHOLE_SIZE, 0,
                             reinterpret_cast<void**>(&mapped_)));

  const VkCommandPoolCreateInfo pool = {
      .sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
      .queueFamilyIndex = context_->queue.family};
  Require(vk.CreateCommandPool(device, &pool, nullptr, &pool_));
  const VkCommandBufferAllocateInfo commands = {
      .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
      .commandPool = pool_,
      .commandBufferCount = 1};
  Require(vk.AllocateCommandBuffers(device, &commands, &commands_));
}

HostProgram::~HostProgram() {
  WaitIdle();
  VkDevice device = context_->device;
  context_->vk.DestroyCommandPool(device, pool_, nullptr);
  STRIDA_VULKAN_CALL(*context_, DestroyBuffer, device, buffer_, nullptr);
  STRIDA_VULKAN_CALL(*context_, FreeMemory, device, memory_, nullptr);
}

ExternalDevice HostProgram::external() {
  return {.loader = context_->instance->vk.GetInstanceProcAddr,
          .instance = context_->instance->handle,
          .physical_device = context_->hardware.device,
          .device = context_->device,
          .queue = context_->queue.handle,
          .queue_family = context_->queue.family,
          .queue_mutex = &queue_mutex_};
}

void HostProgram::Record(absl::FunctionRef<void(VkCommandBuffer)> record) {
  const VkCommandBufferBeginInfo begin = {
      VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
  Require(context_->vk.ResetCommandPool(context_->device, pool_, 0));
  Require(context_->vk.BeginCommandBuffer(commands_, &begin));
  record(commands_);
  Require(context_->vk.EndCommandBuffer(commands_));
}

void HostProgram::Submit() {
  const VkSubmitInfo submit = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                               .commandBufferCount = 1,
                               .pCommandBuffers = &commands_};
  const std::lock_guard lock(queue_mutex_);
  Require(context_->vk.QueueSubmit(context_->queue.handle, 1, &submit,
                                   VK_NULL_HANDLE));
}

void HostProgram::WaitIdle() {
  const std::lock_guard lock(queue_mutex_);
  Require(context_->vk.QueueWaitIdle(context_->queue.handle));
}

}  // namespace strida::vulkan
