#ifndef STRIDA_TOOLS_CHECKS_AMD_COMPILER_KERNEL_LOG_H_
#define STRIDA_TOOLS_CHECKS_AMD_COMPILER_KERNEL_LOG_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/tensor/backend/backend.h"
#include "strida/tensor/backend/buffer.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/backend/kernel.h"

namespace strida::amd_compiler {

// A backend that is planned for as `model` is, and only notes the kernels that
// are launched. It has no memory, and reads zeros.
class KernelLog final : public backend::Backend {
 public:
  explicit KernelLog(const Backend& model) : model_(model) {}

  // Those since the last call.
  std::vector<backend::Kernel> Take() { return std::exchange(launched_, {}); }

  const DeviceInfo& info() const override { return model_.info(); }
  backend::FusionLimits fusion_limits() const override {
    return model_.fusion_limits();
  }
  absl::Span<const backend::Feature> features() const override {
    return model_.features();
  }
  bool Supports(const backend::Kernel& kernel) const override {
    return model_.Supports(kernel);
  }
  absl::StatusOr<std::shared_ptr<backend::Buffer>> Allocate(
      int64_t size) override {
    return std::make_shared<Nothing>(size);
  }
  absl::Status Write(backend::Binding, absl::Span<const std::byte>) override {
    return absl::OkStatus();
  }
  absl::Status Read(backend::Binding, absl::Span<std::byte> data) override {
    absl::c_fill(data, std::byte{0});
    return absl::OkStatus();
  }
  absl::StatusOr<std::unique_ptr<backend::PreparedKernel>> Prepare(
      const backend::Kernel& kernel) override {
    return std::make_unique<Kept>(kernel);
  }
  absl::Status Launch(const backend::PreparedKernel& prepared,
                      absl::Span<const backend::Binding>,
                      absl::Span<const uint64_t>) override {
    launched_.push_back(static_cast<const Kept&>(prepared).kernel);
    return absl::OkStatus();
  }

 private:
  struct Nothing final : backend::Buffer {
    explicit Nothing(int64_t size) : Buffer(size, nullptr) {}
  };
  struct Kept final : backend::PreparedKernel {
    explicit Kept(backend::Kernel kernel) : kernel(std::move(kernel)) {}
    backend::Kernel kernel;
  };

  const Backend& model_;
  std::vector<backend::Kernel> launched_;
};

}  // namespace strida::amd_compiler

#endif  // STRIDA_TOOLS_CHECKS_AMD_COMPILER_KERNEL_LOG_H_
