// Softmax and normalization: a few passes over one row while it is in L1. The
// pass with the most arithmetic fetches the next row.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>

#include "strida/device/cpu/simd/routines.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/core/dtype.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "device/cpu/simd/rows.cc"
#include "hwy/foreach_target.h"  // IWYU pragma: keep
// These must follow foreach_target.h.
#include "hwy/cache_control.h"
#include "hwy/highway.h"
#include "strida/device/cpu/simd/exp-inl.h"
#include "strida/device/cpu/simd/loops-inl.h"

HWY_BEFORE_NAMESPACE();
namespace strida::internal::cpu::HWY_NAMESPACE {
namespace {

// A whole vector, or the first `count` lanes of one.
template <typename T>
struct Whole {
  HWY_INLINE Vector<T> Load(const T* row) const {
    return hn::LoadU(Tag<T>(), row + at);
  }
  HWY_INLINE void Store(Vector<T> v, T* row) const {
    hn::StoreU(v, Tag<T>(), row + at);
  }
  HWY_INLINE Vector<T> Or(Vector<T> v, T /*filler*/) const { return v; }

  int64_t at;
};
template <typename T>
struct Part {
  HWY_INLINE Vector<T> Load(const T* row) const {
    return hn::LoadN(Tag<T>(), row + at, count);
  }
  HWY_INLINE void Store(Vector<T> v, T* row) const {
    hn::StoreN(v, Tag<T>(), row + at, count);
  }
  HWY_INLINE Vector<T> Or(Vector<T> v, T filler) const {
    return hn::IfThenElse(hn::FirstN(Tag<T>(), count), v,
                          hn::Set(Tag<T>(), filler));
  }

