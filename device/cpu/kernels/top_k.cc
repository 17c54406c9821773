// One pass over a row keeps the keys that beat the k-th best so far. Whenever
// those fill a small buffer it is sorted and cut back to k.

#include "strida/device/cpu/kernels/top_k.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>

#include "absl/status/status.h"
#include "hwy/base.h"
#include "hwy/contrib/sort/order.h"
#include "hwy/contrib/sort/vqsort.h"
#include "strida/device/cpu/kernels/grid.h"
#include "strida/device/cpu/kernels/kernels.h"
#include "strida/device/cpu/runtime/context.h"
#include "strida/device/cpu/simd/routines.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/core/dtype.h"

namespace strida::internal::cpu {
namespace {

constexpr int64_t kChunk = 1024;

int64_t Capacity(int64_t k) { return 2 * k + 16; }

// A key and then its position, as one unsigned number, so that no two tie.
struct NarrowEntries {
  using Key = int32_t;
  using Entry = uint64_t;
  static Entry Make(Key key, uint64_t position) {
    return uint64_t{static_cast<uint32_t>(key) ^ 0x80000000U} << 32 | position;
  }
  static Key KeyOf(Entry entry) {
    return static_cast<Key>(entry >> 32 ^ 0x80000000U);
  }
  static uint64_t PositionOf(Entry entry) { return entry & UINT32_MAX; }
};
struct WideEntries {
  using Key = int64_t;
  using Entry = hwy::uint128_t;
  static constexpr uint64_t kSign = uint64_t{1} << 63;
  static Entry Make(Key key, uint64_t position) {
    return {.lo = position, .hi = static_cast<uint64_t>(key) ^ kSign};
  }
  static Key KeyOf(Entry entry) { return static_cast<Key>(entry.hi ^ kSign); }
  static uint64_t PositionOf(Entry entry) { return entry.lo; }
};

// The first place from `i` on whose key is at most `limit`, or else `count`.
template <typename Key>
int64_t NextAtMost(const Key* keys, int64_t i, int64_t count, Key limit) {
  constexpr int kGroup = 16;
  for (; i + kGroup <= count; i += kGroup) {
    Key all_above = -1;  // A mask, so that the compiler makes vectors of it.
    for (int j = 0; j < kGroup; ++j) all_above &= keys[i + j] > limit ? -1 : 0;
    if (all_above == 0) break;
  }
  while (i < count && keys[i] > limit) ++i;
  return i;
}

template <typename Entries>
class TopK final : public CpuKernel {
 public:
  TopK(const backend::SortKernel& kernel, Context& context)
      : context_(context), kernel_(kernel), k_(kernel.leading.value_or(1)) {
    const Stream streams[] = {StreamOf(kernel.input), StreamOf(kernel.output)};
    for (int axis = 0; axis + 1 < kernel.shape.size(); ++axis) {
      rows_.AddAxis(streams, axis, kernel.shape[axis]);
    }
  }

  absl::Status Run(Bindings operands, Scalars /*scalars*/) const override {
    const Addresses origin = AddressesOf(operands);
    const Job job{rows_.size(),
                  static_cast<double>(rows_.size() * kernel_.shape.back()),
                  Capacity(k_) * static_cast<int64_t>(sizeof(Entry))};
    return context_.Run(job, [&](int64_t begin, int64_t end,
                                 std::byte* scratch) {
      auto* best = reinterpret_cast<Entry*>(scratch);
      for (Grid::Cursor row(rows_, origin, begin); begin < end;
           ++begin, row.Next()) {
        Select(At<Key>(row.addresses()[0]), best);
        auto* out = At<uint64_t>(row.addresses()[1]);
        for (int64_t i = 0; i < k_; ++i) {
          out[i * kernel_.output.strides.back()] = Entries::PositionOf(best[i]);
        }
      }
    });
  }

 private:
  using Key = typename Entries::Key;
  using Entry = typename Entries::Entry;

  // Leaves the row's first k entries in order at the start of `best`.
  void Select(const Key* row, Entry* best) const {
    const Routines& routines = context_.routines();
    const DType dtype = kernel_.input.dtype;
    const int64_t length = kernel_.shape.back();
    const int64_t stride = kernel_.input.strides.back();
    int64_t kept = 0;
    Key worst = std::numeric_limits<Key>::max();  // That may still be wanted.
    Key keys[kChunk];
    for (int64_t first = 0; first < length; first += kChunk) {
      const int64_t count = std::min(kChunk, length - first);
      const Key* values = row + first * stride;
      if (stride != 1) {
        routines.copy[dtype]({keys, 0, 1}, {values, 0, stride}, 1, count);
        values = keys;
      }
      routines.sort[dtype].encode(values, keys, count, kernel_.descending,
                                  /*merge_ties=*/true);
      for (int64_t i = 0; i < count; ++i) {
        i = NextAtMost(keys, i, count, worst);
        if (i == count) break;
        best[kept++] = Entries::Make(keys[i], first + i);
        if (kept < Capacity(k_)) continue;
        hwy::VQSort(best, kept, hwy::SortAscending());
        kept = k_;
        // A later key must be less than the k-th; none is below the minimum.
        worst = Entries::KeyOf(best[k_ - 1]);
        if (worst == std::numeric_limits<Key>::min()) return;
        --worst;
      }
    }
    hwy::VQSort(best, kept, hwy::SortAscending());
  }

  Context& context_;
  const backend::SortKernel kernel_;
  const int64_t k_;
  Grid rows_;
};

}  // namespace

bool IsTopK(const backend::SortKernel& kernel) {
  const int64_t length = kernel.shape.back();
  return kernel.gives_indices && kernel.leading &&
         *kernel.leading <= length / 16 && length <= UINT32_MAX;
}

KernelOr PrepareTopK(const backend::SortKernel& kernel, Context& context) {
  if (SizeOf(kernel.input.dtype) == 4) {
    return std::make_unique<TopK<NarrowEntries>>(kernel, context);
  }
  return std::make_unique<TopK<WideEntries>>(kernel, context);
}

}  // namespace strida::internal::cpu
