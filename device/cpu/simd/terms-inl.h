// How the loops of a product read its operands and add up their terms.

// Included once for each target.
#if defined(STRIDA_DEVICE_CPU_SIMD_TERMS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef STRIDA_DEVICE_CPU_SIMD_TERMS_INL_H_
#undef STRIDA_DEVICE_CPU_SIMD_TERMS_INL_H_
#else
#define STRIDA_DEVICE_CPU_SIMD_TERMS_INL_H_
#endif

#include <cstddef>
#include <cstdint>

#include "hwy/cache_control.h"
#include "hwy/highway.h"
#include "strida/device/cpu/simd/loops-inl.h"

HWY_BEFORE_NAMESPACE();
namespace strida::internal::cpu::HWY_NAMESPACE {

inline constexpr int64_t kLineBytes = 64;
// How far ahead a loop that waits for memory asks for it.
inline constexpr int64_t kStreamFetchBytes = 2048;

// The address need not exist.
HWY_INLINE void Fetch(const void* base, int64_t bytes) {
  hwy::Prefetch(reinterpret_cast<const std::byte*>(
      reinterpret_cast<uintptr_t>(base) + bytes));
}

// Ways to load the vector at `row + at`.
struct LoadWhole {
  template <typename D>
  HWY_INLINE hn::Vec<D> operator()(D d, const hn::TFromD<D>* row,
                                   int64_t at = 0) const {
    return hn::LoadU(d, row + at);
  }
};
struct LoadFirst {
  template <typename D>
  HWY_INLINE hn::Vec<D> operator()(D d, const hn::TFromD<D>* row,
                                   int64_t at = 0) const {
    return at < count ? hn::LoadN(d, row + at, count - at) : hn::Zero(d);
  }

  int64_t count;  // Of the elements of `row`. Zeros follow them.
};

// Terms whose factors and sums are all of one type. In general, a lane of the
// sums takes a run of kRun neighbours along k from each side, in kParts steps.
template <typename T>
struct PlainTerms {
  using A = T;
  using B = T;
  using Sum = T;
  static constexpr int kRun = 1;
  static constexpr int kParts = 1;

  // A part of one run, in every lane.
  static HWY_INLINE Vector<T> Repeated(const T* a, int /*part*/) {
    return hn::Set(Tag<T>(), *a);
  }
  // A part of one run for each lane.
  template <typename Load>
  static HWY_INLINE Vector<T> Left(Load load, const T* a, int /*part*/) {
    return load(Tag<T>(), a);
  }
  template <typename Load>
  static HWY_INLINE Vector<T> Right(Load load, const T* b, int /*part*/) {
    return load(Tag<T>(), b);
  }
  static HWY_INLINE Vector<T> MulAdd(Vector<T> left, Vector<T> right,
                                     Vector<T> sums) {
    return hn::MulAdd(left, right, sums);
  }
};

}  // namespace strida::internal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