  int64_t at;
  int64_t count;
};

#define STRIDA_LANES(lanes) \
  [&](auto lanes) HWY_ATTR __attribute__((always_inline))

template <typename T, typename Visit>
HWY_INLINE void ForEach(int64_t count, Visit visit) {
  int64_t i = 0;
  HWY_UNROLL(2)
  for (; i + kLanes<T> <= count; i += kLanes<T>) visit(Whole<T>{i});
  if (i < count) visit(Part<T>{i, count - i});
}

template <typename T, typename F, typename Term>
HWY_INLINE T Fold(int64_t i, int64_t end, T identity, Term term) {
  constexpr int64_t kN = kLanes<T>;
  Vector<T> total = hn::Set(Tag<T>(), identity);
  for (; i + 4 * kN <= end; i += 4 * kN) {
    const Vector<T> a = term(Whole<T>{i});
    const Vector<T> b = term(Whole<T>{i + kN});
    const Vector<T> c = term(Whole<T>{i + 2 * kN});
    const Vector<T> d = term(Whole<T>{i + 3 * kN});
    total = F::Apply(total, F::Apply(F::Apply(a, b), F::Apply(c, d)));
  }
  for (; i + kN <= end; i += kN) total = F::Apply(total, term(Whole<T>{i}));
  if (i < end) {
    const Part<T> part{i, end - i};
    total = F::Apply(total, part.Or(term(part), identity));
  }
  return FoldLanes<F>(total);
}

// Short runs are summed in T, and their sums in double.
template <typename T, typename Term>
HWY_INLINE double Sum(int64_t count, Term term) {
  constexpr int64_t kRun = 1024;
  double sum = 0;
  for (int64_t i = 0; i < count; i += kRun) {
    sum += Fold<T, Add>(i, HWY_MIN(i + kRun, count), T{0}, term);
  }
  return sum;
}

// May overlook a NaN, which reaches the sum of exponentials in any case.
struct Larger {
  template <typename V>
  static HWY_INLINE V Apply(V a, V b) {
    return hn::Max(a, b);
  }
};
template <typename T>
constexpr T kLowest = -std::numeric_limits<T>::infinity();

template <typename T>
HWY_INLINE Vector<T> Splat(double value) {
  return hn::Set(Tag<T>(), static_cast<T>(value));
}

template <typename V>
HWY_INLINE V OneWhereZero(V x) {
  const hn::DFromV<V> d;
  return hn::IfThenElseZero(hn::Eq(x, hn::Zero(d)), hn::Set(d, 1));
}

template <typename T>
void Softmax(const void* input, void* output, int64_t rows,
             const backend::SoftmaxKernel& kernel) {
  const int64_t count = kernel.columns;
  const T* in = static_cast<const T*>(input);
  T* out = static_cast<T*>(output);
  const bool logarithm = kernel.logarithm;
  for (; rows > 0; --rows, in += count, out += count) {
    const Vector<T> maximum = Splat<T>(Fold<T, Larger>(
        0, count, kLowest<T>, STRIDA_LANES(lanes) { return lanes.Load(in); }));
    const double sum = Sum<T>(
        count, STRIDA_LANES(lanes) {
          hwy::Prefetch(in + count + lanes.at);
          const Vector<T> shifted =
              lanes.Or(hn::Sub(lanes.Load(in), maximum), 0);
          const Vector<T> weight = Exp(shifted);
          lanes.Store(logarithm ? shifted : weight, out);
          return logarithm ? hn::Sub(weight, OneWhereZero(shifted)) : weight;
        });
    // Summed apart, the maxima's ones do not round the small weights away.
    const double ones = !logarithm ? 0
                                   : Sum<T>(
                                         count, STRIDA_LANES(lanes) {
                                           return OneWhereZero(lanes.Load(out));
                                         });
    const Vector<T> factor = Splat<T>(logarithm ? 1 : 1 / sum);
    const Vector<T> offset =
        Splat<T>(logarithm ? std::log1p(sum + (ones - 1)) : 0);
    ForEach<T>(
        count, STRIDA_LANES(lanes) {
          lanes.Store(hn::MulSub(lanes.Load(out), factor, offset), out);
        });
  }
}

template <typename T>
void SoftmaxStep(void* scores, int64_t count, double scale, double* maximum,
                 double* sum, void* weighted, int64_t width) {
  T* row = static_cast<T*>(scores);
  const Vector<T> factor = Splat<T>(scale);
  const double largest =
      std::max<double>(*maximum, Fold<T, Larger>(
                                     0, count, kLowest<T>, STRIDA_LANES(lanes) {
                                       return hn::Mul(lanes.Load(row), factor);
                                     }));
  const Vector<T> shift = Splat<T>(largest == kLowest<T> ? 0 : largest);
  if (largest != *maximum && *sum != 0) {
    const Vector<T> decay = Exp(Splat<T>(*maximum - largest));
    T* sums = static_cast<T*>(weighted);
    ForEach<T>(
        width, STRIDA_LANES(lanes) {
          lanes.Store(hn::Mul(lanes.Load(sums), decay), sums);
        });
    *sum *= hn::GetLane(decay);
  }
  *maximum = largest;
  *sum += Sum<T>(
      count, STRIDA_LANES(lanes) {
        const Vector<T> weight =
            Exp(lanes.Or(hn::Sub(hn::Mul(lanes.Load(row), factor), shift), 0));
        lanes.Store(weight, row);
        return weight;
      });
}

template <typename T>
void Normalize(const void* input, const void* scales, const void* biases,
               void* output, int64_t rows,
               const backend::NormalizeKernel& kernel) {
  const int64_t count = kernel.columns;
  const double share = 1 / static_cast<double>(count);
  const T* in = static_cast<const T*>(input);
  const T* scale = static_cast<const T*>(scales);
  const T* bias = static_cast<const T*>(biases);
  T* out = static_cast<T*>(output);
  for (; rows > 0; --rows, in += count, out += count) {
    Vector<T> mean = hn::Zero(Tag<T>());
    if (kernel.centered) {
      mean =
          Splat<T>(Sum<T>(
                       count, STRIDA_LANES(lanes) { return lanes.Load(in); }) /
                   static_cast<double>(count));
    }
    const double squares = Sum<T>(
        count, STRIDA_LANES(lanes) {
          const Vector<T> deviation = hn::Sub(lanes.Load(in), mean);
          return hn::Mul(deviation, deviation);
        });
    const Vector<T> factor =
        Splat<T>(1 / std::sqrt(squares * share + kernel.epsilon));
    ForEach<T>(
        count, STRIDA_LANES(lanes) {
          hwy::Prefetch(in + count + lanes.at);
          Vector<T> y = hn::Mul(hn::Sub(lanes.Load(in), mean), factor);
          if (scale != nullptr) y = hn::Mul(y, lanes.Load(scale));
          if (bias != nullptr) y = hn::Add(y, lanes.Load(bias));
          lanes.Store(y, out);
        });
  }
}

// A vector's worth of transposed rows, each in a lane.
template <typename T>
struct Across {
  HWY_INLINE Vector<T> Load(int64_t column) const {
    return hn::LoadU(Tag<T>(), data + column * pitch);
  }
  HWY_INLINE void Store(Vector<T> v, int64_t column) const {
    hn::StoreU(v, Tag<T>(), data + column * pitch);
  }

