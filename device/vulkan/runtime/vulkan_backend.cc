#include "strida/device/vulkan/runtime/vulkan_backend.h"

#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "absl/debugging/leak_check.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "strida/device/vulkan/counters.h"
#include "strida/device/vulkan/kernels/footprint.h"
#include "strida/device/vulkan/options.h"
#include "strida/device/vulkan/runtime/allocator.h"
#include "strida/device/vulkan/runtime/context.h"
#include "strida/device/vulkan/runtime/description.h"
#include "strida/device/vulkan/runtime/error_tracker.h"
#include "strida/device/vulkan/runtime/exit.h"
#include "strida/device/vulkan/runtime/launcher.h"
#include "strida/device/vulkan/runtime/prepared.h"
#include "strida/device/vulkan/runtime/replay.h"
#include "strida/device/vulkan/runtime/self_test.h"
#include "strida/device/vulkan/runtime/stream.h"
#include "strida/device/vulkan/runtime/vulkan_buffer.h"
#include "strida/tensor/backend/backend.h"
#include "strida/tensor/backend/buffer.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/status_macros.h"

namespace strida::vulkan::internal {

using backend::Binding;

VulkanBackend::VulkanBackend(std::unique_ptr<Context> context,
                             const Options& options)
    : info_{context->is_borrowed ? "vulkan:external"
                                 : absl::StrCat("vulkan:", options.index),
            context->hardware.Description()},
      capabilities_(context->capabilities) {
  parts_ = std::make_unique<Parts>(std::move(context), capabilities_, options);
}

VulkanBackend::~VulkanBackend() {
  RemoveOpenBackend(this);
  if (IsExiting() || context().is_inherited()) {
    absl::IgnoreLeak(parts_.release());
  }
}

absl::StatusOr<Device> VulkanBackend::Open(
    absl::StatusOr<std::unique_ptr<Context>> context, const Options& options) {
  if (!context.ok()) return context.status();
  std::unique_ptr<VulkanBackend> backend(
      new VulkanBackend(*std::move(context), options));
  STRIDA_RETURN_IF_ERROR(backend->parts_->pool.Initialize());
  STRIDA_RETURN_IF_ERROR(backend->stream().Initialize());
  // This also has the driver set up its compiler, and so register its exit
  // handlers, before ours is.
  if (!options.trust_driver) {
    STRIDA_RETURN_IF_ERROR(DropFaultyPaths(*backend, backend->capabilities_));
  }
  AddOpenBackend(backend.get());
  return Device(std::move(backend));
}

absl::StatusOr<VulkanBackend*> VulkanBackend::Of(const Device& device) {
  if (!IsOpenBackend(device.backend())) {
    return strida::internal::Invalid(device, " is not a Vulkan device");
  }
  auto* backend = static_cast<VulkanBackend*>(device.backend());
  STRIDA_RETURN_IF_ERROR(backend->CheckNotInherited());
  return backend;
}

absl::Status VulkanBackend::CheckNotInherited() const {
  if (!context().is_inherited()) return absl::OkStatus();
  return absl::UnavailableError(
      absl::StrCat(info_.name,
                   " was opened before this process was forked; its tensors "
                   "stay with the parent, so open the device again"));
}

absl::Span<const backend::Feature> VulkanBackend::features() const {
  using enum backend::Feature;
  static constexpr backend::Feature kFeatures[] = {kReplay,
                                                   kSoftmax,
                                                   kNormalize,
                                                   kConvolution,
                                                   kAttention,
                                                   kAttentionKeyRange,
                                                   kAttentionMaskRules,
                                                   kMixedMatMul,
                                                   kByteMatMul,
                                                   kQuantizedMatMul,
                                                   kByteConvolution,
                                                   kMixedAttention,
                                                   kRoutine,
                                                   kRoundedMatMul,
                                                   kNarrowQuantizedMatMul,
                                                   kNormalizedMatMul};
  return kFeatures;
}

bool VulkanBackend::Supports(const backend::Kernel& kernel) const {
  return CheckNotInherited().ok() && parts_->tuner.Supports(kernel);
}

std::vector<Property> VulkanBackend::Describe() const {
  return DescribeDevice(context(), capabilities_, parts_->tuner.Findings());
}

Counters VulkanBackend::counters() const {
  Counters counters = {.bytes_uploaded = bytes_uploaded_,
                       .bytes_downloaded = bytes_downloaded_};
  parts_->pool.AddCounters(counters);
  parts_->pipelines.AddCounters(counters);
  parts_->stream.AddCounters(counters);
  parts_->tuner.AddCounters(counters);
  return counters;
}

absl::Status VulkanBackend::Flush() {
  STRIDA_RETURN_IF_ERROR(CheckNotInherited());
  return stream().Flush();
}

absl::Status VulkanBackend::Wait() {
  STRIDA_RETURN_IF_ERROR(CheckNotInherited());
  STRIDA_RETURN_IF_ERROR(stream().Wait());
  return errors().TakeUnheard();
}

absl::Status VulkanBackend::ReleaseCachedMemory() {
  STRIDA_RETURN_IF_ERROR(CheckNotInherited());
  return launcher().ReleaseCachedMemory();
}

absl::StatusOr<std::shared_ptr<backend::Buffer>> VulkanBackend::Allocate(
    int64_t size) {
  STRIDA_RETURN_IF_ERROR(CheckNotInherited());
  STRIDA_ASSIGN_OR_RETURN(auto block,
                          launcher().Acquire(MemoryKind::kTensor, size));
  return std::make_shared<PooledBuffer>(parts_->pool, size, std::move(block));
}

absl::Status VulkanBackend::Write(Binding to,
                                  absl::Span<const std::byte> data) {
  STRIDA_RETURN_IF_ERROR(CheckNotInherited());
  if (data.empty()) return absl::OkStatus();
  const auto size = static_cast<int64_t>(data.size());
  bytes_uploaded_ += size;
  STRIDA_RETURN_IF_ERROR(stream().Upload(data, BlockOf(to), to.offset));
  if (!ErrorTracker::Concerns({to})) return absl::OkStatus();
  return errors().Record(
      {to}, {{.use = Footprint::Use::kOverwrite, .run_bytes = size}}, nullptr);
}

absl::Status VulkanBackend::Read(Binding from, absl::Span<std::byte> data) {
  STRIDA_RETURN_IF_ERROR(CheckNotInherited());
  Block& block = BlockOf(from);
  if (data.empty()) {
    STRIDA_RETURN_IF_ERROR(stream().Wait(block.last_use));
    return errors().Verify(*from.buffer, 0, from.buffer->size());
  }
  const auto size = static_cast<int64_t>(data.size());
  bytes_downloaded_ += size;
  STRIDA_RETURN_IF_ERROR(launcher().Read(block, from.offset, data));
  return errors().Verify(*from.buffer, from.offset, size);
}

void VulkanBackend::Anticipate(
    absl::Span<const backend::Kernel* const> kernels) {
  if (CheckNotInherited().ok()) parts_->tuner.Anticipate(kernels);
}

absl::StatusOr<std::unique_ptr<backend::PreparedKernel>> VulkanBackend::Prepare(
    const backend::Kernel& kernel) {
  STRIDA_RETURN_IF_ERROR(CheckNotInherited());
  STRIDA_ASSIGN_OR_RETURN(Runnable tuned, parts_->tuner.Build(kernel));
  return std::make_unique<Prepared>(kernel, std::move(tuned), parts_->tuner);
}

absl::Status VulkanBackend::Launch(const backend::PreparedKernel& kernel,
                                   absl::Span<const Binding> operands,
                                   absl::Span<const uint64_t> scalars) {
  STRIDA_RETURN_IF_ERROR(CheckNotInherited());
  STRIDA_ASSIGN_OR_RETURN(const Runnable* runnable,
                          Prepared::Of(kernel).For(operands));
  STRIDA_ASSIGN_OR_RETURN(std::shared_ptr<Outcome> outcome,
                          launcher().Run(*runnable, operands, scalars));
  if (!outcome && !ErrorTracker::Concerns(operands)) return absl::OkStatus();
  return errors().Record(operands, runnable->recipe.footprints,
                         std::move(outcome));
}

std::unique_ptr<backend::Replay> VulkanBackend::NewReplay(
    const backend::Sequence& sequence) {
  return MakeReplay(sequence, launcher(), errors());
}

}  // namespace strida::vulkan::internal
