#ifndef STRIDA_DEVICE_VULKAN_TESTING_HOST_PROGRAM_H_
#define STRIDA_DEVICE_VULKAN_TESTING_HOST_PROGRAM_H_

// A Vulkan device with one host-visible buffer, set up by hand as a program
// that uses Vulkan itself would. Any failure ends the process.

#include <cstdint>
#include <memory>
#include <mutex>

#include "absl/functional/function_ref.h"
#include "strida/device/vulkan/interop.h"
#include "strida/device/vulkan/runtime/context.h"
#include "vulkan/vulkan_core.h"

namespace strida::vulkan {

// Calls a Vulkan function that the backend has no use for.
#define STRIDA_VULKAN_CALL(context, name, ...)                             \
  reinterpret_cast<PFN_vk##name>((context).instance->vk.GetDeviceProcAddr( \
      (context).device, "vk" #name))(__VA_ARGS__)

class HostProgram {
 public:
  HostProgram(int64_t bytes, const Options& options);
  HostProgram(const HostProgram&) = delete;
  HostProgram& operator=(const HostProgram&) = delete;
  ~HostProgram();

  ExternalDevice external();
  const internal::Context& context() const { return *context_; }
  VkBuffer buffer() const { return buffer_; }
  float* mapped() const { return mapped_; }

  // Records its one command buffer anew.
  void Record(absl::FunctionRef<void(VkCommandBuffer)> record);
  void Submit();
  void WaitIdle();

 private:
  std::unique_ptr<internal::Context> context_;
  std::mutex queue_mutex_;
  VkBuffer buffer_;
  VkDeviceMemory memory_;
  float* mapped_;
  VkCommandPool pool_;
  VkCommandBuffer commands_;
};

}  // namespace strida::vulkan

#endif  // STRIDA_DEVICE_VULKAN_TESTING_HOST_PROGRAM_H_