  T* data;
  int64_t pitch;
};

template <typename T>
void SoftmaxAcross(void* matrix, int64_t pitch, int64_t rows,
                   const backend::SoftmaxKernel& kernel) {
  const Tag<T> d;
  const int64_t count = kernel.columns;
  const bool logarithm = kernel.logarithm;
  for (int64_t row = 0; row < rows; row += kLanes<T>) {
    const Across<T> x{static_cast<T*>(matrix) + row, pitch};
    Vector<T> maximum = x.Load(0);
    for (int64_t i = 1; i < count; ++i) maximum = hn::Max(maximum, x.Load(i));
    Vector<T> sum = hn::Zero(d);
    Vector<T> ties = hn::Set(d, -1);
    for (int64_t i = 0; i < count; ++i) {
      const Vector<T> shifted = hn::Sub(x.Load(i), maximum);
      const Vector<T> weight = Exp(shifted);
      x.Store(logarithm ? shifted : weight, i);
      const Vector<T> one = logarithm ? OneWhereZero(shifted) : hn::Zero(d);
      sum = hn::Add(sum, hn::Sub(weight, one));
      ties = hn::Add(ties, one);
    }
    Vector<T> factor = hn::Set(d, 1);
    T offsets[kLanes<T>] = {};
    if (logarithm) {
      hn::StoreU(hn::Add(sum, ties), d, offsets);
      for (T& offset : offsets) offset = std::log1p(offset);
    } else {
      factor = hn::Div(factor, sum);
    }
    const Vector<T> offset = hn::LoadU(d, offsets);
    for (int64_t i = 0; i < count; ++i) {
      x.Store(hn::MulSub(x.Load(i), factor, offset), i);
    }
  }
}

template <typename T>
void NormalizeAcross(void* matrix, int64_t pitch, const void* scales,
                     const void* biases, int64_t rows,
                     const backend::NormalizeKernel& kernel) {
  const Tag<T> d;
  const int64_t count = kernel.columns;
  const Vector<T> divisor = hn::Set(d, static_cast<T>(count));
  const T* scale = static_cast<const T*>(scales);
  const T* bias = static_cast<const T*>(biases);
  for (int64_t row = 0; row < rows; row += kLanes<T>) {
    const Across<T> x{static_cast<T*>(matrix) + row, pitch};
    Vector<T> mean = hn::Zero(d);
    if (kernel.centered) {
      for (int64_t i = 0; i < count; ++i) mean = hn::Add(mean, x.Load(i));
      mean = hn::Div(mean, divisor);
    }
    Vector<T> squares = hn::Zero(d);
    for (int64_t i = 0; i < count; ++i) {
      const Vector<T> deviation = hn::Sub(x.Load(i), mean);
      squares = hn::MulAdd(deviation, deviation, squares);
    }
    const Vector<T> variance = hn::Div(squares, divisor);
    const Vector<T> factor = hn::Div(
        hn::Set(d, 1), hn::Sqrt(hn::Add(variance, Splat<T>(kernel.epsilon))));
    for (int64_t i = 0; i < count; ++i) {
      Vector<T> y = hn::Mul(hn::Sub(x.Load(i), mean), factor);
      if (scale != nullptr) y = hn::Mul(y, hn::Set(d, scale[i]));
      if (bias != nullptr) y = hn::Add(y, hn::Set(d, bias[i]));
      x.Store(y, i);
    }
  }
}

template <typename T>
constexpr RowRoutines kRows = {Softmax<T>, Normalize<T>, SoftmaxAcross<T>,
                               NormalizeAcross<T>, SoftmaxStep<T>};

}  // namespace

void InstallRows(Routines& routines) {
  routines.rows[DType::kF32] = kRows<float>;
  routines.rows[DType::kF64] = kRows<double>;
}

}  // namespace strida::internal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
