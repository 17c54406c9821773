// Elements become integer keys, which Highway's vectorized quicksort orders.
// For indices a key carries its position, so no two tie and the sort is stable.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "absl/status/status.h"
#include "hwy/base.h"
#include "hwy/contrib/sort/order.h"
#include "hwy/contrib/sort/vqsort.h"
#include "strida/device/cpu/kernels/grid.h"
#include "strida/device/cpu/kernels/kernels.h"
#include "strida/device/cpu/kernels/top_k.h"
#include "strida/device/cpu/runtime/context.h"
#include "strida/device/cpu/runtime/memory.h"
#include "strida/device/cpu/simd/routines.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/status_macros.h"

namespace strida::internal::cpu {
namespace {

constexpr double kNanosecondsPerKey = 4;
constexpr int64_t kChunk = 1024;
// A row is shared between threads in parts of at least this many keys.
constexpr int64_t kMinPart = 8192;
constexpr int64_t kSamples = 2048;

template <typename Key>
void SortAs(std::byte* keys, int64_t count) {
  hwy::VQSort(reinterpret_cast<Key*>(keys), count, hwy::SortAscending());
}

int64_t KeyAt(const std::byte* keys, int64_t size, int64_t i) {
  return size == 4 ? reinterpret_cast<const int32_t*>(keys)[i]
                   : reinterpret_cast<const int64_t*>(keys)[i];
}

class Sort final : public CpuKernel {
 public:
  Sort(const backend::SortKernel& kernel, Context& context)
      : context_(context),
        routines_(context.routines()),
        dtype_(kernel.input.dtype),
        descending_(kernel.descending),
        gives_indices_(kernel.gives_indices),
        length_(kernel.shape.back()),
        in_stride_(kernel.input.strides.back()),
        out_stride_(kernel.output.strides.back()),
        key_size_(!gives_indices_ ? SizeOf(dtype_)
                  : SizeOf(dtype_) == 4 && length_ <= UINT32_MAX ? 8
                                                                 : 16),
        sorts_in_output_(out_stride_ == 1 && key_size_ <= 8) {
    const Stream streams[] = {StreamOf(kernel.input), StreamOf(kernel.output)};
    for (int axis = 0; axis + 1 < kernel.shape.size(); ++axis) {
      rows_.AddAxis(streams, axis, kernel.shape[axis]);
    }
  }

  absl::Status Run(Bindings operands, Scalars /*scalars*/) const override {
    const Addresses origin = AddressesOf(operands);
    const int64_t parts =
        std::min<int64_t>({context_.num_threads(), length_ / kMinPart, 64});
    if (rows_.size() < parts && key_size_ <= 8) {
      Grid::Cursor row(rows_, origin, 0);
      for (int64_t i = 0; i < rows_.size(); ++i, row.Next()) {
        STRIDA_RETURN_IF_ERROR(SortInParts(row.addresses(), parts));
      }
      return absl::OkStatus();
    }
    const Job job{rows_.size(), Nanoseconds(rows_.size()),
                  sorts_in_output_ ? 0 : length_ * key_size_};
    return context_.Run(
        job, [&](int64_t begin, int64_t end, std::byte* scratch) {
          for (Grid::Cursor row(rows_, origin, begin); begin < end;
               ++begin, row.Next()) {
            const Address out = row.addresses()[1];
            std::byte* keys = sorts_in_output_ ? At(out) : scratch;
            MakeKeys(row.addresses()[0], 0, length_, keys);
            Finish(keys, 0, length_, out);
          }
        });
  }

 private:
  double Nanoseconds(int64_t rows) const {
    return kNanosecondsPerKey * static_cast<double>(rows * length_);
  }

