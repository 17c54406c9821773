#ifndef STRIDA_DEVICE_CPU_KERNELS_KERNELS_H_
#define STRIDA_DEVICE_CPU_KERNELS_KERNELS_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/device/cpu/runtime/context.h"
#include "strida/device/cpu/simd/routines.h"
#include "strida/tensor/backend/backend.h"
#include "strida/tensor/backend/buffer.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/core/dtype.h"

namespace strida::internal::cpu {

using Bindings = absl::Span<const backend::Binding>;
using Scalars = absl::Span<const uint64_t>;

inline std::byte* Data(const backend::Binding& binding) {
  return binding.buffer->host_data() + binding.offset;
}

inline int64_t CeilDiv(int64_t a, int64_t b) { return (a + b - 1) / b; }
inline int64_t RoundUp(int64_t a, int64_t b) { return CeilDiv(a, b) * b; }

// A kernel with every decision made, so that running it allocates nothing.
class CpuKernel : public backend::PreparedKernel {
 public:
  virtual absl::Status Run(Bindings operands, Scalars scalars) const = 0;
};

using KernelOr = absl::StatusOr<std::unique_ptr<backend::PreparedKernel>>;

// The result refers to `context`.
KernelOr Prepare(const backend::MapKernel& kernel, Context& context);
KernelOr Prepare(const backend::ReduceKernel& kernel, Context& context);
KernelOr Prepare(const backend::MatMulKernel& kernel, Context& context);
KernelOr Prepare(const backend::GatherKernel& kernel, Context& context);
KernelOr Prepare(const backend::ScatterKernel& kernel, Context& context);
KernelOr Prepare(const backend::ScanKernel& kernel, Context& context);
KernelOr Prepare(const backend::SortKernel& kernel, Context& context);
KernelOr Prepare(const backend::SoftmaxKernel& kernel, Context& context);
KernelOr Prepare(const backend::NormalizeKernel& kernel, Context& context);
KernelOr Prepare(const backend::ConvolutionKernel& kernel, Context& context);
KernelOr Prepare(const backend::AttentionKernel& kernel, Context& context);

// See Backend::Supports and Backend::TilesFor.
bool SupportsMatMul(const backend::MatMulKernel& kernel,
                    const Routines& routines);
std::optional<backend::Tiles> MatMulTiles(DType dtype, int64_t k, int64_t n,
                                          const Routines& routines);

}  // namespace strida::internal::cpu

#endif  // STRIDA_DEVICE_CPU_KERNELS_KERNELS_H_
