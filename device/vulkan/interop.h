#ifndef STRIDA_DEVICE_VULKAN_INTEROP_H_
#define STRIDA_DEVICE_VULKAN_INTEROP_H_

// For programs that use Vulkan themselves.

#include <cstdint>
#include <memory>
#include <mutex>

#include "absl/functional/any_invocable.h"
#include "absl/status/statusor.h"
#include "strida/device/vulkan/options.h"
#include "strida/tensor/backend/buffer.h"
#include "strida/tensor/backend/device.h"
#include "vulkan/vulkan_core.h"

namespace strida::vulkan {

// As Open(), through the caller's loader or statically linked driver.
absl::StatusOr<Device> OpenWithLoader(PFN_vkGetInstanceProcAddr loader,
                                      const Options& options = {});

// A Vulkan 1.2 device with bufferDeviceAddress and timelineSemaphore enabled.
// It must outlive the Device and every tensor on that.
struct ExternalDevice {
  PFN_vkGetInstanceProcAddr loader = nullptr;
  VkInstance instance = VK_NULL_HANDLE;
  VkPhysicalDevice physical_device = VK_NULL_HANDLE;
  VkDevice device = VK_NULL_HANDLE;
  VkQueue queue = VK_NULL_HANDLE;  // It must support compute.
  uint32_t queue_family = 0;
  // Held around each submission. Needed if another thread may use the queue.
  std::mutex* queue_mutex = nullptr;

  // The optional features that it has enabled.
  bool float16 = false;    // shaderFloat16
  bool float64 = false;    // shaderFloat64
  bool storage8 = false;   // storageBuffer8BitAccess
  bool storage16 = false;  // storageBuffer16BitAccess
  // cooperativeMatrix, shaderFloat16, vulkanMemoryModel and its DeviceScope,
  // subgroupSizeControl and computeFullSubgroups.
  bool cooperative_matrix = false;
  // With that, shaderBFloat16Type and shaderBFloat16CooperativeMatrix.
  bool bf16_matrices = false;
  bool byte_matrices = false;  // With cooperative_matrix, shaderInt8.
  bool integer_dots = false;   // shaderIntegerDotProduct
};

// Computes on the caller's device and queue. The work sees what was submitted
// to that queue before it, and after Device::Flush() what is submitted sees the
// work: no barrier or semaphore is needed. The options' index and validation do
// not apply.
absl::StatusOr<Device> Adopt(const ExternalDevice& external,
                             const Options& options = {});

struct BufferRange {
  VkBuffer buffer = VK_NULL_HANDLE;
  int64_t offset = 0;
  int64_t size = 0;
};

// Makes the caller's memory usable with WrapBuffer(), with no copy. The buffer
// needs the usages SHADER_DEVICE_ADDRESS, STORAGE_BUFFER, TRANSFER_SRC and
// TRANSFER_DST. The range must start at a multiple of 16 bytes and be a
// multiple of 4 long. `release` is called once no tensor or queued work uses
// it, which the last tensor's destructor waits for; also if this fails.
absl::StatusOr<std::shared_ptr<backend::Buffer>> ImportBuffer(
    const Device& device, const BufferRange& range,
    absl::AnyInvocable<void() &&> release = nullptr);

// Where a buffer of a Vulkan device lies. It may be reused once the buffer is
// dropped, so hold that until your own work on it is done. As a read does, this
// gives the error of failed work whose results the buffer holds. It waits only
// if those depend on indices that have yet to be checked.
absl::StatusOr<BufferRange> ExportBuffer(const backend::Buffer& buffer);

}  // namespace strida::vulkan

#endif  // STRIDA_DEVICE_VULKAN_INTEROP_H_
