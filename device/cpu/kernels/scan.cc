#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <numeric>
#include <type_traits>

#include "absl/status/status.h"
#include "strida/device/cpu/kernels/combine.h"
#include "strida/device/cpu/kernels/grid.h"
#include "strida/device/cpu/kernels/kernels.h"
#include "strida/device/cpu/runtime/context.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"

namespace strida::internal::cpu {
namespace {

using backend::Combine;
using backend::Reduction;

constexpr int64_t kMaxLines = 512;
// A few long lines are cut into parts, for any number of threads alike.
constexpr int64_t kParts = 32;
constexpr int64_t kLongLine = 1 << 17;
constexpr int64_t kFewLines = 3;

struct Walk {
  int64_t length;
  int64_t in_step, out_step;  // Along a line.
  int64_t in_gap, out_gap;    // Between lines.
  bool side_by_side;
};

// A long f32 sum would stop growing.
template <typename T, Combine kCombine>
using TotalOf =
    std::conditional_t<kCombine == Combine::kAdd && std::is_same_v<T, float>,
                       double, T>;

template <typename T, Combine kCombine>
void ScanLines(const Walk walk, Address from, Address to, int64_t lines) {
  using Total = TotalOf<T, kCombine>;
  const T* in = At<T>(from);
  T* out = At<T>(to);
  const auto advance = [](Total& total, T value) {
    total = Combined<kCombine, Total>(total, value);
    return static_cast<T>(total);
  };
  if (!walk.side_by_side) {
    for (; lines > 0; --lines, in += walk.in_gap, out += walk.out_gap) {
      Total total = out[0] = in[0];
      for (int64_t i = 1; i < walk.length; ++i) {
        out[i * walk.out_step] = advance(total, in[i * walk.in_step]);
      }
    }
    return;
  }
  Total totals[kMaxLines];
  for (int64_t j = 0; j < lines; ++j) {
    totals[j] = out[j * walk.out_gap] = in[j * walk.in_gap];
  }
  for (int64_t i = 1; i < walk.length; ++i) {
    in += walk.in_step;
    out += walk.out_step;
    for (int64_t j = 0; j < lines; ++j) {
      out[j * walk.out_gap] = advance(totals[j], in[j * walk.in_gap]);
    }
  }
}

// Scans one line in kParts parts, each starting from the total of those before.
template <typename T, Combine kCombine>
absl::Status ScanInParts(const Walk walk, Address from, Address to,
                         Context& context) {
  using Total = TotalOf<T, kCombine>;
  constexpr auto combined = Combined<kCombine, Total>;
  constexpr int64_t kChains = 8;
  const int64_t part_length = walk.length / kParts / kChains * kChains;
  const Job job{kParts, static_cast<double>(walk.length)};
  const auto total_of = [&](const T* first, auto step) {
    Total chains[kChains];
    for (int j = 0; j < kChains; ++j) chains[j] = first[j * step];
    for (int64_t i = kChains; i < part_length; i += kChains) {
      for (int j = 0; j < kChains; ++j) {
        chains[j] = combined(chains[j], first[(i + j) * step]);
      }
    }
    return std::accumulate(chains + 1, chains + kChains, chains[0], combined);
  };
  Total totals[kParts];
  STRIDA_RETURN_IF_ERROR(
      context.Run(job, [&](int64_t part, int64_t end, std::byte*) {
        for (; part < end; ++part) {
          const T* first = At<T>(from) + part * part_length * walk.in_step;
          totals[part] = walk.in_step == 1
                             ? total_of(first, std::integral_constant<int, 1>())
                             : total_of(first, walk.in_step);
        }
      }));
  std::partial_sum(totals, totals + kParts, totals, combined);
  return context.Run(job, [&](int64_t part, int64_t end, std::byte*) {
    // Copies, which the stores below cannot be taken to change.
    const Walk own = walk;
    const T* const in = At<T>(from);
    T* const out = At<T>(to);
    for (; part < end; ++part) {
      int64_t i = part * part_length;
      const int64_t last = part + 1 == kParts ? own.length : i + part_length;
      Total total = part == 0 ? in[0] : totals[part - 1];
      if (part == 0) out[i++] = in[0];
      for (; i < last; ++i) {
        total = combined(total, in[i * own.in_step]);
        out[i * own.out_step] = static_cast<T>(total);
      }
    }
  });
}

// Whether grouping the terms otherwise leaves the result as good as it was.
bool MayRegroup(const backend::ScanKernel& kernel) {
  const DType dtype = kernel.input.dtype;
  if (!IsFloat(dtype)) return true;
  return kernel.reduction == Reduction::kSum
             ? dtype == DType::kF32
             : kernel.reduction != Reduction::kProduct;
}

Combine CombineOf(Reduction reduction) {
  if (reduction == Reduction::kSum) return Combine::kAdd;
  if (reduction == Reduction::kProduct) return Combine::kMultiply;
  return reduction == Reduction::kMinimum ? Combine::kMinimum
                                          : Combine::kMaximum;
}

class Scan final : public CpuKernel {
 public:
  Scan(const backend::ScanKernel& kernel, Context& context)
      : context_(context),
        scan_(Instantiate(kernel.input.dtype, CombineOf(kernel.reduction),
                          []<typename T, Combine kCombine>() {
                            return &ScanLines<T, kCombine>;
                          })) {
    const Stream streams[] = {StreamOf(kernel.input), StreamOf(kernel.output)};
    const int along = static_cast<int>(kernel.shape.size()) - 1;
    const int across = along - 1;
    for (int axis = 0; axis < across; ++axis) {
      grid_.AddAxis(streams, axis, kernel.shape[axis]);
    }
    const auto& [in, out] = streams;
    walk_ = {kernel.shape[along],
             in.stride(along),
             out.stride(along),
             in.stride(across),
             out.stride(across),
             across >= 0 &&
                 std::abs(out.stride(across)) < std::abs(out.stride(along))};
    lines_ = grid_.AddAxis(
        streams, across, across < 0 ? 1 : kernel.shape[across],
        walk_.side_by_side ? kMaxLines : CeilDiv(4096, walk_.length));
    job_ = {grid_.size(),
            static_cast<double>(Shape(kernel.shape).num_elements())};
    if (walk_.side_by_side || walk_.length < kLongLine ||
        grid_.size() > kFewLines || !MayRegroup(kernel)) {
      return;
    }
    scan_in_parts_ =
        Instantiate(kernel.input.dtype, CombineOf(kernel.reduction),
                    []<typename T, Combine kCombine>() {
                      return &ScanInParts<T, kCombine>;
                    });
  }

