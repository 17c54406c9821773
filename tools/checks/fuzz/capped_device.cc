#include "strida/tools/checks/fuzz/capped_device.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <variant>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/tensor/backend/backend.h"
#include "strida/tensor/backend/buffer.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/tests/forwarding_backend.h"

namespace strida::fuzz {
namespace {

class ExactBuffer final : public backend::Buffer {
 public:
  explicit ExactBuffer(int64_t size)
      : ExactBuffer(size, operator new(size, kAlignment)) {}
  ~ExactBuffer() override { operator delete(memory_, kAlignment); }

 private:
  static constexpr std::align_val_t kAlignment{16};
  ExactBuffer(int64_t size, void* memory)
      : Buffer(size, static_cast<std::byte*>(memory)), memory_(memory) {}

  void* memory_;
};

double Product(absl::Span<const int64_t> extents) {
  double product = 1;
  for (const int64_t extent : extents) product *= static_cast<double>(extent);
  return product;
}

// The work of a kernel, which its operands' sizes do not bound.
struct Steps {
  double operator()(const backend::MatMulKernel& k) const {
    return Product(k.batch) * Product({k.m, k.n, k.k});
  }
  double operator()(const backend::ConvolutionKernel& k) const {
    return Product({k.batch, k.groups, k.in_channels, k.out_channels}) *
           Product(k.window) * Product(k.output_size);
  }
  double operator()(const backend::AttentionKernel& k) const {
    return Product(k.batch) *
           Product({k.queries, k.keys, std::max(k.key_size, k.value_size)});
  }
  double operator()(const backend::RoutineKernel& k) const {
    return Product(k.inputs[0].shape) * Product(k.outputs[0].shape);
  }
  template <typename Kernel>
  double operator()(const Kernel& k) const {
    if constexpr (requires { k.shape; }) {
      return Product(k.shape);
    } else {
      return Product({k.rows, k.columns});
    }
  }
};

class CappedBackend final : public ForwardingBackend {
 public:
  explicit CappedBackend(int64_t cap)
      : ForwardingBackend(
            OpenCpuDevice({.num_threads = 1, .buffer_cache_bytes = 0}).value()),
        cap_(cap) {}

  absl::StatusOr<std::shared_ptr<backend::Buffer>> Allocate(
      int64_t size) override {
    if (size < 0) return absl::InternalError("a buffer's size is negative");
    if (size > cap_) return absl::ResourceExhaustedError("too large a buffer");
    return std::make_shared<ExactBuffer>(size);
  }
  absl::StatusOr<std::unique_ptr<backend::PreparedKernel>> Prepare(
      const backend::Kernel& kernel) override {
    if (std::visit(Steps(), kernel) > static_cast<double>(cap_)) {
      return absl::ResourceExhaustedError("too long a kernel");
    }
    return inner().Prepare(kernel);
  }

 private:
  const int64_t cap_;
};

}  // namespace

Device CappedDevice(int64_t max_bytes) {
  return Device(std::make_unique<CappedBackend>(max_bytes));
}

}  // namespace strida::fuzz
