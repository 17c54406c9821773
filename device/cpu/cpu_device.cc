#include "strida/device/cpu/cpu_device.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "absl/base/no_destructor.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/types/span.h"
#include "strida/device/cpu/byte_convolution/byte_convolution.h"
#include "strida/device/cpu/host/host.h"
#include "strida/device/cpu/kernels/kernels.h"
#include "strida/device/cpu/quantized/quantized_product.h"
#include "strida/device/cpu/runtime/context.h"
#include "strida/device/cpu/runtime/worker_pool.h"
#include "strida/device/cpu/simd/routines.h"
#include "strida/device/cpu/thread_pool.h"
#include "strida/tensor/backend/backend.h"
#include "strida/tensor/backend/buffer.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/os/fork.h"
#include "strida/tensor/core/os/threads.h"

namespace strida {
namespace internal::cpu {
namespace {

constexpr int kMaxThreads = 1024;
// Wider heads no longer fit in the cache, and do better as plain products.
constexpr int64_t kMaxAttentionWidth = 512;

const backend::ConvolutionKernel* AsByteConvolution(
    const backend::Kernel& kernel) {
  const auto* convolution = std::get_if<backend::ConvolutionKernel>(&kernel);
  return convolution != nullptr && convolution->bytes ? convolution : nullptr;
}

class CpuBackend final : public backend::Backend {
 public:
  CpuBackend(const Routines& routines, std::shared_ptr<ThreadPool> pool,
             const CpuOptions& options)
      : context_(routines, std::move(pool), options.buffer_cache_bytes,
                 options.packed_weight_bytes),
        info_{.name = "cpu",
              .description = absl::StrCat(
                  routines.target, ", ", context_.num_threads(),
                  context_.num_threads() == 1 ? " thread" : " threads"),
              .is_host = true} {}

  const DeviceInfo& info() const override { return info_; }

  absl::Span<const backend::Feature> features() const override {
    using enum backend::Feature;
    static constexpr backend::Feature kFeatures[] = {
        kSoftmax,           kNormalize,
        kConvolution,       kAttention,
        kAttentionKeyRange, kAttentionMaskRules,
        kTiledMatMul,       kMixedMatMul,
        kByteMatMul,        kByteConvolution,
        kQuantizedMatMul,   kRoundedMatMul,
        kMixedAttention,    kRoutine};
    return kFeatures;
  }

  bool Supports(const backend::Kernel& kernel) const override {
    if (const auto* product = std::get_if<backend::MatMulKernel>(&kernel)) {
      return product->b_quantized
                 ? HasQuantizedProducts(context_.routines())
                 : SupportsMatMul(*product, context_.routines());
    }
    if (const auto* routine = std::get_if<backend::RoutineKernel>(&kernel)) {
      return SupportsRoutine(*routine);
    }
    if (AsByteConvolution(kernel) != nullptr) {
      return SupportsByteConvolutions(context_.routines());
    }
    const auto* attention = std::get_if<backend::AttentionKernel>(&kernel);
    return attention == nullptr ||
           std::max(attention->key_size, attention->value_size) <=
               kMaxAttentionWidth;
  }

  std::optional<backend::Tiles> TilesFor(DType dtype, int64_t k,
                                         int64_t n) const override {
    return MatMulTiles(dtype, k, n, context_.routines());
  }

  absl::StatusOr<std::shared_ptr<backend::Buffer>> Allocate(
      int64_t size) override {
    return context_.memory().NewBuffer(size);
  }

  absl::StatusOr<std::shared_ptr<backend::Buffer>> AllocateScratch(
      int64_t size) override {
    return context_.memory().NewBuffer(size, /*is_scratch=*/true);
  }

  void ReleaseIdleMemory() override { context_.memory().FreeCached(); }

  absl::Status Write(backend::Binding to,
                     absl::Span<const std::byte> data) override {
    std::ranges::copy(data, Data(to));
    return absl::OkStatus();
  }

  absl::Status Read(backend::Binding from,
                    absl::Span<std::byte> data) override {
    std::copy_n(Data(from), data.size(), data.data());
    return absl::OkStatus();
  }

  absl::StatusOr<std::unique_ptr<backend::PreparedKernel>> Prepare(
      const backend::Kernel& kernel) override {
    const os::ForkDelay delay;  // A first kernel initializes statics.
    if (const auto* bytes = AsByteConvolution(kernel)) {
      return PrepareByteConvolution(*bytes, context_);
    }
    const auto* product = std::get_if<backend::MatMulKernel>(&kernel);
    if (product != nullptr && product->b_quantized) {
      return PrepareQuantizedProduct(*product, context_);
    }
    return std::visit(
        [&](const auto& kind) { return cpu::Prepare(kind, context_); }, kernel);
  }

  absl::Status Launch(const backend::PreparedKernel& kernel, Bindings operands,
                      Scalars scalars) override {
    return static_cast<const CpuKernel&>(kernel).Run(operands, scalars);
  }

 private:
  Context context_;
  DeviceInfo info_;
};

absl::StatusOr<const Routines*> FindRoutines(const std::string& target) {
  for (const Routines& routines : SupportedRoutines()) {
    if (target.empty() || target == routines.target) return &routines;
  }
  return Invalid("OpenCpuDevice: no SIMD target \"", target,
                 "\" on this machine, which has ",
                 absl::StrJoin(CpuSimdTargets(), ", "));
}

absl::StatusOr<Device> Open(const CpuOptions& options) {
  if (options.num_threads < 0 || options.num_threads > kMaxThreads) {
    return Invalid("OpenCpuDevice: num_threads is ", options.num_threads,
                   ", outside 0 to ", kMaxThreads);
  }
  if (options.num_threads != 0 && options.thread_pool != nullptr) {
    return Invalid("OpenCpuDevice: set num_threads or thread_pool, not both");
  }
  if (options.buffer_cache_bytes < 0) {
    return Invalid("OpenCpuDevice: buffer_cache_bytes is negative");
  }
  if (options.packed_weight_bytes < 0) {
    return Invalid("OpenCpuDevice: packed_weight_bytes is negative");
  }
  const absl::StatusOr<const Routines*> routines =
      FindRoutines(options.simd_target);
  if (!routines.ok()) return routines.status();
  std::shared_ptr<ThreadPool> pool = options.thread_pool;
  if (pool == nullptr) {
    pool = NewWorkerPool(options.num_threads != 0 ? options.num_threads
                                                  : os::AvailableProcessors());
  }
  return Device(
      std::make_unique<CpuBackend>(**routines, std::move(pool), options));
}

}  // namespace
}  // namespace internal::cpu

// A child would wait for ever for a static that another thread of its parent
// was initializing, as each of these may.

Device CpuDevice() {
  const os::ForkDelay delay;
  static const absl::NoDestructor<Device> kShared(*internal::cpu::Open({}));
  return *kShared;
}

absl::StatusOr<Device> OpenCpuDevice(const CpuOptions& options) {
  const os::ForkDelay delay;
  return internal::cpu::Open(options);
}

std::vector<std::string> CpuSimdTargets() {
  const os::ForkDelay delay;
  std::vector<std::string> names;
  for (const auto& routines : internal::cpu::SupportedRoutines()) {
    names.emplace_back(routines.target);
  }
  return names;
}

}  // namespace strida
