// Gather and Scatter. Both turn a tile of indices into checked offsets, and
// then move elements, or whole rows where the indices do not vary along a row.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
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
using backend::IndexedAxis;

constexpr int64_t kTileOffsets = 512;
constexpr int64_t kTileElements = 8192;
constexpr int64_t kMinSharedRun = 32;

// A tile of the operand that is indexed and of the one that is not. Each offset
// starts a run of `run` elements.
struct Moves {
  Address indexed;
  const int64_t* offsets;
  int64_t run_stride;
  Address plain;
  int64_t row_stride, column_stride;
  int64_t rows, columns, run;
  // With more than one share, only this share's runs are moved.
  uint64_t share, num_shares;
};

// Runs that meet start at one address, and so fall to one share.
uint64_t ShareOf(const void* run, uint64_t num_shares) {
  constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
  return (AddressOf(run) * kGoldenRatio >> 32) * num_shares >> 32;
}

template <typename T, bool kScatters, Combine kCombine>
void Move(const Moves& tile) {
  const Moves m = tile;
  const auto move = [](T& indexed, T& plain) {
    if constexpr (kScatters) {
      indexed = Combined<kCombine>(indexed, plain);
    } else {
      plain = indexed;
    }
  };
  T* indexed = At<T>(m.indexed);
  for (int64_t row = 0; row < m.rows; ++row) {
    T* plain = At<T>(m.plain) + row * m.row_stride;
    const int64_t* offsets = m.offsets + row * m.columns;
    if (m.num_shares > 1 &&
        ShareOf(indexed + *offsets, m.num_shares) != m.share) {
      continue;
    }
    if (m.run == 1) {
      for (int64_t i = 0; i < m.columns; ++i) {
        move(indexed[offsets[i]], plain[i * m.column_stride]);
      }
    } else if (T* run = indexed + *offsets;
               m.run_stride == 1 && m.column_stride == 1) {
      for (int64_t i = 0; i < m.run; ++i) move(run[i], plain[i]);
    } else {
      for (int64_t i = 0; i < m.run; ++i) {
        move(run[i * m.run_stride], plain[i * m.column_stride]);
      }
    }
  }
}
using Mover = void (*)(const Moves&);

template <bool kScatters>
Mover Replacer(DType dtype) {
  const int64_t size = SizeOf(dtype);
  return size == 1   ? Move<uint8_t, kScatters, Combine::kReplace>
         : size == 2 ? Move<uint16_t, kScatters, Combine::kReplace>
         : size == 4 ? Move<uint32_t, kScatters, Combine::kReplace>
                     : Move<uint64_t, kScatters, Combine::kReplace>;
}

class Indexing final : public CpuKernel {
 public:
  // The operands are bound as `first`, `indices`, `last`.
  Indexing(const Dims& shape, std::vector<IndexedAxis> axes,
           const backend::Operand& first,
           absl::Span<const backend::Operand> indices,
           const backend::Operand& last, bool scatters, Mover mover,
           Context& context)
      : context_(context),
        axes_(std::move(axes)),
        mover_(mover),
        indexed_(scatters ? indices.size() + 1 : 0),
        plain_(scatters ? 0 : indices.size() + 1),
        column_axis_(static_cast<int>(shape.size()) - 1) {
    streams_.push_back(StreamOf(first));
    for (const backend::Operand& index : indices) {
      streams_.push_back(StreamOf(index));
      moves_runs_ &= streams_.back().stride(column_axis_) == 0;
    }
    streams_.push_back(StreamOf(last));
    const auto extent = [&](int axis) { return axis < 0 ? 1 : shape[axis]; };
    for (int axis = 0; axis < column_axis_ - 1; ++axis) {
      grid_.AddAxis(streams_, axis, shape[axis]);
    }
    const int64_t most = moves_runs_ ? kTileElements : kTileOffsets;
    const int64_t columns = std::min(extent(column_axis_), most);
    rows_ = grid_.AddAxis(streams_, column_axis_ - 1, extent(column_axis_ - 1),
                          std::min(most / columns, kTileOffsets));
    columns_ =
        grid_.AddAxis(streams_, column_axis_, extent(column_axis_), columns);
    job_ = {grid_.size(), (moves_runs_ ? 0.2 : 1) *
                              static_cast<double>(Shape(shape).num_elements())};
    if (scatters) ShareUpdates(shape, columns);
  }

  absl::Status Run(Bindings operands, Scalars /*scalars*/) const override {
    const Addresses origin = AddressesOf(operands);
    std::mutex mutex;
    absl::Status first_error;
    int64_t first_failed = grid_.size();
    const auto run = [&](int64_t tile, int64_t end, int64_t share) {
      for (Grid::Cursor at(grid_, origin, tile); tile < end;
           ++tile, at.Next()) {
        absl::Status status = RunTile(at, share);
        if (status.ok()) continue;
        const std::scoped_lock lock(mutex);
        if (tile < first_failed) {
          first_failed = tile;
          first_error = std::move(status);
        }
        return;
      }
    };
    STRIDA_RETURN_IF_ERROR(
        context_.Run(job_, [&](int64_t begin, int64_t end, std::byte*) {
          if (num_shares_ == 1) {
            return run(begin * tiles_per_item_, end * tiles_per_item_, 0);
          }
          for (; begin < end; ++begin) run(0, grid_.size(), begin);
        }));
    return first_error;
  }

