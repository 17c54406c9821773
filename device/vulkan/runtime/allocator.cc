#include "strida/device/vulkan/runtime/allocator.h"

// The standard headers include those that vk_mem_alloc.h needs, which must not
// first appear inside the namespace below.
#include <algorithm>
#include <atomic>
#include <bit>
#include <cassert>
#include <cinttypes>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <type_traits>
#include <utility>
#include <version>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "strida/device/vulkan/runtime/api.h"
#include "strida/device/vulkan/runtime/context.h"
#include "strida/tensor/core/status_macros.h"
#include "vulkan/vulkan.h"

namespace strida::vulkan::internal {
namespace {

// A private copy, so that it links beside the one in a program's own renderer.
#define VMA_IMPLEMENTATION
#define VMA_CALL_PRE [[maybe_unused]] static
#define VMA_VULKAN_VERSION 1002000
#define VMA_STATIC_VULKAN_FUNCTIONS 0
#define VMA_DYNAMIC_VULKAN_FUNCTIONS 1
#define VMA_STATS_STRING_ENABLED 0
#include "strida/device/vulkan/runtime/quiet_vma.h"

VmaAllocator Handle(void* vma) { return static_cast<VmaAllocator>(vma); }

}  // namespace

Allocator::~Allocator() { vmaDestroyAllocator(Handle(vma_)); }

absl::Status Allocator::Initialize() {
  const VmaVulkanFunctions functions = {
      .vkGetInstanceProcAddr = context_.instance->vk.GetInstanceProcAddr,
      .vkGetDeviceProcAddr = context_.instance->vk.GetDeviceProcAddr};
  const VmaAllocatorCreateInfo info = {
      .flags = VMA_ALLOCATOR_CREATE_BUFFER_DEVICE_ADDRESS_BIT,
      .physicalDevice = context_.hardware.device,
      .device = context_.device,
      .pVulkanFunctions = &functions,
      .instance = context_.instance->handle,
      .vulkanApiVersion = VK_API_VERSION_1_2};
  VmaAllocator vma = nullptr;
  const VkResult result = vmaCreateAllocator(&info, &vma);
  vma_ = vma;
  return Check(result, "set up the allocator");
}

absl::StatusOr<std::unique_ptr<Block>> Allocator::Create(MemoryKind kind,
                                                         int64_t size) {
  const MemoryTypes& types = context_.memory_types;
  const bool is_tensor = kind == MemoryKind::kTensor;
  VmaAllocationCreateInfo wish = {.memoryTypeBits = is_tensor ? types.tensors
                                                              : types.staging};
  if (is_tensor) wish.preferredFlags |= VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
  if (!is_tensor || types.is_unified) {
    wish.flags = VMA_ALLOCATION_CREATE_MAPPED_BIT;
  }
  if (kind == MemoryKind::kReadback || (is_tensor && types.is_unified)) {
    wish.preferredFlags |= VK_MEMORY_PROPERTY_HOST_CACHED_BIT;
  }
  const VkBufferCreateInfo info = {
      .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
      .size = static_cast<VkDeviceSize>(size),
      .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
               VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT |
               VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
               VK_BUFFER_USAGE_TRANSFER_DST_BIT};

  auto block = std::make_unique<Block>();
  VmaAllocation allocation;
  VmaAllocationInfo result;
  STRIDA_RETURN_IF_ERROR(
      Check(vmaCreateBufferWithAlignment(Handle(vma_), &info, &wish,
                                         /*minAlignment=*/256, &block->buffer,
                                         &allocation, &result),
            absl::StrCat("allocate ", size, " bytes")));
  block->size = size;
  block->address = context_.AddressOf(block->buffer);
  block->mapped = static_cast<std::byte*>(result.pMappedData);
  block->is_host_cached =
      context_.hardware.memory.memoryTypes[result.memoryType].propertyFlags &
      VK_MEMORY_PROPERTY_HOST_CACHED_BIT;
  block->kind = kind;
  block->allocation = allocation;
  return block;
}

void Allocator::Destroy(std::unique_ptr<Block> block) {
  vmaDestroyBuffer(Handle(vma_), block->buffer,
                   static_cast<VmaAllocation>(block->allocation));
}

}  // namespace strida::vulkan::internal
