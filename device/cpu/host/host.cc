#include "strida/device/cpu/host/host.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "absl/container/inlined_vector.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "strida/device/cpu/kernels/grid.h"
#include "strida/device/cpu/kernels/kernels.h"
#include "strida/device/cpu/kernels/packer.h"
#include "strida/device/cpu/runtime/context.h"
#include "strida/device/cpu/simd/routines.h"
#include "strida/tensor/backend/buffer.h"
#include "strida/tensor/backend/host.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/backend/program.h"
#include "strida/tensor/backend/routine.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/status_macros.h"

namespace strida::internal::cpu {
namespace {

using backend::HostProduct;

// A block of `b` takes half of a large L2.
constexpr int64_t kDepth = 256, kRowBytes = 2048;
constexpr int64_t kPanelBytes = kDepth * kRowBytes;
// The rows of `a` that are made contiguous at a time, if they are not.
constexpr int64_t kStagedRows = 8 * kGemmTileRows;
constexpr int64_t kStagedBytes =
    kStagedRows * (kDepth + kGranule) * sizeof(double);

Packer::Matrix From(const HostProduct::Factor& factor, int64_t row,
                    int64_t column, int64_t size) {
  return {AddressOf(factor.data) +
              (row * factor.row_stride + column * factor.column_stride) * size,
          factor.row_stride, factor.column_stride};
}

class HostedRoutine final : public CpuKernel, public backend::Host {
 public:
  explicit HostedRoutine(Context& context) : context_(context) {}

  absl::Status Plan(const backend::RoutineKernel& kernel) {
    STRIDA_ASSIGN_OR_RETURN(routine_,
                            kernel.routine->prepare_for_host(kernel, *this));
    return absl::OkStatus();
  }

  absl::Status Run(Bindings operands, Scalars /*scalars*/) const override {
    absl::InlinedVector<std::byte*, 8> pointers;
    for (const backend::Binding& operand : operands)
      pointers.push_back(Data(operand));
    return routine_->Run(pointers);
  }

  int num_threads() const override { return context_.num_threads(); }
  int64_t simd_targets() const override { return context_.routines().targets; }

  absl::StatusOr<std::shared_ptr<backend::Buffer>> AllocateScratch(
      int64_t size) override {
    return context_.memory().NewBuffer(size, /*is_scratch=*/true);
  }

  absl::Status Run(const Host::Job& job, Body body) override {
    return context_.Run({job.items, job.nanoseconds, job.scratch_bytes}, body);
  }

  int64_t product_scratch_bytes() const override {
    return kPanelBytes + kStagedBytes;
  }

  void MultiplyHere(const HostProduct& product,
                    std::byte* scratch) const override {
    const Packer packer(product.dtype, context_.routines());
    const int64_t columns = kRowBytes / packer.size();
    const int64_t step = Packer::DepthStep(product.k, kDepth);
    for (int64_t column = 0; column < product.n; column += columns) {
      for (int64_t depth = 0; depth < product.k; depth += step) {
        MultiplyBlock(product,
                      {depth, column, std::min(step, product.k - depth),
                       std::min(columns, product.n - column)},
                      packer, scratch);
      }
    }
  }

 private:
  // Of `b`.
  struct Block {
    int64_t row, column, rows, columns;
  };

  void MultiplyBlock(const HostProduct& product, const Block& block,
                     const Packer& packer, std::byte* scratch) const {
    const int64_t size = packer.size(), width = packer.gemm().panel_width;
    const int64_t k = block.rows;
    packer.Pack(From(product.b, block.row, block.column, size), k,
                block.columns, scratch);
    if (product.use == HostProduct::Use::kSubtract) {
      context_.routines().loops[backend::Op::kNegate][product.dtype](
          scratch, scratch, nullptr, nullptr,
          RoundUp(packer.PanelElements(k, block.columns), kGranule), 0);
    }
    const bool stages = !packer.IsReady(product.a.column_stride);
    const int64_t step = stages ? kStagedRows : product.m;
    std::byte* staged = scratch + kPanelBytes;
    for (int64_t row = 0; row < product.m; row += step) {
      const int64_t rows = std::min(step, product.m - row);
      const Packer::Matrix a = From(product.a, row, block.row, size);
      if (stages) packer.Stage(a, rows, k, staged);
      packer.gemm().multiply(
          {.m = rows,
           .n = block.columns,
           .k = k,
           .a = stages ? staged : At(a.data),
           .a_pitch = stages ? packer.Pitch(k) : a.row_stride,
           .b = scratch,
           .b_pitch = width,
           .b_panel_stride = k * width,
           .c = static_cast<std::byte*>(product.c) +
                (row * product.c_pitch + block.column) * size,
           .c_pitch = product.c_pitch,
           .accumulate =
               block.row > 0 || product.use != HostProduct::Use::kReplace});
    }
  }

  Context& context_;
  std::unique_ptr<backend::HostRoutine> routine_;
};

}  // namespace

bool SupportsRoutine(const backend::RoutineKernel& kernel) {
  return kernel.routine->prepare_for_host != nullptr;
}

KernelOr Prepare(const backend::RoutineKernel& kernel, Context& context) {
  auto hosted = std::make_unique<HostedRoutine>(context);
  STRIDA_RETURN_IF_ERROR(hosted->Plan(kernel));
  return hosted;
}

}  // namespace strida::internal::cpu
