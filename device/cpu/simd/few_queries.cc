#include "strida/device/cpu/simd/few_queries.h"

#include <array>
#include <cstdint>
#include <type_traits>

#include "strida/device/cpu/simd/routines.h"
#include "strida/tensor/core/dtype.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "device/cpu/simd/few_queries.cc"
#include "hwy/foreach_target.h"  // IWYU pragma: keep
// These must follow foreach_target.h.
#include "hwy/highway.h"
#include "strida/device/cpu/simd/loops-inl.h"
#include "strida/tensor/simd/for_targets.h"

HWY_BEFORE_NAMESPACE();
namespace strida::internal::cpu::HWY_NAMESPACE {
namespace {

// For f32, bf16 and f16.
using Table = std::array<FewQueryRoutines, 3>;

#if HWY_TARGET == HWY_SCALAR
constexpr Table kRoutines = {};
#else

constexpr int kMaxQueries = 4;  // In one pass over the cache.
constexpr int64_t kN = kLanes<float>;
constexpr int64_t kLineBytes = 64;
// A cache has left the processor's caches by the time that it is read again.
constexpr int64_t kFetchedRowsAhead = 16;

template <typename T>
HWY_INLINE Vector<float> LoadWide(const T* from) {
  if constexpr (std::is_same_v<T, float>) {
    return hn::LoadU(Tag<float>(), from);
  } else {
    return hn::PromoteTo(Tag<float>(),
                         hn::LoadU(hn::Rebind<T, Tag<float>>(), from));
  }
}

HWY_INLINE void Fetch(uintptr_t first, int64_t bytes) {
  HWY_UNROLL(1)
  for (int64_t i = 0; i < bytes; i += kLineBytes) {
    __builtin_prefetch(reinterpret_cast<const void*>(first + i), 0, /*L2*/ 2);
  }
}

// Adds the lower half of each 128 bits to the upper, in parts of type Part,
// and interleaves the results for `a` and `b`.
template <typename Part>
HWY_INLINE Vector<float> AddHalves(Vector<float> a, Vector<float> b) {
  const Tag<float> d;
  const hn::Repartition<Part, Tag<float>> parts;
  const auto x = hn::BitCast(parts, a);
  const auto y = hn::BitCast(parts, b);
  return hn::Add(hn::BitCast(d, hn::InterleaveLower(parts, x, y)),
                 hn::BitCast(d, hn::InterleaveUpper(parts, x, y)));
}

template <typename V>
HWY_INLINE hn::Vec<hn::Full128<float>> AddBlocks(V v) {
  if constexpr (hn::MaxLanes(hn::DFromV<V>()) == 4) {
    return v;
  } else {
    const hn::Half<hn::DFromV<V>> half;
    return AddBlocks(hn::Add(LowerHalf(half, v), UpperHalf(half, v)));
  }
}

template <typename T, int kQueries>
void ScorePass(const GemmBlock& block) {
  constexpr int kKeys = 4;
  const int64_t n = block.n;
  const int64_t k = block.k;
  const int64_t b_pitch = block.b_pitch;
  const Runs upcoming = block.upcoming;
  const auto* queries = static_cast<const float*>(block.a);
  const auto* b = static_cast<const T*>(block.b);
  constexpr auto kSize = static_cast<int64_t>(sizeof(T));
  for (int64_t first = 0; first < n; first += kKeys) {
    Vector<float> sums[kQueries][kKeys];
    const T* keys[kKeys];
    HWY_UNROLL(4)
    for (int j = 0; j < kKeys; ++j) {
      keys[j] = b + HWY_MIN(first + j, n - 1) * b_pitch;
      Fetch(reinterpret_cast<uintptr_t>(keys[j]) +
                kFetchedRowsAhead * b_pitch * kSize,
            k * kSize);
      Fetch(upcoming.first + (first + j) * upcoming.pitch, upcoming.length);
      for (int i = 0; i < kQueries; ++i) sums[i][j] = hn::Zero(Tag<float>());
    }
    for (int64_t p = 0; p < k; p += kN) {
      HWY_UNROLL(4)
      for (int j = 0; j < kKeys; ++j) {
        const Vector<float> key = LoadWide(keys[j] + p);
        HWY_UNROLL(4)
        for (int i = 0; i < kQueries; ++i) {
          const float* query = queries + i * block.a_pitch;
          sums[i][j] = hn::MulAdd(LoadWide(query + p), key, sums[i][j]);
        }
      }
    }
    HWY_UNROLL(4)
    for (int i = 0; i < kQueries; ++i) {
      const auto scores = AddBlocks(
          AddHalves<uint64_t>(AddHalves<uint32_t>(sums[i][0], sums[i][1]),
                              AddHalves<uint32_t>(sums[i][2], sums[i][3])));
      hn::StoreN(scores, hn::Full128<float>(),
                 static_cast<float*>(block.c) + i * block.c_pitch + first,
                 HWY_MIN(kKeys, n - first));
    }
  }
}

// Goes on from `column` for as long as kVectors fit, and returns where it ends.
template <typename T, int kQueries, int kVectors>
HWY_INLINE int64_t WeighColumns(const GemmBlock& block, int64_t column) {
  const Tag<float> d;
  const auto* weights = static_cast<const float*>(block.a);
  for (; column + kVectors * kN <= block.n; column += kVectors * kN) {
    Vector<float> sums[kQueries][kVectors];
    for (auto& row : sums) {
      for (Vector<float>& sum : row) sum = hn::Zero(d);
    }
    const T* row = static_cast<const T*>(block.b) + column;
    for (int64_t p = 0; p < block.k; ++p, row += block.b_pitch) {
      HWY_UNROLL(4)
      for (int j = 0; j < kVectors; ++j) {
        const Vector<float> value = LoadWide(row + j * kN);
        HWY_UNROLL(4)
        for (int i = 0; i < kQueries; ++i) {
          sums[i][j] = hn::MulAdd(hn::Set(d, weights[i * block.a_pitch + p]),
                                  value, sums[i][j]);
        }
      }
    }
    HWY_UNROLL(4)
    for (int i = 0; i < kQueries; ++i) {
      float* out = static_cast<float*>(block.c) + i * block.c_pitch + column;
      HWY_UNROLL(4)
      for (int j = 0; j < kVectors; ++j, out += kN) {
        if (block.accumulate) sums[i][j] = hn::Add(sums[i][j], LoadWide(out));
        hn::StoreU(sums[i][j], d, out);
      }
    }
  }
  return column;
}

template <typename T, int kQueries>
void WeighPass(const GemmBlock& block) {
  WeighColumns<T, kQueries, 1>(
      block, WeighColumns<T, kQueries, HWY_REGISTERS / 8>(block, 0));
}

// `kPasses` take from one query to kMaxQueries.
template <auto... kPasses>
void InPasses(const GemmBlock& block) {
  static constexpr std::array kByQueries = {kPasses...};
  GemmBlock pass = block;
  for (int64_t row = 0; row < block.m; row += kMaxQueries) {
    pass.a = static_cast<const float*>(block.a) + row * block.a_pitch;
    pass.c = static_cast<float*>(block.c) + row * block.c_pitch;
    kByQueries[HWY_MIN(kMaxQueries, block.m - row) - 1](pass);
    pass.upcoming = {};
  }
}

template <typename T>
constexpr FewQueryRoutines kOf = {kN,
                                  InPasses<ScorePass<T, 1>, ScorePass<T, 2>,
                                           ScorePass<T, 3>, ScorePass<T, 4>>,
                                  InPasses<WeighPass<T, 1>, WeighPass<T, 2>,
                                           WeighPass<T, 3>, WeighPass<T, 4>>};

constexpr Table kRoutines = {kOf<float>, kOf<hwy::bfloat16_t>,
// Elsewhere Highway may emulate f16, with no promise of infinities or NaN.
#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3 || \
    (HWY_TARGET_IS_NEON && HWY_ARCH_ARM_A64)
                             kOf<hwy::float16_t>
#endif
};
#endif

}  // namespace
}  // namespace strida::internal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace strida::internal::cpu {

FewQueryRoutines FewQueryRoutinesFor(DType cache, const Routines& routines) {
  const auto table = [&] { STRIDA_RETURN_BEST_ROUTINES(routines.targets); }();
  if (cache == DType::kF32) return table[0];
  if (cache == DType::kBF16) return table[1];
  return cache == DType::kF16 ? table[2] : FewQueryRoutines();
}

}  // namespace strida::internal::cpu
#endif
