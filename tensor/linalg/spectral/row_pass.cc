#include "strida/tensor/linalg/spectral/row_pass.h"

#include <complex>
#include <cstdint>
#include <tuple>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tensor/linalg/spectral/row_pass.cc"
#include "hwy/foreach_target.h"  // IWYU pragma: keep
// These must follow foreach_target.h.
#include "hwy/highway.h"
#include "strida/tensor/linalg/spectral/pack-inl.h"
#include "strida/tensor/simd/for_targets.h"

HWY_BEFORE_NAMESPACE();
namespace strida::internal::linalg::HWY_NAMESPACE {
namespace {

// Goes along one group of rows, from `begin` to `end`. With kSums it also adds
// up the group at `earlier`, which is still in L1, by its `weights`.
template <typename T, bool kUpdates, bool kSums>
HWY_INLINE void Stream(const RowPass<T>& s, int64_t row, int64_t begin,
                       int64_t end, Pack<T>* dots, const T* earlier,
                       const Pack<T>* weights) {
  using P = Pack<T>;
  P p0[kPassRows], p1[kPassRows];
  for (int64_t r = 0; r < kPassRows; ++r) {
    p0[r] = P::Of(kUpdates ? s.p[0][row + r] : 0);
    p1[r] = P::Of(kUpdates ? s.p[1][row + r] : 0);
  }
  T* const a = s.a + row * s.pitch;
  for (int64_t j = begin; j < end; j += P::kLanes) {
    const P v = P::Load(s.v + j);
    const P q0 = kUpdates ? P::Load(s.q[0] + j) : v;
    const P q1 = kUpdates ? P::Load(s.q[1] + j) : v;
    P sum = kSums ? P::Load(s.sums + j) : v;
    HWY_UNROLL(4)
    for (int64_t r = 0; r < kPassRows; ++r) {
      if (kSums) sum = sum.Plus(weights[r], P::Load(earlier + r * s.pitch + j));
      P x = P::Load(a + r * s.pitch + j);
      if constexpr (kUpdates) {
        x = x.Minus(p0[r], q0).Minus(p1[r], q1);
        x.Store(a + r * s.pitch + j);
      }
      dots[r] = dots[r].Plus(x, v);
    }
    if (kSums) sum.Store(s.sums + j);
  }
}

// A group's weights may depend on its dots, so its sums are taken one group
// late. The loads from memory then never pause.
template <typename T, bool kUpdates>
void PassRows(const RowPass<T>& pass) {
  using P = Pack<T>;
  constexpr int64_t kBlock = kPassColumns<T>;
  const RowPass<T> s = pass;  // No store can change a copy.
  P weights[kPassRows];
  for (P& weight : weights) weight = P::Of(0);
  const T* earlier = nullptr;
  int64_t sums_begin = s.end_column;
  for (int64_t row = s.first_row / kPassRows * kPassRows; row < s.end_row;
       row += kPassRows) {
    const int64_t begin = (s.upper ? row : s.first_column) / kBlock * kBlock;
    P dots[kPassRows];
    for (P& dot : dots) dot = P::Of(0);
    const int64_t middle = HWY_MIN(sums_begin, s.end_column);
    Stream<T, kUpdates, false>(s, row, begin, middle, dots, earlier, weights);
    Stream<T, kUpdates, true>(s, row, sums_begin, s.end_column, dots, earlier,
                              weights);
    HWY_UNROLL(4)
    for (int64_t r = 0; r < kPassRows; ++r) {
      const int64_t i = row + r;
      T weight = 0;
      if (i >= s.first_row && i < s.end_row) {
        const T dot = dots[r].Sum();
        s.dots[i] = dot;
        weight = s.weights[i];
        if (s.feedback != T(0)) s.weights[i] = weight -= s.feedback * dot;
      }
      weights[r] = P::Of(weight).Conj();
    }
    earlier = s.a + row * s.pitch;
    sums_begin = s.upper ? begin + kBlock : begin;
  }
  for (int64_t j = sums_begin; j < s.end_column; j += P::kLanes) {
    P sum = P::Load(s.sums + j);
    for (int64_t r = 0; r < kPassRows; ++r) {
      sum = sum.Plus(weights[r], P::Load(earlier + r * s.pitch + j));
    }
    sum.Store(s.sums + j);
  }
}

template <typename T>
void Pass(const RowPass<T>& pass) {
  pass.p[0] != nullptr ? PassRows<T, true>(pass) : PassRows<T, false>(pass);
}

constexpr std::tuple kRoutines = {&Pass<float>, &Pass<double>,
                                  &Pass<std::complex<float>>,
                                  &Pass<std::complex<double>>};

}  // namespace
}  // namespace strida::internal::linalg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace strida::internal::linalg {
namespace {

const auto& AllRowPassLoops(int64_t targets) {
  STRIDA_RETURN_BEST_ROUTINES(targets)
}

}  // namespace

template <typename T>
RowPassLoop<T> RowPassLoopFor(int64_t targets) {
  return std::get<RowPassLoop<T>>(AllRowPassLoops(targets));
}

template RowPassLoop<float> RowPassLoopFor(int64_t);
template RowPassLoop<double> RowPassLoopFor(int64_t);
template RowPassLoop<std::complex<float>> RowPassLoopFor(int64_t);
template RowPassLoop<std::complex<double>> RowPassLoopFor(int64_t);

}  // namespace strida::internal::linalg
#endif
