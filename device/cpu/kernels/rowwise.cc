// Softmax and Normalize. Rows of f16 or bf16 are widened into scratch memory,
// and short rows are transposed there, so that vectors run across them.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <type_traits>

#include "absl/status/status.h"
#include "strida/device/cpu/kernels/kernels.h"
#include "strida/device/cpu/kernels/packer.h"
#include "strida/device/cpu/runtime/context.h"
#include "strida/device/cpu/runtime/memory.h"
#include "strida/device/cpu/simd/routines.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/core/dtype.h"

namespace strida::internal::cpu {
namespace {

constexpr int64_t kWidenedElements = 4096;
constexpr int64_t kShortRow = 48;
constexpr int64_t kMinShortRows = 8;
constexpr int64_t kTransposedElements = 2048;

// A cast of any number of elements.
void Convert(DType from, DType to, const std::byte* in, std::byte* out,
             int64_t count, const Routines& routines) {
  const Loop cast = routines.casts[from][to];
  const int64_t whole = count & -kGranule;
  cast(out, in, nullptr, nullptr, whole, 0);
  if (whole == count) return;
  float rest[2][kGranule] = {};
  std::memcpy(rest[0], in + whole * SizeOf(from),
              (count - whole) * SizeOf(from));
  cast(rest[1], rest[0], nullptr, nullptr, kGranule, 0);
  std::memcpy(out + whole * SizeOf(to), rest[1], (count - whole) * SizeOf(to));
}

template <typename Kernel>
class Rowwise final : public CpuKernel {
 public:
  Rowwise(const Kernel& kernel, Context& context)
      : kernel_(kernel),
        context_(context),
        wide_(ComputeDType(kernel.dtype)),
        rows_at_once_(CeilDiv(kWidenedElements, kernel.columns)) {
    if (kernel.columns >= kShortRow || kernel.rows < kMinShortRows) return;
    transposed_rows_ = RoundUp(kTransposedElements / kernel.columns, kGranule);
    // An odd number of cache lines spreads the columns over the cache's sets.
    transposed_pitch_ = transposed_rows_ + kCacheLine / SizeOf(wide_);
  }

  absl::Status Run(Bindings operands, Scalars /*scalars*/) const override {
    const int64_t columns = kernel_.columns;
    const int64_t row_bytes = columns * SizeOf(kernel_.dtype);
    const bool widens = wide_ != kernel_.dtype;
    const int64_t transposed_bytes =
        transposed_pitch_ * columns * SizeOf(wide_);
    const double row_nanoseconds =
        (transposed_rows_ == 0 ? 20 : 0) + 0.1 * static_cast<double>(row_bytes);
    const Job job{
        kernel_.rows, static_cast<double>(kernel_.rows) * row_nanoseconds,
        transposed_bytes +
            (widens ? (rows_at_once_ + 2) * columns * SizeOf(wide_) : 0)};
    return context_.Run(job, [&](int64_t row, int64_t end, std::byte* scratch) {
      std::byte* const transposed = scratch;
      scratch += transposed_bytes;
      const std::byte* in = Data(operands.front());
      std::byte* out = Data(operands.back());
      const std::byte* parameters[2] = {};
      for (size_t i = 1; i + 1 < operands.size(); ++i) {
        parameters[i - 1] = Data(operands[i]);
        if (!widens) continue;
        Convert(kernel_.dtype, wide_, parameters[i - 1], scratch, columns,
                context_.routines());
        parameters[i - 1] = scratch;
        scratch += columns * SizeOf(wide_);
      }
      if (!widens) {
        Apply(in + row * row_bytes, parameters, out + row * row_bytes,
              end - row, transposed);
        return;
      }
      for (; row < end; row += rows_at_once_) {
        const int64_t rows = std::min(rows_at_once_, end - row);
        Convert(kernel_.dtype, wide_, in + row * row_bytes, scratch,
                rows * columns, context_.routines());
        Apply(scratch, parameters, scratch, rows, transposed);
        Convert(wide_, kernel_.dtype, scratch, out + row * row_bytes,
                rows * columns, context_.routines());
      }
    });
  }

 private:
  void Apply(const std::byte* in, const std::byte* const* parameters,
             std::byte* out, int64_t rows, std::byte* transposed) const {
    if (transposed_rows_ == 0) return Compute(in, parameters, out, rows);
    const CopyTile copy = context_.routines().copy[wide_];
    const int64_t columns = kernel_.columns;
    for (int64_t row = 0; row < rows; row += transposed_rows_) {
      const int64_t count = std::min(transposed_rows_, rows - row);
      const int64_t offset = row * columns * SizeOf(wide_);
      copy({transposed, 1, transposed_pitch_}, {in + offset, columns, 1}, count,
           columns);
      Compute(transposed, parameters, transposed, count);
      copy({out + offset, columns, 1}, {transposed, 1, transposed_pitch_},
           count, columns);
    }
  }

  void Compute(const std::byte* in, const std::byte* const* parameters,
               std::byte* out, int64_t rows) const {
    const RowRoutines& routines = context_.routines().rows[wide_];
    const int64_t pitch = transposed_pitch_;
    if constexpr (std::is_same_v<Kernel, backend::SoftmaxKernel>) {
      if (pitch != 0) return routines.softmax_across(out, pitch, rows, kernel_);
      routines.softmax(in, out, rows, kernel_);
    } else {
      const std::byte* scale = kernel_.has_scale ? *parameters++ : nullptr;
      if (pitch != 0) {
        routines.normalize_across(out, pitch, scale, *parameters, rows,
                                  kernel_);
      } else {
        routines.normalize(in, scale, *parameters, out, rows, kernel_);
      }
    }
  }

  const Kernel kernel_;
  Context& context_;
  const DType wide_;
  const int64_t rows_at_once_;
  int64_t transposed_rows_ = 0;  // At a time, or 0 if rows stay as they lie.
  int64_t transposed_pitch_ = 0;
};

}  // namespace

KernelOr Prepare(const backend::SoftmaxKernel& kernel, Context& context) {
  return std::make_unique<Rowwise<backend::SoftmaxKernel>>(kernel, context);
}

KernelOr Prepare(const backend::NormalizeKernel& kernel, Context& context) {
  return std::make_unique<Rowwise<backend::NormalizeKernel>>(kernel, context);
}

}  // namespace strida::internal::cpu