  absl::Status Run(Bindings operands, Scalars /*scalars*/) const override {
    const Addresses origin = AddressesOf(operands);
    if (scan_in_parts_ != nullptr) {
      Grid::Cursor at(grid_, origin, 0);
      for (int64_t line = 0; line < grid_.size(); ++line, at.Next()) {
        STRIDA_RETURN_IF_ERROR(scan_in_parts_(walk_, at.addresses()[0],
                                              at.addresses()[1], context_));
      }
      return absl::OkStatus();
    }
    return context_.Run(job_, [&](int64_t begin, int64_t end, std::byte*) {
      for (Grid::Cursor at(grid_, origin, begin); begin < end;
           ++begin, at.Next()) {
        scan_(walk_, at.addresses()[0], at.addresses()[1], at.length(lines_));
      }
    });
  }

 private:
  Context& context_;
  void (*scan_)(Walk, Address, Address, int64_t);
  absl::Status (*scan_in_parts_)(Walk, Address, Address, Context&) = nullptr;
  Walk walk_;
  Grid grid_;
  int lines_;  // An axis of the grid.
  Job job_;
};

}  // namespace

KernelOr Prepare(const backend::ScanKernel& kernel, Context& context) {
  return std::make_unique<Scan>(kernel, context);
}

}  // namespace strida::internal::cpu
