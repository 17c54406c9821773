// Sums of products that need no panels: rows with rows, and stencils.

#include <cstddef>
#include <cstdint>

#include "absl/types/span.h"
#include "strida/device/cpu/simd/routines.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "device/cpu/simd/dots.cc"
#include "hwy/foreach_target.h"  // IWYU pragma: keep
// These must follow foreach_target.h.
#include "hwy/highway.h"
#include "strida/device/cpu/simd/dots-inl.h"
#include "strida/device/cpu/simd/loops-inl.h"
#include "strida/device/cpu/simd/terms-inl.h"

HWY_BEFORE_NAMESPACE();
namespace strida::internal::cpu::HWY_NAMESPACE {
namespace {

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
    gemm.dot = Dot<PlainTerms<T>>;
    gemm.stencil = Stencil<T>;
  });
}

}  // namespace strida::internal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
