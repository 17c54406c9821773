// Sums of products that need no panels: rows with rows, and stencils.

#include <cstddef>
#include <cstdint>
#include <utility>

#include "absl/types/span.h"
#include "strida/device/cpu/simd/routines.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "device/cpu/simd/dots.cc"
#include "hwy/foreach_target.h"  // IWYU pragma: keep
// These must follow foreach_target.h.
#include "hwy/cache_control.h"
#include "hwy/highway.h"
#include "strida/device/cpu/simd/loops-inl.h"

HWY_BEFORE_NAMESPACE();
namespace strida::internal::cpu::HWY_NAMESPACE {
namespace {

template <typename T>
constexpr int64_t kFetchAhead = 1024 / sizeof(T);

// One side of a product of rows with rows.
template <typename T>
struct Side {
  const T* data;
  int64_t pitch;
  int64_t count;
  int64_t c_stride;
};

// Every row of `many` with the kFew rows of `few`.
template <typename T, int kFew>
void DotRows(const GemmBlock& block, Side<T> many, Side<T> few, T* c) {
  const Tag<T> d;
  constexpr int64_t kN = kLanes<T>;
  constexpr int kMany = 4;
  const int64_t depth = block.k;
  for (int64_t first = 0; first < many.count; first += kMany) {
    Vector<T> sums[kMany][kFew];
    const T* rows[kMany];
    HWY_UNROLL(4)
    for (int i = 0; i < kMany; ++i) {
      rows[i] = many.data + HWY_MIN(first + i, many.count - 1) * many.pitch;
      for (int j = 0; j < kFew; ++j) sums[i][j] = hn::Zero(d);
    }
    const auto step = [&](auto load) HWY_ATTR __attribute__((always_inline)) {
      Vector<T> right[kFew];
      HWY_UNROLL(4)
      for (int j = 0; j < kFew; ++j) right[j] = load(few.data + j * few.pitch);
      HWY_UNROLL(4)
      for (int i = 0; i < kMany; ++i) {
        const Vector<T> left = load(rows[i]);
        HWY_UNROLL(4)
        for (int j = 0; j < kFew; ++j) {
          sums[i][j] = hn::MulAdd(left, right[j], sums[i][j]);
        }
      }
    };
    int64_t p = 0;
    for (; p + kN <= depth; p += kN) {
      for (const T* row : rows) hwy::Prefetch(row + p + kFetchAhead<T>);
      step([&](const T* row) HWY_ATTR { return hn::LoadU(d, row + p); });
    }
    if (p < depth) {
      step([&](const T* row)
               HWY_ATTR { return hn::LoadN(d, row + p, depth - p); });
    }
    HWY_UNROLL(4)
    for (int i = 0; i < kMany; ++i) {
      if (first + i >= many.count) break;
      HWY_UNROLL(4)
      for (int j = 0; j < kFew; ++j) {
        T& out = c[(first + i) * many.c_stride + j * few.c_stride];
        const T sum = FoldLanes<Add>(sums[i][j]);
        out = block.accumulate ? out + sum : sum;
      }
    }
  }
}

template <typename T>
void Dot(const GemmBlock& block) {
  Side<T> many{static_cast<const T*>(block.a), block.a_pitch, block.m,
               block.c_pitch};
  Side<T> few{static_cast<const T*>(block.b), block.b_pitch, block.n, 1};
  if (many.count < few.count) std::swap(many, few);
  for (T* c = static_cast<T*>(block.c); few.count > 0;) {
    const int64_t count = few.count == 4 ? 2 : HWY_MIN(few.count, 3);
    (count == 1   ? DotRows<T, 1>
     : count == 2 ? DotRows<T, 2>
                  : DotRows<T, 3>)(block, many, few, c);
    few.data += count * few.pitch;
    few.count -= count;
    c += count * few.c_stride;
  }
}

// Writes the sums of `taps`, or adds them to `out`.
template <typename T, bool kAccumulate>
void StencilPass(const T* in, absl::Span<const int64_t> taps, const T* weights,
                 T* out, int64_t count) {
  const Tag<T> d;
  constexpr int kVectors = HWY_MIN(8, kGranule / kLanes<T>);
  const size_t num_taps = taps.size();
  for (int64_t i = 0; i < count; i += kVectors * kLanes<T>) {
    Vector<T> sums[kVectors];
    for (Vector<T>& sum : sums) sum = hn::Zero(d);
    HWY_UNROLL(1)
    for (size_t t = 0; t < num_taps; ++t) {
      const T* run = in + taps[t] + i;
      const Vector<T> weight = hn::Set(d, weights[t]);
      HWY_UNROLL(8)
      for (int j = 0; j < kVectors; ++j) {
        sums[j] =
            hn::MulAdd(weight, hn::LoadU(d, run + j * kLanes<T>), sums[j]);
      }
    }
    for (int j = 0; j < kVectors; ++j) {
      T* to = out + i + j * kLanes<T>;
      if constexpr (kAccumulate) sums[j] = hn::Add(sums[j], hn::LoadU(d, to));
      hn::StoreU(sums[j], d, to);
    }
  }
}

// One running sum over a large window would lose accuracy.
template <typename T>
void Stencil(const void* in, absl::Span<const int64_t> taps,
             const void* weights, void* out, int64_t count) {
  constexpr size_t kPassTaps = 256;
  for (size_t t = 0; t < taps.size(); t += kPassTaps) {
    (t == 0 ? StencilPass<T, false>
            : StencilPass<T, true>)(static_cast<const T*>(in),
                                    taps.subspan(t, kPassTaps),
                                    static_cast<const T*>(weights) + t,
                                    static_cast<T*>(out), count);
  }
}

}  // namespace

void InstallDots(Routines& routines) {
  ForEachProductType(routines, []<typename T>(T, GemmRoutines& gemm) {
    gemm.dot = Dot<T>;
    gemm.stencil = Stencil<T>;
  });
}

}  // namespace strida::internal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
