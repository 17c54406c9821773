#ifndef STRIDA_DEVICE_VULKAN_RUNTIME_VULKAN_BACKEND_H_
#define STRIDA_DEVICE_VULKAN_RUNTIME_VULKAN_BACKEND_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/device/vulkan/counters.h"
#include "strida/device/vulkan/kernels/capabilities.h"
#include "strida/device/vulkan/options.h"
#include "strida/device/vulkan/runtime/context.h"
#include "strida/device/vulkan/runtime/error_tracker.h"
#include "strida/device/vulkan/runtime/launcher.h"
#include "strida/device/vulkan/runtime/memory_pool.h"
#include "strida/device/vulkan/runtime/pipelines.h"
#include "strida/device/vulkan/runtime/stream.h"
#include "strida/device/vulkan/runtime/tuner.h"
#include "strida/tensor/backend/backend.h"
#include "strida/tensor/backend/buffer.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/backend/kernel.h"

namespace strida::vulkan::internal {

// Prepare has the Tuner choose and compile a Recipe. Launch has the Launcher
// record its passes on the Stream.
class VulkanBackend final : public backend::Backend {
 public:
  static absl::StatusOr<Device> Open(
      absl::StatusOr<std::unique_ptr<Context>> context, const Options& options);
  // InvalidArgument if the device is of another kind, and Unavailable if it was
  // inherited.
  static absl::StatusOr<VulkanBackend*> Of(const Device& device);

  ~VulkanBackend() override;

  const DeviceInfo& info() const override { return info_; }
  absl::Span<const backend::Feature> features() const override;
  bool Supports(const backend::Kernel& kernel) const override;
  absl::StatusOr<std::shared_ptr<backend::Buffer>> Allocate(
      int64_t size) override;
  absl::Status Write(backend::Binding to,
                     absl::Span<const std::byte> data) override;
  absl::Status Read(backend::Binding from, absl::Span<std::byte> data) override;
  void Anticipate(absl::Span<const backend::Kernel* const> kernels) override;
  absl::StatusOr<std::unique_ptr<backend::PreparedKernel>> Prepare(
      const backend::Kernel& kernel) override;
  absl::Status Launch(const backend::PreparedKernel& kernel,
                      absl::Span<const backend::Binding> operands,
                      absl::Span<const uint64_t> scalars) override;
  std::unique_ptr<backend::Replay> NewReplay(
      const backend::Sequence& sequence) override;
  absl::Status Flush() override;
  absl::Status Wait() override;

  const Context& context() const { return *parts_->context; }
  Stream& stream() const { return parts_->stream; }
  ErrorTracker& errors() const { return parts_->errors; }
  std::vector<Property> Describe() const;
  Counters counters() const;
  absl::Status ReleaseCachedMemory();

 private:
  // All that calls Vulkan when it is destroyed, each before what it needs.
  struct Parts {
    Parts(std::unique_ptr<Context> own_context,
          const Capabilities& capabilities, const Options& options)
        : context(std::move(own_context)),
          pool(*context),
          pipelines(*context, options),
          stream(*context, pool),
          launcher(pool, stream),
          errors(stream),
          tuner(capabilities, options, pipelines, launcher) {}

    std::unique_ptr<Context> context;
    MemoryPool pool;
    Pipelines pipelines;
    Stream stream;
    Launcher launcher;
    ErrorTracker errors;
    Tuner tuner;
  };

  VulkanBackend(std::unique_ptr<Context> context, const Options& options);

  // Comes before any lock or call to Vulkan.
  absl::Status CheckNotInherited() const;
  Launcher& launcher() const { return parts_->launcher; }

  std::unique_ptr<Parts> parts_;
  DeviceInfo info_;
  Capabilities capabilities_;  // The context's, less what proved faulty.
  std::atomic<int64_t> bytes_uploaded_ = 0;
  std::atomic<int64_t> bytes_downloaded_ = 0;
};

}  // namespace strida::vulkan::internal

#endif  // STRIDA_DEVICE_VULKAN_RUNTIME_VULKAN_BACKEND_H_
