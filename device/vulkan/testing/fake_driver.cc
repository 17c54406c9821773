#include "strida/device/vulkan/testing/fake_driver.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

#include "absl/base/no_destructor.h"
#include "absl/container/flat_hash_map.h"
#include "absl/hash/hash.h"
#include "absl/status/statusor.h"
#include "gtest/gtest.h"
#include "strida/device/vulkan/interop.h"
#include "strida/device/vulkan/options.h"
#include "strida/device/vulkan/runtime/api.h"
#include "strida/device/vulkan/testing/validated.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/core/status_macros.h"
#include "vulkan/vulkan_core.h"

namespace strida::vulkan {
namespace {

constexpr std::string_view kPortabilitySubset = "VK_KHR_portability_subset";

FakeDriver* fake = nullptr;
// The driver's own version of the function that `kFake` stands in for.
template <auto kFake>
decltype(kFake) real = nullptr;

absl::flat_hash_map<VkDeviceMemory, int64_t>& AllocationSizes() {
  static absl::NoDestructor<absl::flat_hash_map<VkDeviceMemory, int64_t>> sizes;
  return *sizes;
}

// Shaders are compiled on several threads.
std::mutex compiler_mutex;

// By the module, the pipeline, or the command buffer that it is bound in.
FakeDriver::Shader& ShaderOf(const void* handle) {
  static absl::NoDestructor<
      absl::flat_hash_map<const void*, FakeDriver::Shader>>
      shaders;
  return (*shaders)[handle];
}

VkResult CreateInstance(const VkInstanceCreateInfo* info,
                        const VkAllocationCallbacks* callbacks,
                        VkInstance* instance) {
  if (fake->is_portability_driver &&
      !(info->flags & VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR)) {
    return VK_ERROR_INCOMPATIBLE_DRIVER;
  }
  if (fake->create_instance != VK_SUCCESS) return fake->create_instance;
  return real<CreateInstance>(info, callbacks, instance);
}

void GetPhysicalDeviceProperties(VkPhysicalDevice device,
                                 VkPhysicalDeviceProperties* properties) {
  real<GetPhysicalDeviceProperties>(device, properties);
  if (fake->api_version != 0) properties->apiVersion = fake->api_version;
  if (fake->is_discrete) {
    properties->deviceType = VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
  }
}

void GetPhysicalDeviceProperties2(VkPhysicalDevice device,
                                  VkPhysicalDeviceProperties2* properties) {
  real<GetPhysicalDeviceProperties2>(device, properties);
  for (auto* part = static_cast<VkBaseOutStructure*>(properties->pNext);
       part != nullptr && fake->max_buffer_size != 0; part = part->pNext) {
    if (part->sType ==
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_PROPERTIES) {
      reinterpret_cast<VkPhysicalDeviceMaintenance4Properties*>(part)
          ->maxBufferSize = fake->max_buffer_size;
    }
  }
}

VkResult EnumerateDeviceExtensionProperties(VkPhysicalDevice device,
                                            const char* layer, uint32_t* count,
                                            VkExtensionProperties* extensions) {
  if (!fake->is_portability_driver) {
    return real<EnumerateDeviceExtensionProperties>(device, layer, count,
                                                    extensions);
  }
  *count = 1;
  if (extensions != nullptr) *extensions = {"VK_KHR_portability_subset", 1};
  return VK_SUCCESS;
}

VkResult CreateDevice(VkPhysicalDevice physical, const VkDeviceCreateInfo* info,
                      const VkAllocationCallbacks* callbacks,
                      VkDevice* device) {
  VkDeviceCreateInfo passed = *info;
  if (fake->is_portability_driver) {
    if (passed.enabledExtensionCount != 1 ||
        passed.ppEnabledExtensionNames[0] != kPortabilitySubset) {
      return VK_ERROR_INITIALIZATION_FAILED;
    }
    passed.enabledExtensionCount = 0;
  }
  return real<CreateDevice>(physical, &passed, callbacks, device);
}

VkResult CreateBuffer(VkDevice device, const VkBufferCreateInfo* info,
                      const VkAllocationCallbacks* callbacks,
                      VkBuffer* buffer) {
  fake->largest_buffer = std::max(fake->largest_buffer, info->size);
  return real<CreateBuffer>(device, info, callbacks, buffer);
}

VkResult AllocateMemory(VkDevice device, const VkMemoryAllocateInfo* info,
                        const VkAllocationCallbacks* callbacks,
                        VkDeviceMemory* memory) {
  const auto size = static_cast<int64_t>(info->allocationSize);
  if (size > fake->memory_limit - fake->bytes_allocated) {
    return VK_ERROR_OUT_OF_DEVICE_MEMORY;
  }
  const VkResult result = real<AllocateMemory>(device, info, callbacks, memory);
  if (result != VK_SUCCESS) return result;
  ++fake->allocations;
  fake->bytes_allocated += size;
  AllocationSizes()[*memory] = size;
  return result;
}

void FreeMemory(VkDevice device, VkDeviceMemory memory,
                const VkAllocationCallbacks* callbacks) {
  fake->bytes_allocated -= std::exchange(AllocationSizes()[memory], 0);
  real<FreeMemory>(device, memory, callbacks);
}

constexpr uint32_t kHeaderWords = 5;

// Adds up a SPIR-V module's Workgroup variables, which hold no structures.
uint32_t SharedBytes(const std::vector<uint32_t>& words) {
  enum : uint8_t {
    kBool = 20,
    kInt = 21,
    kFloat = 22,
    kVector = 23,
    kArray = 28,
    kPointer = 32,
    kConstant = 43,
    kVariable = 59
  };
  constexpr uint32_t kWorkgroup = 4;
  // A type's size, a pointer's pointee's size, or a constant's value.
  absl::flat_hash_map<uint32_t, uint32_t> known;
  const auto of = [&](uint32_t id) { return known[id]; };
  uint32_t total = 0;
  for (size_t i = kHeaderWords; i < words.size(); i += words[i] >> 16) {
    const uint32_t* at = &words[i];
    const uint32_t op = at[0] & 0xffff;
    if (op == kBool) known.emplace(at[1], 4);
    if (op == kInt || op == kFloat) known.emplace(at[1], at[2] / 8);
    if (op == kVector) known.emplace(at[1], of(at[2]) * at[3]);
    if (op == kArray) known.emplace(at[1], of(at[2]) * of(at[3]));
    if (op == kPointer) known.insert_or_assign(at[1], of(at[3]));
    if (op == kConstant) known.emplace(at[2], at[3]);
    if (op == kVariable && at[3] == kWorkgroup) total += of(at[1]);
  }
  return total;
}

VkResult CreateShaderModule(VkDevice device,
                            const VkShaderModuleCreateInfo* info,
                            const VkAllocationCallbacks* callbacks,
                            VkShaderModule* module) {
  constexpr uint32_t kOpExtInst = 12, kOpShuffle = 345, kOpShuffleXor = 346;
  constexpr uint32_t kOpMatrixMultiply = 4459;
  constexpr uint32_t kUnpackUnorm = 61, kUnpackHalf = 62;
  std::vector<uint32_t> words(info->pCode, info->pCode + info->codeSize / 4);
  const std::lock_guard lock(compiler_mutex);
  fake->compiling_threads.insert(std::this_thread::get_id());
  FakeDriver::Shader shader = {absl::HashOf(words)};
  fake->most_shared_bytes =
      std::max(fake->most_shared_bytes, SharedBytes(words));
  constexpr uint32_t kOpCompositeConstruct = 80, kOpFConvert = 115;
  bool has_shuffles = false;
  uint32_t converted = 0;
  for (size_t i = kHeaderWords; i < words.size(); i += words[i] >> 16) {
    if ((words[i] & 0xffff) == kOpExtInst && words[i + 4] == kUnpackHalf) {
      ++fake->f16_conversions;
      if (fake->converts_f16_wrongly) words[i + 4] = kUnpackUnorm;
    }
    if ((words[i] & 0xffff) == kOpFConvert) converted = words[i + 2];
    // A pair of f16, of which the first has just been rounded.
    if (words[i] == (5 << 16 | kOpCompositeConstruct) &&
        words[i + 3] == converted) {
      ++fake->f16_roundings;
      if (fake->rounds_to_f16_wrongly) words[i + 3] = words[i + 4];
    }
    shader.has_matrices |= (words[i] & 0xffff) == kOpMatrixMultiply;
    if ((words[i] & 0xffff) != kOpShuffleXor) continue;
    has_shuffles = true;
    if (fake->shuffles_wrongly) words[i] ^= kOpShuffleXor ^ kOpShuffle;
  }
  fake->shaders_with_shuffles += has_shuffles;
  VkShaderModuleCreateInfo passed = *info;
  passed.pCode = words.data();
  const VkResult result =
      real<CreateShaderModule>(device, &passed, callbacks, module);
  if (result == VK_SUCCESS) ShaderOf(*module) = shader;
  return result;
}

VkResult CreateComputePipelines(VkDevice device, VkPipelineCache cache,
                                uint32_t count,
                                const VkComputePipelineCreateInfo* infos,
                                const VkAllocationCallbacks* callbacks,
                                VkPipeline* pipelines) {
  const std::lock_guard lock(compiler_mutex);
  if (fake->pipelines_to_reject > 0) {
    --fake->pipelines_to_reject;
    return VK_ERROR_UNKNOWN;
  }
  fake->pipelines_alive += count;
  const VkResult result = real<CreateComputePipelines>(
      device, cache, count, infos, callbacks, pipelines);
  const FakeDriver::Shader shader = ShaderOf(infos->stage.module);
  if (result == VK_SUCCESS) ShaderOf(*pipelines) = shader;
  return result;
}

void DestroyPipeline(VkDevice device, VkPipeline pipeline,
                     const VkAllocationCallbacks* callbacks) {
  const std::lock_guard lock(compiler_mutex);
  fake->pipelines_alive -= pipeline != VK_NULL_HANDLE;
  real<DestroyPipeline>(device, pipeline, callbacks);
}

VkResult CreatePipelineCache(VkDevice device,
                             const VkPipelineCacheCreateInfo* info,
                             const VkAllocationCallbacks* callbacks,
                             VkPipelineCache* cache) {
  const std::lock_guard lock(compiler_mutex);
  fake->given_compiled_form = std::string_view(
      static_cast<const char*>(info->pInitialData), info->initialDataSize);
  const VkPipelineCacheCreateInfo empty = {info->sType};
  return real<CreatePipelineCache>(device, &empty, callbacks, cache);
}

VkResult GetPipelineCacheData(VkDevice, VkPipelineCache, size_t* size,
                              void* data) {
  *size = fake->compiled_form.size();
  if (data != nullptr)
    fake->compiled_form.copy(static_cast<char*>(data), *size);
  return VK_SUCCESS;
}

void CmdDispatch(VkCommandBuffer commands, uint32_t x, uint32_t y, uint32_t z) {
  fake->most_groups = std::max({fake->most_groups, x, y, z});
  ++fake->dispatches_recorded;
  const std::lock_guard lock(compiler_mutex);
  fake->last_dispatched = ShaderOf(commands);
  for (int runs = fake->runs_of ? fake->runs_of(fake->last_dispatched) : 1;
       runs > 0; --runs) {
    real<CmdDispatch>(commands, x, y, z);
  }
}

void CmdBindPipeline(VkCommandBuffer commands, VkPipelineBindPoint point,
                     VkPipeline pipeline) {
  const std::lock_guard lock(compiler_mutex);
  const FakeDriver::Shader shader = ShaderOf(pipeline);
  ShaderOf(commands) = shader;
  real<CmdBindPipeline>(commands, point, pipeline);
}

void CmdPushConstants(VkCommandBuffer commands, VkPipelineLayout layout,
                      VkShaderStageFlags stages, uint32_t offset, uint32_t size,
                      const void* values) {
  fake->most_push_bytes = std::max(fake->most_push_bytes, offset + size);
  real<CmdPushConstants>(commands, layout, stages, offset, size, values);
}

VkResult QueueSubmit(VkQueue queue, uint32_t count, const VkSubmitInfo* infos,
                     VkFence fence) {
  if (fake->submit != VK_SUCCESS) return fake->submit;
  return real<QueueSubmit>(queue, count, infos, fence);
}

VkResult WaitSemaphores(VkDevice device, const VkSemaphoreWaitInfo* info,
                        uint64_t timeout) {
  if (fake->wait != VK_SUCCESS) return fake->wait;
  return real<WaitSemaphores>(device, info, timeout);
}

VkResult QueueWaitIdle(VkQueue queue) {
  ++fake->idle_waits;
  return real<QueueWaitIdle>(queue);
}

VkResult DeviceWaitIdle(VkDevice device) {
  ++fake->idle_waits;
  return real<DeviceWaitIdle>(device);
}

PFN_vkVoidFunction Intercept(std::string_view name, PFN_vkVoidFunction found);

PFN_vkVoidFunction GetDeviceProcAddr(VkDevice device, const char* name) {
  return Intercept(name, real<GetDeviceProcAddr>(device, name));
}

PFN_vkVoidFunction GetInstanceProcAddr(VkInstance instance, const char* name) {
  return Intercept(name, real<GetInstanceProcAddr>(instance, name));
}

PFN_vkVoidFunction Intercept(std::string_view name, PFN_vkVoidFunction found) {
#define INTERCEPT(function)                                     \
  if (found != nullptr && name == "vk" #function) {             \
    real<function> = reinterpret_cast<PFN_vk##function>(found); \
    return reinterpret_cast<PFN_vkVoidFunction>(function);      \
  }
  INTERCEPT(AllocateMemory)
  INTERCEPT(CmdBindPipeline)
  INTERCEPT(CmdDispatch)
  INTERCEPT(CmdPushConstants)
  INTERCEPT(CreateBuffer)
  INTERCEPT(CreateComputePipelines)
  INTERCEPT(CreateDevice)
  INTERCEPT(CreateInstance)
  INTERCEPT(CreatePipelineCache)
  INTERCEPT(CreateShaderModule)
  INTERCEPT(DestroyPipeline)
  INTERCEPT(DeviceWaitIdle)
  INTERCEPT(EnumerateDeviceExtensionProperties)
  INTERCEPT(FreeMemory)
  INTERCEPT(GetDeviceProcAddr)
  INTERCEPT(GetPhysicalDeviceProperties)
  INTERCEPT(GetPhysicalDeviceProperties2)
  INTERCEPT(GetPipelineCacheData)
  INTERCEPT(QueueSubmit)
  INTERCEPT(QueueWaitIdle)
  INTERCEPT(WaitSemaphores)
#undef INTERCEPT
  return found;
}

}  // namespace

FakeDriver::FakeDriver() { fake = this; }

FakeDriver::~FakeDriver() {
  EXPECT_EQ(bytes_allocated, 0) << "device memory was not freed";
  fake = nullptr;
}

absl::StatusOr<Device> FakeDriver::Open(const Options& options) {
  STRIDA_ASSIGN_OR_RETURN(real<GetInstanceProcAddr>, internal::SystemLoader());
  return OpenWithLoader(GetInstanceProcAddr, Validated(options));
}

}  // namespace strida::vulkan
