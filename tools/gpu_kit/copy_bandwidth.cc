#include "strida/tools/gpu_kit/copy_bandwidth.h"

#include <cstdint>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "strida/device/vulkan/interop.h"
#include "strida/device/vulkan/testing/host_program.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tools/gpu_kit/workload.h"
#include "vulkan/vulkan_core.h"

namespace strida::gpu_kit {

absl::StatusOr<double> CopyBandwidth(int device_index, Size size) {
  const int64_t bytes = BySize<int64_t>(size, 4, 64, 256) << 20;
  constexpr int kCopies = 8;
  vulkan::HostProgram program(16, {.index = device_index});
  STRIDA_ASSIGN_OR_RETURN(const Device device,
                          vulkan::Adopt(program.external()));
  STRIDA_ASSIGN_OR_RETURN(const auto buffer, device.Allocate(2 * bytes));
  STRIDA_ASSIGN_OR_RETURN(const auto range, vulkan::ExportBuffer(*buffer));
  program.Record([&](VkCommandBuffer commands) {
    const auto half = static_cast<VkDeviceSize>(bytes);
    const VkMemoryBarrier barrier = {
        VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, VK_ACCESS_TRANSFER_WRITE_BIT,
        VK_ACCESS_TRANSFER_READ_BIT | VK_ACCESS_TRANSFER_WRITE_BIT};
    for (VkDeviceSize i = 0; i < kCopies; ++i) {
      const VkBufferCopy region = {i % 2 * half, (i + 1) % 2 * half, half};
      program.context().vk.CmdCopyBuffer(commands, range.buffer, range.buffer,
                                         1, &region);
      program.context().vk.CmdPipelineBarrier(
          commands, VK_PIPELINE_STAGE_TRANSFER_BIT,
          VK_PIPELINE_STAGE_TRANSFER_BIT, 0, 1, &barrier, 0, nullptr, 0,
          nullptr);
    }
  });
  const auto copy = [&] {
    program.Submit();
    program.WaitIdle();
    return absl::OkStatus();
  };
  STRIDA_ASSIGN_OR_RETURN(const Timing seconds,
                          Time(size, copy, absl::OkStatus));
  return 2.0 * kCopies * static_cast<double>(bytes) / seconds.best;
}

}  // namespace strida::gpu_kit