 private:
  // Updates that may meet must be applied by one thread, in order. They cannot
  // meet across the leading axes that the target has too. Failing those, each
  // thread reads all the indices and takes its share of the target's runs.
  void ShareUpdates(const Dims& shape, int64_t columns) {
    job_.items = 1;
    for (int axis = 0; axis <= column_axis_; ++axis) {
      if (streams_[indexed_].stride(axis) == 0) break;
      job_.items *= axis == column_axis_       ? grid_.num_steps(columns_)
                    : axis == column_axis_ - 1 ? grid_.num_steps(rows_)
                                               : shape[axis];
    }
    tiles_per_item_ = grid_.size() / job_.items;
    if (job_.items > 1 || !moves_runs_ || columns < kMinSharedRun) return;
    job_.items = num_shares_ = context_.ThreadsFor(job_.nanoseconds);
  }

  template <typename Index>
  absl::Status AddOffsets(size_t which, Address address, const Moves& tile,
                          int64_t* offsets) const {
    const auto [extent, stride] = axes_[which];
    const int64_t row_stride = streams_[which + 1].stride(column_axis_ - 1);
    const int64_t column_stride = streams_[which + 1].stride(column_axis_);
    const int64_t columns = tile.columns;
    for (int64_t row = 0; row < tile.rows; ++row) {
      const Index* indices = At<Index>(address) + row * row_stride;
      for (int64_t i = 0; i < columns; ++i) {
        const int64_t index = indices[i * column_stride];
        // Without a branch, since the signs may follow no pattern.
        const int64_t place = index + (index >> 63 & extent);
        if (static_cast<uint64_t>(place) >= extent) [[unlikely]] {
          return absl::OutOfRangeError(
              absl::StrCat("index ", index,
                           " is out of range for an axis of extent ", extent));
        }
        *offsets++ += place * stride;
      }
    }
    return absl::OkStatus();
  }

  absl::Status RunTile(const Grid::Cursor& at, int64_t share) const {
    int64_t offsets[kTileOffsets];
    const Moves tile{.indexed = at.addresses()[indexed_],
                     .offsets = offsets,
                     .run_stride = streams_[indexed_].stride(column_axis_),
                     .plain = at.addresses()[plain_],
                     .row_stride = streams_[plain_].stride(column_axis_ - 1),
                     .column_stride = streams_[plain_].stride(column_axis_),
                     .rows = at.length(rows_),
                     .columns = moves_runs_ ? 1 : at.length(columns_),
                     .run = moves_runs_ ? at.length(columns_) : 1,
                     .share = static_cast<uint64_t>(share),
                     .num_shares = static_cast<uint64_t>(num_shares_)};
    const int64_t row_stride = streams_[indexed_].stride(column_axis_ - 1);
    for (int64_t row = 0; row < tile.rows; ++row) {
      std::generate_n(
          offsets + row * tile.columns, tile.columns,
          [next = row * row_stride, step = tile.run_stride]() mutable {
            return std::exchange(next, next + step);
          });
    }
    for (size_t i = 0; i < axes_.size(); ++i) {
      const Address address = at.addresses()[i + 1];
      STRIDA_RETURN_IF_ERROR(
          streams_[i + 1].dtype == DType::kI32
              ? AddOffsets<int32_t>(i, address, tile, offsets)
              : AddOffsets<int64_t>(i, address, tile, offsets));
    }
    mover_(tile);
    return absl::OkStatus();
  }

  Context& context_;
  const std::vector<IndexedAxis> axes_;
  const Mover mover_;
  const size_t indexed_;  // Places among the operands.
  const size_t plain_;
  const int column_axis_;
  std::vector<Stream> streams_;
  bool moves_runs_ = true;
  Grid grid_;
  int rows_;  // Axes of the grid.
  int columns_;
  int64_t tiles_per_item_ = 1;
  int64_t num_shares_ = 1;
  Job job_;
};

}  // namespace

KernelOr Prepare(const backend::GatherKernel& kernel, Context& context) {
  return std::make_unique<Indexing>(
      kernel.shape, kernel.axes, kernel.data, kernel.indices, kernel.output,
      /*scatters=*/false, Replacer<false>(kernel.data.dtype), context);
}

KernelOr Prepare(const backend::ScatterKernel& kernel, Context& context) {
  const DType dtype = kernel.target.dtype;
  const Mover mover =
      kernel.combine == Combine::kReplace
          ? Replacer<true>(dtype)
          : Instantiate(dtype, kernel.combine,
                        []<typename T, Combine kCombine>() -> Mover {
                          return Move<T, true, kCombine>;
                        });
  return std::make_unique<Indexing>(kernel.shape, kernel.axes, kernel.updates,
                                    kernel.indices, kernel.target,
                                    /*scatters=*/true, mover, context);
}

}  // namespace strida::internal::cpu
