// Turns a function of vectors, or of elements, into a Loop.

// Included once for each target.
#if defined(STRIDA_DEVICE_CPU_SIMD_LOOPS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef STRIDA_DEVICE_CPU_SIMD_LOOPS_INL_H_
#undef STRIDA_DEVICE_CPU_SIMD_LOOPS_INL_H_
#else
#define STRIDA_DEVICE_CPU_SIMD_LOOPS_INL_H_
#endif

#include <cstdint>
#include <cstring>

#include "hwy/highway.h"
#include "strida/device/cpu/simd/routines.h"
#include "strida/tensor/core/dtype.h"

HWY_BEFORE_NAMESPACE();
namespace strida::internal::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <typename T>
using Tag = hn::CappedTag<T, kGranule>;
template <typename T>
using Vector = hn::Vec<Tag<T>>;
template <typename T>
inline constexpr int64_t kLanes = hn::MaxLanes(Tag<T>());

// Walks one argument of a Loop.
template <typename T>
struct Argument {
  HWY_INLINE Argument(const void* start, int is_uniform)
      : data(static_cast<const T*>(start)),
        step(is_uniform != 0 ? 0 : kGranule) {}
  HWY_INLINE Vector<T> Load(int64_t i) const {
    return hn::LoadU(Tag<T>(), data + i);
  }
  HWY_INLINE void Advance() { data += step; }

  const T* data;
  int64_t step;
};

// F::Apply takes kArity vectors.
template <typename T, int kArity, typename F>
void VectorLoop(void* out, const void* first, const void* second,
                const void* third, int64_t count, int uniform) {
  Argument<T> a(first, uniform & 1);
  Argument<T> b(second, uniform & 2);
  Argument<T> c(third, uniform & 4);
  T* to = static_cast<T*>(out);
  for (const T* end = to + count; to != end; to += kGranule) {
    // All of a group's loads come before its stores, which may alias them, so
    // that the compiler is free to interleave its vectors.
    constexpr int kGroup = HWY_MIN(4, kGranule / kLanes<T>);
    for (int64_t first = 0; first < kGranule; first += kGroup * kLanes<T>) {
      Vector<T> results[kGroup];
      HWY_UNROLL(4)
      for (int j = 0; j < kGroup; ++j) {
        const int64_t i = first + j * kLanes<T>;
        if constexpr (kArity == 1) {
          results[j] = F::Apply(a.Load(i));
        } else if constexpr (kArity == 2) {
          results[j] = F::Apply(a.Load(i), b.Load(i));
        } else {
          results[j] = F::Apply(a.Load(i), b.Load(i), c.Load(i));
        }
      }
      HWY_UNROLL(4)
      for (int j = 0; j < kGroup; ++j) {
        hn::StoreU(results[j], Tag<T>(), to + first + j * kLanes<T>);
      }
    }
    a.Advance();
    if constexpr (kArity > 1) b.Advance();
    if constexpr (kArity > 2) c.Advance();
  }
}

// F::Apply takes kArity elements. With a fixed count and a local result, the
// compiler vectorizes what the target can, which Highway has no op for.
template <typename Out, typename In, int kArity, typename F>
void ElementLoop(void* out, const void* first, const void* second,
                 const void* /*third*/, int64_t count, int uniform) {
  Argument<In> a(first, uniform & 1);
  Argument<In> b(second, uniform & 2);
  Out* to = static_cast<Out*>(out);
  for (const Out* end = to + count; to != end; to += kGranule) {
    Out results[kGranule];
#if HWY_COMPILER_CLANG
#pragma clang loop unroll(disable)
#endif
    for (int64_t i = 0; i < kGranule; ++i) {
      if constexpr (kArity == 1) {
        results[i] = F::Apply(a.data[i]);
      } else {
        results[i] = F::Apply(a.data[i], b.data[i]);
      }
    }
    std::memcpy(to, results, sizeof(results));
    a.Advance();
    if constexpr (kArity > 1) b.Advance();
  }
}

// The ops that both elementwise loops and reductions use.

struct Add {
  template <typename V>
  static HWY_INLINE V Apply(V a, V b) {
    return hn::Add(a, b);
  }
};

struct Multiply {
  template <typename V>
  static HWY_INLINE V Apply(V a, V b) {
    return hn::Mul(a, b);
  }
};

template <bool kGreatest>
struct Extreme {
  template <typename V>
  static HWY_INLINE V Apply(V a, V b) {
    const V extreme = kGreatest ? hn::Max(a, b) : hn::Min(a, b);
    if constexpr (hwy::IsFloat<hn::TFromV<V>>()) {
      // All ones is a NaN.
      return hn::Or(extreme,
                    hn::VecFromMask(hn::DFromV<V>(), hn::IsEitherNaN(a, b)));
    } else {
      return extreme;
    }
  }
};
using Minimum = Extreme<false>;
using Maximum = Extreme<true>;

// Folds the lanes of `v` with F.
template <typename F, typename V>
HWY_INLINE hn::TFromV<V> FoldLanes(V v) {
  if constexpr (hn::MaxLanes(hn::DFromV<V>()) == 1) {
    return hn::GetLane(v);
  } else {
    const hn::Half<hn::DFromV<V>> half;
    return FoldLanes<F>(F::Apply(LowerHalf(half, v), UpperHalf(half, v)));
  }
}

// Calls `install(T(), routines)` for each type that products are computed in.
template <typename Install>
void ForEachProductType(Routines& routines, Install install) {
  install(uint32_t{}, routines.gemm[DType::kI32]);
  install(uint64_t{}, routines.gemm[DType::kI64]);
  install(float{}, routines.gemm[DType::kF32]);
  install(double{}, routines.gemm[DType::kF64]);
}

}  // namespace strida::internal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
