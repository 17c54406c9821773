#include "strida/device/vulkan/interop.h"

#include <cstdint>
#include <memory>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/functional/any_invocable.h"
#include "absl/status/statusor.h"
#include "strida/device/vulkan/options.h"
#include "strida/device/vulkan/runtime/context.h"
#include "strida/device/vulkan/runtime/hardware.h"
#include "strida/device/vulkan/runtime/instance.h"
#include "strida/device/vulkan/runtime/vulkan_backend.h"
#include "strida/device/vulkan/runtime/vulkan_buffer.h"
#include "strida/tensor/backend/buffer.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/status_macros.h"
#include "vulkan/vulkan_core.h"

namespace strida::vulkan {

using internal::Context;
using internal::VulkanBackend;
using strida::internal::Invalid;

absl::StatusOr<Device> OpenWithLoader(PFN_vkGetInstanceProcAddr loader,
                                      const Options& options) {
  if (loader == nullptr) return Invalid("OpenWithLoader: the loader is null");
  return VulkanBackend::Open(Context::Create(loader, options), options);
}

absl::StatusOr<Device> Adopt(const ExternalDevice& external,
                             const Options& options) {
  if (!external.loader || !external.instance || !external.physical_device ||
      !external.device || !external.queue) {
    return Invalid(
        "Adopt: the loader, the instance, both devices and the queue are "
        "needed");
  }
  STRIDA_ASSIGN_OR_RETURN(
      auto instance,
      internal::Instance::Borrow(external.loader, external.instance));
  const internal::Features enabled = {
      .float16 = external.float16 || external.cooperative_matrix,
      .float64 = external.float64,
      .storage8 = external.storage8,
      .storage16 = external.storage16,
      .cooperative_matrix = external.cooperative_matrix,
      .bf16_matrices = external.bf16_matrices,
      .byte_matrices = external.byte_matrices,
      .integer_dots = external.integer_dots};
  return VulkanBackend::Open(
      Context::Borrow(
          std::move(instance), external.physical_device, external.device,
          {external.queue, external.queue_family, external.queue_mutex},
          enabled, options),
      options);
}

absl::StatusOr<std::shared_ptr<backend::Buffer>> ImportBuffer(
    const Device& device, const BufferRange& range,
    absl::AnyInvocable<void() &&> release) {
  absl::Cleanup release_on_failure = [&] {
    if (release) std::move(release)();
  };
  STRIDA_ASSIGN_OR_RETURN(VulkanBackend * backend, VulkanBackend::Of(device));
  if (!range.buffer) return Invalid("ImportBuffer: the buffer is null");
  const Context& context = backend->context();
  VkMemoryRequirements needs;
  context.vk.GetBufferMemoryRequirements(context.device, range.buffer, &needs);
  if (range.offset < 0 || range.size < 0 ||
      static_cast<uint64_t>(range.offset) + range.size > needs.size) {
    return Invalid("ImportBuffer: ", range.size, " bytes at offset ",
                   range.offset, " do not lie in a buffer of ", needs.size);
  }
  const uint64_t address = context.AddressOf(range.buffer) + range.offset;
  if (address % 16 != 0 || range.size % 4 != 0) {
    return Invalid(
        "ImportBuffer: the range must start at a multiple of 16 bytes and be a "
        "multiple of 4 long");
  }
  std::move(release_on_failure).Cancel();
  auto buffer = std::make_shared<internal::BorrowedBuffer>(
      backend->stream(), range.buffer, range.offset, range.size, address,
      std::move(release));
  device.Adopt(*buffer);
  return buffer;
}

absl::StatusOr<BufferRange> ExportBuffer(const backend::Buffer& buffer) {
  STRIDA_ASSIGN_OR_RETURN(VulkanBackend * backend,
                          VulkanBackend::Of(buffer.device()));
  STRIDA_RETURN_IF_ERROR(backend->errors().Verify(buffer, 0, buffer.size()));
  internal::Block& block = internal::VulkanBuffer::Of(buffer).block();
  block.is_exported = true;
  return BufferRange{block.buffer, block.offset, buffer.size()};
}

}  // namespace strida::vulkan
