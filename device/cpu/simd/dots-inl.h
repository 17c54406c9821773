// Products of rows with rows, for any of terms-inl.h's Terms.

// Included once for each target.
#if defined(STRIDA_DEVICE_CPU_SIMD_DOTS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef STRIDA_DEVICE_CPU_SIMD_DOTS_INL_H_
#undef STRIDA_DEVICE_CPU_SIMD_DOTS_INL_H_
#else
#define STRIDA_DEVICE_CPU_SIMD_DOTS_INL_H_
#endif

#include <cstdint>
#include <type_traits>
#include <utility>

#include "hwy/highway.h"
#include "strida/device/cpu/simd/loops-inl.h"
#include "strida/device/cpu/simd/routines.h"
#include "strida/device/cpu/simd/terms-inl.h"

HWY_BEFORE_NAMESPACE();
namespace strida::internal::cpu::HWY_NAMESPACE {

// One side of such a product.
template <typename T>
struct Side {
  const T* data;
  int64_t pitch;
  int64_t count;
  int64_t c_stride;
};

// The rows of the longer side are cut into so many ranges, which stream from
// memory side by side.
inline constexpr int kDotStreams = 4;
inline constexpr int64_t kDotFetchBytes = 1024;

// Row `first` of each range of `many`, with the first kFew rows of `few`.
template <typename Terms, int kFew>
HWY_NOINLINE void DotRows(const GemmBlock& block,
                          const Side<typename Terms::B>& many, int64_t first,
                          const Side<typename Terms::A>& few,
                          typename Terms::Sum* c) {
  using T = Terms::Sum;
  constexpr int64_t kStep = kLanes<T> * Terms::kRun;
  const int64_t range = (many.count + kDotStreams - 1) / kDotStreams;
  Vector<T> sums[kDotStreams][kFew];
  const typename Terms::B* rows[kDotStreams];
  HWY_UNROLL(4)
  for (int i = 0; i < kDotStreams; ++i) {
    rows[i] =
        many.data + HWY_MIN(first + i * range, many.count - 1) * many.pitch;
    for (int j = 0; j < kFew; ++j) sums[i][j] = hn::Zero(Tag<T>());
  }
  int64_t p = 0;
  const auto step = [&](auto load) HWY_ATTR __attribute__((always_inline)) {
    HWY_UNROLL(2)
    for (int part = 0; part < Terms::kParts; ++part) {
      decltype(Terms::Left(load, few.data, 0)) left[kFew];
      HWY_UNROLL(4)
      for (int j = 0; j < kFew; ++j) {
        left[j] = Terms::Left(load, few.data + j * few.pitch + p, part);
      }
      HWY_UNROLL(4)
      for (int i = 0; i < kDotStreams; ++i) {
        const auto right = Terms::Right(load, rows[i] + p, part);
        HWY_UNROLL(4)
        for (int j = 0; j < kFew; ++j) {
          sums[i][j] = Terms::MulAdd(left[j], right, sums[i][j]);
        }
      }
    }
  };
  const int64_t depth = block.k;
  HWY_UNROLL(1)
  for (; p + kStep <= depth; p += kStep) {
    for (const auto* row : rows) Fetch(row + p, kDotFetchBytes);
    step(LoadWhole());
  }
  if (p < depth) step(LoadFirst{depth - p});
  HWY_UNROLL(4)
  for (int i = 0; i < kDotStreams; ++i) {
    if (first + i * range >= many.count) break;
    HWY_UNROLL(4)
    for (int j = 0; j < kFew; ++j) {
      T& out = c[(first + i * range) * many.c_stride + j * few.c_stride];
      const T sum = FoldLanes<Add>(sums[i][j]);
      out = block.accumulate ? out + sum : sum;
    }
  }
}

// Reads the longer side once, which for narrow terms should be `b`.
template <typename Terms>
void Dot(const GemmBlock& block) {
  using A = Terms::A;
  using B = Terms::B;
  Side<A> few{static_cast<const A*>(block.a), block.a_pitch, block.m,
              block.c_pitch};
  Side<B> many{static_cast<const B*>(block.b), block.b_pitch, block.n, 1};
  if constexpr (std::is_same_v<A, B>) {
    if (many.count <= few.count) std::swap(many, few);
  }
  for (int64_t first = 0; first * kDotStreams < many.count; ++first) {
    auto* c = static_cast<Terms::Sum*>(block.c);
    for (Side<A> left = few; left.count > 0;) {
      const int64_t count = left.count == 4 ? 2 : HWY_MIN(left.count, 3);
      (count == 1   ? DotRows<Terms, 1>
       : count == 2 ? DotRows<Terms, 2>
                    : DotRows<Terms, 3>)(block, many, first, left, c);
      left.data += count * left.pitch;
      left.count -= count;
      c += count * left.c_stride;
    }
  }
}

}  // namespace strida::internal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
