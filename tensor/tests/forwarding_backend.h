#ifndef STRIDA_TENSOR_TESTS_FORWARDING_BACKEND_H_
#define STRIDA_TENSOR_TESTS_FORWARDING_BACKEND_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/tensor/backend/backend.h"
#include "strida/tensor/backend/buffer.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/core/dtype.h"

namespace strida {

// Does what another device does, so that a test double overrides only what it
// changes. Scratch memory comes through Allocate, and nothing is replayed.
class ForwardingBackend : public backend::Backend {
 public:
  explicit ForwardingBackend(Device device) : device_(std::move(device)) {}

  const DeviceInfo& info() const override { return inner().info(); }
  backend::FusionLimits fusion_limits() const override {
    return inner().fusion_limits();
  }
  absl::Span<const backend::Feature> features() const override {
    return inner().features();
  }
  bool Supports(const backend::Kernel& kernel) const override {
    return inner().Supports(kernel);
  }
  std::optional<backend::Tiles> TilesFor(DType dtype, int64_t k,
                                         int64_t n) const override {
    return inner().TilesFor(dtype, k, n);
  }
  absl::StatusOr<std::shared_ptr<backend::Buffer>> Allocate(
      int64_t size) override {
    return inner().Allocate(size);
  }
  absl::Status Write(backend::Binding to,
                     absl::Span<const std::byte> data) override {
    return inner().Write(to, data);
  }
  absl::Status Read(backend::Binding from,
                    absl::Span<std::byte> data) override {
    return inner().Read(from, data);
  }
  absl::StatusOr<std::unique_ptr<backend::PreparedKernel>> Prepare(
      const backend::Kernel& kernel) override {
    return inner().Prepare(kernel);
  }
  absl::Status Launch(const backend::PreparedKernel& kernel,
                      absl::Span<const backend::Binding> operands,
                      absl::Span<const uint64_t> scalars) override {
    return inner().Launch(kernel, operands, scalars);
  }
  absl::Status Flush() override { return inner().Flush(); }
  absl::Status Wait() override { return inner().Wait(); }

 protected:
  backend::Backend& inner() const { return *device_.backend(); }

 private:
  const Device device_;
};

}  // namespace strida

#endif  // STRIDA_TENSOR_TESTS_FORWARDING_BACKEND_H_
