// Vectors of real or complex numbers, so that a loop is written once for both.

#if defined(STRIDA_TENSOR_LINALG_SPECTRAL_PACK_INL_H_) == \
    defined(HWY_TARGET_TOGGLE)
#ifdef STRIDA_TENSOR_LINALG_SPECTRAL_PACK_INL_H_
#undef STRIDA_TENSOR_LINALG_SPECTRAL_PACK_INL_H_
#else
#define STRIDA_TENSOR_LINALG_SPECTRAL_PACK_INL_H_
#endif

#include <complex>
#include <cstdint>

#include "hwy/highway.h"
#include "strida/tensor/linalg/host/matrix.h"

HWY_BEFORE_NAMESPACE();
namespace strida::internal::linalg::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <typename T>
struct Pack {
  using R = Real<T>;
  using Tag = hn::CappedTag<R, 64 / sizeof(R)>;
  using V = hn::Vec<Tag>;
  using Mask = hn::Mask<Tag>;
  static constexpr bool kComplex = kIsComplex<T>;
  static constexpr int64_t kLanes = hn::MaxLanes(Tag());

  static HWY_INLINE V Splat(R x) { return hn::Set(Tag(), x); }
  static HWY_INLINE Pack OfReal(V x) { return {x, Splat(0)}; }
  static HWY_INLINE Pack Of(T x) {
    return {Splat(std::real(x)), Splat(std::imag(x))};
  }

  static HWY_INLINE Pack Load(const T* from) {
    Pack x = Of(0);
    if constexpr (kComplex) {
      hn::LoadInterleaved2(Tag(), reinterpret_cast<const R*>(from), x.re, x.im);
    } else {
      x.re = hn::LoadU(Tag(), from);
    }
    return x;
  }
  HWY_INLINE void Store(T* to) const {
    if constexpr (kComplex) {
      hn::StoreInterleaved2(re, im, Tag(), reinterpret_cast<R*>(to));
    } else {
      hn::StoreU(re, Tag(), to);
    }
  }

  HWY_INLINE Pack Conj() const { return {re, hn::Neg(im)}; }
  HWY_INLINE Pack Times(V x) const { return {hn::Mul(re, x), hn::Mul(im, x)}; }
  HWY_INLINE Pack Over(V x) const { return {hn::Div(re, x), hn::Div(im, x)}; }
  static HWY_INLINE Pack Select(Mask mask, Pack yes, Pack no) {
    return {hn::IfThenElse(mask, yes.re, no.re),
            hn::IfThenElse(mask, yes.im, no.im)};
  }

  // This plus a * b.
  HWY_INLINE Pack Plus(Pack a, Pack b) const {
    Pack x = {hn::MulAdd(a.re, b.re, re), im};
    if constexpr (kComplex) {
      x.re = hn::NegMulAdd(a.im, b.im, x.re);
      x.im = hn::MulAdd(a.re, b.im, hn::MulAdd(a.im, b.re, im));
    }
    return x;
  }
  // This less a * b.
  HWY_INLINE Pack Minus(Pack a, Pack b) const {
    return Plus({hn::Neg(a.re), hn::Neg(a.im)}, b);
  }

  HWY_INLINE V AbsSquared() const {
    return kComplex ? hn::MulAdd(im, im, hn::Mul(re, re)) : hn::Mul(re, re);
  }
  // The magnitude of the larger part.
  HWY_INLINE V Peak() const {
    return kComplex ? hn::Max(hn::Abs(re), hn::Abs(im)) : hn::Abs(re);
  }
  HWY_INLINE T Sum() const {
    if constexpr (kComplex) {
      return {hn::ReduceSum(Tag(), re), hn::ReduceSum(Tag(), im)};
    } else {
      return hn::ReduceSum(Tag(), re);
    }
  }

  V re;
  V im;  // Never read if T is real.
};

}  // namespace strida::internal::linalg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // STRIDA_TENSOR_LINALG_SPECTRAL_PACK_INL_H_
