#include "scalar_device.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "kernels.h"
#include "strida/tensor/backend/backend.h"
#include "strida/tensor/backend/buffer.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/backend/kernel.h"

namespace app {
namespace {

namespace backend = strida::backend;

// A real backend would compile the kernel; this one keeps its description.
struct Prepared final : backend::PreparedKernel {
  explicit Prepared(backend::Kernel kernel) : kernel(std::move(kernel)) {}
  backend::Kernel kernel;
};

// It queues nothing and has no state, so it needs no Flush, Wait or lock.
class ScalarBackend final : public backend::Backend {
 public:
  const strida::DeviceInfo& info() const override { return info_; }

  absl::StatusOr<std::shared_ptr<backend::Buffer>> Allocate(
      int64_t size) override {
    void* data = size <= kLargestBuffer
                     ? std::malloc(std::max<int64_t>(size, 1))
                     : nullptr;
    if (data == nullptr) return absl::ResourceExhaustedError("out of memory");
    return std::make_shared<Memory>(size, data);
  }

  absl::Status Write(backend::Binding to,
                     absl::Span<const std::byte> data) override {
    std::copy(data.begin(), data.end(), Memory::At(to));
    return absl::OkStatus();
  }

  absl::Status Read(backend::Binding from,
                    absl::Span<std::byte> data) override {
    std::copy_n(Memory::At(from), data.size(), data.begin());
    return absl::OkStatus();
  }

  absl::StatusOr<std::unique_ptr<backend::PreparedKernel>> Prepare(
      const backend::Kernel& kernel) override {
    return std::make_unique<Prepared>(kernel);
  }

  absl::Status Launch(const backend::PreparedKernel& kernel,
                      absl::Span<const backend::Binding> operands,
                      absl::Span<const uint64_t> scalars) override {
    return RunKernel(static_cast<const Prepared&>(kernel).kernel, operands,
                     scalars);
  }

 private:
  static constexpr int64_t kLargestBuffer = int64_t{1} << 32;

  strida::DeviceInfo info_ = {.name = "scalar",
                              .description = "one element at a time"};
};

}  // namespace

strida::Device OpenScalarDevice() {
  return strida::Device(std::make_unique<ScalarBackend>());
}

}  // namespace app
