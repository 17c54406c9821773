// Products of rows with rows, for any of terms-inl.h's Terms.

// Included once for each target.
#if defined(STRIDA_DEVICE_CPU_SIMD_DOTS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef STRIDA_DEVICE_CPU_SIMD_DOTS_INL_H_
#undef STRIDA_DEVICE_CPU_SIMD_DOTS_INL_H_
#else
#define STRIDA_DEVICE_CPU_SIMD_DOTS_INL_H_
#endif

#include <cstdint>
#include <initializer_list>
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

// A core reads memory fastest as two long streams. So the longer side is cut
// into halves, and a step takes a pair of neighbouring rows from each.
inline constexpr int kDotRows = 4;

// Pair `pair` of each half of `many`, with the first kFew rows of `few`.
template <typename Terms, int kFew>
HWY_INLINE void DotPairs(const GemmBlock& block, Side<typename Terms::B> many,
                         int64_t pair, Side<typename Terms::A> few,
                         typename Terms::Sum* c) {
  using B = Terms::B;
  using T = Terms::Sum;
  constexpr int64_t kStep = kLanes<T> * Terms::kRun;
  constexpr auto kSize = static_cast<int64_t>(sizeof(B));
  const int64_t half = (many.count + kDotRows - 1) / kDotRows * 2;
  const auto row = [&](int i) { return i / 2 * half + 2 * pair + i % 2; };
  const int64_t depth = block.k;
  Vector<T> sums[kDotRows][kFew];
  const B* rows[kDotRows];
  HWY_UNROLL(4)
  for (int i = 0; i < kDotRows; ++i) {
    rows[i] = many.data + HWY_MIN(row(i), many.count - 1) * many.pitch;
    for (int j = 0; j < kFew; ++j) sums[i][j] = hn::Zero(Tag<T>());
  }
  // Rows that adjoin are fetched in the order of their addresses.
  const bool adjoin = many.pitch == depth;
  const int64_t fetch_step = (adjoin ? 2 : 1) * kStep * kSize;
  const int64_t fetch_gap = (adjoin ? kStep : many.pitch) * kSize;
  int64_t fetched = kStreamFetchBytes + (adjoin ? depth * kSize : 0);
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
      for (int i = 0; i < kDotRows; ++i) {
        const auto right = Terms::Right(load, rows[i] + p, part);
        HWY_UNROLL(4)
        for (int j = 0; j < kFew; ++j) {
          sums[i][j] = Terms::MulAdd(left[j], right, sums[i][j]);
        }
      }
    }
  };
  HWY_UNROLL(1)
  for (; p + kStep <= depth; p += kStep) {
    for (const B* first : {rows[0], rows[2]}) {
      Fetch(first, fetched);
      Fetch(first, fetched + fetch_gap);
    }
    fetched += fetch_step;
    step(LoadWhole());
  }
  if (p < depth) step(LoadFirst{depth - p});
  HWY_UNROLL(4)
  for (int i = 0; i < kDotRows; ++i) {
    if (row(i) >= many.count) break;
    HWY_UNROLL(4)
    for (int j = 0; j < kFew; ++j) {
      T& out = c[row(i) * many.c_stride + j * few.c_stride];
      const T sum = FoldLanes<Add>(sums[i][j]);
      out = block.accumulate ? out + sum : sum;
    }
  }
}

template <typename Terms, int kFew>
HWY_NOINLINE void DotRange(const GemmBlock& block,
                           const Side<typename Terms::B>& many, int64_t pair,
                           int64_t end, const Side<typename Terms::A>& few,
                           typename Terms::Sum* c) {
  HWY_UNROLL(1)
  for (; pair < end; ++pair) DotPairs<Terms, kFew>(block, many, pair, few, c);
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
  // What several groups of `few` read stays in L1 between them.
  const int64_t pairs = (many.count + kDotRows - 1) / kDotRows;
  const int64_t range = few.count <= 3 ? pairs : 1 + 256 / block.k;
  for (int64_t pair = 0; pair < pairs; pair += range) {
    const int64_t end = HWY_MIN(pairs, pair + range);
    auto* c = static_cast<Terms::Sum*>(block.c);
    for (Side<A> left = few; left.count > 0;) {
      const int64_t count = left.count == 4 ? 2 : HWY_MIN(left.count, 3);
      (count == 1   ? DotRange<Terms, 1>
       : count == 2 ? DotRange<Terms, 2>
                    : DotRange<Terms, 3>)(block, many, pair, end, left, c);
      left.data += count * left.pitch;
      left.count -= count;
      c += count * left.c_stride;
    }
  }
}

}  // namespace strida::internal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