  void MakeKeys(Address in, int64_t begin, int64_t end, std::byte* keys) const {
    const int64_t size = SizeOf(dtype_);
    alignas(kCacheLine) std::byte chunk[kChunk * 8];
    for (; begin < end; begin += kChunk) {
      const int64_t count = std::min(kChunk, end - begin);
      std::byte* own = gives_indices_ ? chunk : keys + begin * size;
      const std::byte* values = At(in + begin * in_stride_ * size);
      if (in_stride_ != 1) {
        routines_.copy[dtype_]({own, 0, 1}, {values, 0, in_stride_}, 1, count);
        values = own;
      }
      routines_.sort[dtype_].encode(values, own, count, descending_,
                                    gives_indices_);
      for (int64_t i = 0; gives_indices_ && i < count; ++i) {
        const auto key = static_cast<uint64_t>(KeyAt(chunk, size, i));
        const auto position = static_cast<uint64_t>(begin + i);
        if (key_size_ == 8) {
          reinterpret_cast<uint64_t*>(keys)[position] = key << 32 | position;
        } else {
          reinterpret_cast<hwy::uint128_t*>(keys)[position] = {
              .lo = position, .hi = key ^ uint64_t{1} << 63};
        }
      }
    }
  }

  // Sorts a range of keys, and gives the output the same range.
  void Finish(std::byte* keys, int64_t begin, int64_t end, Address out) const {
    keys += begin * key_size_;
    const int64_t count = end - begin;
    (key_size_ == 4   ? SortAs<int32_t>
     : key_size_ == 8 ? SortAs<int64_t>
                      : SortAs<hwy::uint128_t>)(keys, count);
    if (gives_indices_) {
      const uint64_t mask = key_size_ == 8 ? UINT32_MAX : UINT64_MAX;
      for (int64_t i = 0; i < count; ++i) {
        At<uint64_t>(out)[(begin + i) * out_stride_] =
            *reinterpret_cast<uint64_t*>(keys + i * key_size_) & mask;
      }
      return;
    }
    routines_.sort[dtype_].decode(keys, count, descending_);
    if (sorts_in_output_) return;
    routines_.copy[dtype_](
        {At(out + begin * out_stride_ * key_size_), 0, out_stride_},
        {keys, 0, 1}, 1, count);
  }

  // Each thread picks one range of keys out of the whole row and sorts it.
  absl::Status SortInParts(const Addresses& row, int64_t parts) const {
    const int64_t bytes = length_ * key_size_;
    const int64_t needed = sorts_in_output_ ? bytes : 2 * bytes;
    const Scratch scratch(needed, context_.memory());
    std::byte* keys = scratch.data();
    if (keys == nullptr) return OutOfMemory(needed);
    std::byte* sorted = sorts_in_output_ ? At(row[1]) : keys + bytes;
    STRIDA_RETURN_IF_ERROR(
        context_.Run({length_, Nanoseconds(1) / 16},
                     [&](int64_t begin, int64_t end, std::byte*) {
                       MakeKeys(row[0], begin, end, keys);
                     }));
    int64_t samples[kSamples];
    for (int64_t i = 0; i < kSamples; ++i) {
      samples[i] = KeyAt(keys, key_size_, i * length_ / kSamples);
    }
    hwy::VQSort(samples, kSamples, hwy::SortAscending());
    const bool narrow = key_size_ == 4;
    const auto extract =
        routines_.sort[narrow ? DType::kI32 : DType::kI64].extract;
    const int64_t lowest = narrow ? INT32_MIN : INT64_MIN;
    const int64_t highest = narrow ? INT32_MAX : INT64_MAX;
    return context_.Run({parts, Nanoseconds(1)}, [&](int64_t begin, int64_t end,
                                                     std::byte*) {
      const int64_t low =
          begin == 0 ? lowest : samples[begin * kSamples / parts];
      const int64_t beyond = end == parts ? 0 : samples[end * kSamples / parts];
      if (end != parts && beyond == low) return;
      int64_t range[2];
      extract(keys, length_, low, end == parts ? highest : beyond - 1, sorted,
              range);
      Finish(sorted, range[0], range[1], row[1]);
    });
  }

  Context& context_;
  const Routines& routines_;
  const DType dtype_;
  const bool descending_;
  const bool gives_indices_;
  const int64_t length_;
  const int64_t in_stride_;
  const int64_t out_stride_;
  const int64_t key_size_;
  const bool sorts_in_output_;
  Grid rows_;
};

}  // namespace

KernelOr Prepare(const backend::SortKernel& kernel, Context& context) {
  if (IsTopK(kernel)) return PrepareTopK(kernel, context);
  return std::make_unique<Sort>(kernel, context);
}

}  // namespace strida::internal::cpu
