#include "strida/tensor/linalg/spectral/jacobi.h"

#include <complex>
#include <cstdint>
#include <limits>
#include <tuple>

#include "strida/tensor/linalg/host/lanes.h"
#include "strida/tensor/linalg/spectral/outcome.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tensor/linalg/spectral/jacobi.cc"
#include "hwy/foreach_target.h"  // IWYU pragma: keep
// These must follow foreach_target.h.
#include "hwy/highway.h"
#include "strida/tensor/linalg/spectral/pack-inl.h"
#include "strida/tensor/simd/for_targets.h"

HWY_BEFORE_NAMESPACE();
namespace strida::internal::linalg::HWY_NAMESPACE {
namespace {

// Convergence is quadratic, and usually takes fewer than 10.
constexpr int kMaxSweeps = 60;

template <typename T>
struct Jacobi {
  using P = Pack<T>;
  using R = typename P::R;
  using V = typename P::V;
  using Mask = typename P::Mask;
  using Limits = std::numeric_limits<R>;

  static constexpr typename P::Tag kTag{};
  static constexpr R kEpsilon = Limits::epsilon();
  // A matrix is scaled to this, which leaves room for fourth powers.
  static constexpr R kPeak = sizeof(R) == 4 ? 0x1p20 : 0x1p100;
  // A square that is smaller may have lost bits.
  static constexpr R kLeastSquare = Limits::min() / kEpsilon;

  // One vector's worth of the matrices of a Lanes.
  struct Grid {
    static Grid Of(const Lanes<R>& x, int64_t lane, bool transposed = false) {
      if (x.data == nullptr) return {};
      const int64_t step = x.parts * x.width;
      const auto m = static_cast<int>(x.rows), n = static_cast<int>(x.columns);
      if (transposed) return {x.data + lane, n, m, step, n * step, x.width};
      return {x.data + lane, m, n, n * step, step, x.width};
    }

    HWY_INLINE P Get(int i, int j) const {
      const R* at = data + i * row_stride + j * column_stride;
      return {hn::LoadU(kTag, at),
              P::kComplex ? hn::LoadU(kTag, at + imaginary) : P::Splat(0)};
    }
    HWY_INLINE void Set(int i, int j, P x) const {
      R* at = data + i * row_stride + j * column_stride;
      hn::StoreU(x.re, kTag, at);
      if constexpr (P::kComplex) hn::StoreU(x.im, kTag, at + imaginary);
    }

    R* data = nullptr;
    int rows = 0, columns = 0;
    int64_t row_stride = 0, column_stride = 0, imaginary = 0;
  };

  // It makes [[a, b], [conj(b), c]] diagonal in the lanes that turn.
  struct Rotation {
    static HWY_INLINE Rotation For(V a, P b, V c, Mask turns) {
      const V half_gap = P::Splat(0.5) * (c - a);
      const V radius = hn::Sqrt(hn::MulAdd(half_gap, half_gap, b.AbsSquared()));
      const V inverse = hn::IfThenElseZero(
          turns, P::Splat(1) / (half_gap + hn::CopySign(radius, half_gap)));
      const P tangent = b.Times(inverse);
      const V cosine =
          P::Splat(1) / hn::Sqrt(P::Splat(1) + tangent.AbsSquared());
      return {cosine, tangent.Times(cosine), b.AbsSquared() * inverse};
    }

    HWY_INLINE void Turn(Grid x, int p, int q) const {
      for (int i = 0; i < x.rows; ++i) {
        const P left = x.Get(i, p), right = x.Get(i, q);
        x.Set(i, p, left.Times(cosine).Minus(sine.Conj(), right));
        x.Set(i, q, right.Times(cosine).Plus(sine, left));
      }
    }

    V cosine;
    P sine;
    V shift;  // What a loses and c gains.
  };

  static HWY_INLINE int FirstLane(Mask mask) {
    return static_cast<int>(hn::FindFirstTrue(kTag, mask));
  }

  // The power of 2 at or below the largest of some columns, or the least
  // normal number.
  static V Magnitude(Grid a, int begin, int end) {
    V peak = P::Splat(Limits::min());
    for (int j = begin; j < end; ++j) {
      for (int i = 0; i < a.rows; ++i) peak = hn::Max(peak, a.Get(i, j).Peak());
    }
    return hn::And(peak, P::Splat(Limits::infinity()));
  }

  // Multiplies `a` by kPeak / magnitude. Returns a lane that is not finite.
  static int Normalize(Grid a, V& magnitude) {
    magnitude = Magnitude(a, 0, a.columns);
    V total = P::Splat(0);
    for (int j = 0; j < a.columns; ++j) {
      for (int i = 0; i < a.rows; ++i) {
        const P x = a.Get(i, j).Over(magnitude).Times(P::Splat(kPeak));
        a.Set(i, j, x);
        total += x.AbsSquared();
      }
    }
    return FirstLane(hn::Not(hn::IsFinite(total)));
  }

  static void SetIdentity(Grid x) {
    for (int j = 0; j < x.columns; ++j) {
      for (int i = 0; i < x.rows; ++i) x.Set(i, j, P::Of(i == j ? 1 : 0));
    }
  }

  static void SwapColumns(Grid x, int p, int q, Mask swaps) {
    for (int i = 0; i < x.rows; ++i) {
      const P left = x.Get(i, p), right = x.Get(i, q);
      x.Set(i, p, P::Select(swaps, right, left));
      x.Set(i, q, P::Select(swaps, left, right));
    }
  }

  // Sorts the n keys, rising or falling, with the columns of x and y, and then
  // stores them in the input's scale.
  static void Finish(int n, V* keys, bool rising, Grid x, Grid y, V magnitude,
                     Grid values) {
    for (int p = 0; p < n; ++p) {
      for (int q = p + 1; q < n; ++q) {
        const V left = keys[p], right = keys[q];
        const Mask swaps = rising ? hn::Gt(left, right) : hn::Lt(left, right);
        keys[p] = hn::IfThenElse(swaps, right, left);
        keys[q] = hn::IfThenElse(swaps, left, right);
        SwapColumns(x, p, q, swaps);
        SwapColumns(y, p, q, swaps);
      }
      hn::StoreU(keys[p] * P::Splat(1 / kPeak) * magnitude, kTag,
                 values.data + p * values.column_stride);
    }
  }

  // Shows `turn` every pair, until it turns none. Returns a lane that fails to.
  // Pairs with the same sum are disjoint, so their long chains can overlap.
  template <typename Turn>
  static HWY_INLINE int Iterate(int n, Turn turn) {
    for (int sweep = 0;; ++sweep) {
      Mask turned = hn::FirstN(kTag, 0);
      for (int sum = 1; sum < 2 * n - 2; ++sum) {
        for (int p = sum < n ? 0 : sum - n + 1; 2 * p < sum; ++p) {
          turned = hn::Or(turned, turn(p, sum - p));
        }
      }
      const int lane = FirstLane(turned);
      if (lane < 0 || sweep == kMaxSweeps) return lane;
    }
  }

  // Whether b, between a and c, is more than `tolerance` times their mean.
  static HWY_INLINE Mask Matters(V a, P b, V c, R tolerance_squared) {
    return hn::Gt(b.AbsSquared(),
                  hn::MulAdd(hn::Abs(a * c), P::Splat(tolerance_squared),
                             P::Splat(kLeastSquare)));
  }

  // From the lower triangle of `a`, or its conjugate.
  static LaneOutcome Eigh(Grid a, bool conjugates, Grid values, Grid v) {
    const int n = a.rows;
    for (int i = 0; i < n; ++i) {
      a.Set(i, i, P::OfReal(a.Get(i, i).re));
      for (int j = 0; j < i; ++j) {
        const P x = conjugates ? a.Get(i, j).Conj() : a.Get(i, j);
        a.Set(i, j, x);
        a.Set(j, i, x.Conj());
      }
    }
    V magnitude;
    if (const int lane = Normalize(a, magnitude); lane >= 0) {
      return {Outcome::kNotFinite, lane};
    }
    SetIdentity(v);
    V diagonal[kJacobiSize];
    for (int i = 0; i < n; ++i) diagonal[i] = a.Get(i, i).re;
    const int lane = Iterate(n, [&](int p, int q) HWY_ATTR {
      const P b = a.Get(p, q);
      const Mask turns =
          Matters(diagonal[p], b, diagonal[q], kEpsilon * kEpsilon / 4);
      if (hn::AllFalse(kTag, turns)) return turns;
      const Rotation rotation =
          Rotation::For(diagonal[p], b, diagonal[q], turns);
      diagonal[p] -= rotation.shift;
      diagonal[q] += rotation.shift;
      rotation.Turn(a, p, q);
      rotation.Turn(v, p, q);
      for (int j = 0; j < n; ++j) {
        if (j == p || j == q) continue;
        a.Set(p, j, a.Get(j, p).Conj());
        a.Set(q, j, a.Get(j, q).Conj());
      }
      const P rest = P::Select(turns, P::Of(0), b);
      a.Set(p, q, rest);
      a.Set(q, p, rest.Conj());
      a.Set(p, p, P::Of(0));
      a.Set(q, q, P::Of(0));
      return turns;
    });
    Finish(n, diagonal, /*rising=*/true, v, {}, magnitude, values);
    return {lane < 0 ? Outcome::kDone : Outcome::kNotConverged, lane};
  }

  // The sum of conj(x[i, p]) * y[i, q], from row `first` on.
  static HWY_INLINE P Dot(Grid x, int p, Grid y, int q, int first) {
    P sum = P::Of(0);
    for (int i = first; i < x.rows; ++i) {
      sum = sum.Plus(x.Get(i, p).Conj(), y.Get(i, q));
    }
    return sum;
  }

  // Applies I - tau w w^H, for column j of w from row j on, to x from column
  // `first` on.
  static void Reflect(Grid w, int j, V tau, Grid x, int first) {
    for (int column = first; column < x.columns; ++column) {
      const P along = Dot(w, j, x, column, j).Times(tau);
      for (int i = j; i < x.rows; ++i) {
        x.Set(i, column, x.Get(i, column).Minus(along, w.Get(i, j)));
      }
    }
  }

  // Makes u unitary, and its first columns the directions of w's, which are
  // orthogonal. By reflections, since some of them may be 0 or mere rounding.
  static void Complete(Grid w, Grid u) {
    SetIdentity(u);
    V taus[kJacobiSize];
    for (int j = 0; j < w.columns; ++j) {
      const V norm = hn::Sqrt(Dot(w, j, w, j, j).re);
      const Mask reflects = hn::Gt(norm, P::Splat(kEpsilon));
      const P head = w.Get(j, j);
      const V size = hn::Sqrt(head.AbsSquared());
      const P phase =
          P::Select(hn::Gt(head.AbsSquared(), P::Splat(kLeastSquare)),
                    head.Over(size), P::Of(1));
      w.Set(j, j, head.Plus(phase, P::OfReal(norm)));
      u.Set(j, j, P::Select(reflects, phase.Times(P::Splat(-1)), P::Of(1)));
      taus[j] =
          hn::IfThenElseZero(reflects, P::Splat(1) / (norm * (norm + size)));
      Reflect(w, j, taus[j], w, j + 1);
    }
    for (int j = w.columns - 1; j >= 0; --j) Reflect(w, j, taus[j], u, j);
  }

  // a = u diag(values) v^T, for a tall `a`. This is Hestenes's method, which
  // turns pairs of columns until all are orthogonal.
  static LaneOutcome Svd(Grid a, Grid values, Grid u, Grid v) {
    const int m = a.rows, n = a.columns;
    V magnitude;
    if (const int lane = Normalize(a, magnitude); lane >= 0) {
      return {Outcome::kNotFinite, lane};
    }
    SetIdentity(v);
    const int lane = Iterate(n, [&](int p, int q) HWY_ATTR {
      const V left = Dot(a, p, a, p, 0).re, right = Dot(a, q, a, q, 0).re;
      const P b = Dot(a, p, a, q, 0);
      const Mask turns = Matters(left, b, right, m * kEpsilon * kEpsilon);
      if (hn::AllFalse(kTag, turns)) return turns;
      const Rotation rotation = Rotation::For(left, b, right, turns);
      rotation.Turn(a, p, q);
      rotation.Turn(v, p, q);
      return turns;
    });
    V norms[kJacobiSize];
    for (int j = 0; j < n; ++j) {
      const V unit = Magnitude(a, j, j + 1);
      for (int i = 0; i < m; ++i) a.Set(i, j, a.Get(i, j).Over(unit));
      norms[j] = hn::Sqrt(Dot(a, j, a, j, 0).re) * unit;
    }
    Finish(n, norms, /*rising=*/false, u.rows > 0 ? a : Grid{}, v, magnitude,
           values);
    if (u.rows > 0) Complete(a, u);
    for (int j = 0; P::kComplex && j < v.columns; ++j) {
      for (int i = 0; i < n; ++i) v.Set(i, j, v.Get(i, j).Conj());
    }
    return {lane < 0 ? Outcome::kDone : Outcome::kNotConverged, lane};
  }

  template <typename Solve>
  static HWY_INLINE LaneOutcome EachVector(int64_t count, Solve solve) {
    for (int64_t lane = 0; lane < count; lane += P::kLanes) {
      const LaneOutcome result = solve(lane);
      if (result.lane >= 0) return {result.outcome, lane + result.lane};
    }
    return {};
  }

  static LaneOutcome EighAll(const Lanes<R>& a, bool upper,
                             const Lanes<R>& values, const Lanes<R>& vectors) {
    return EachVector(a.count, [&](int64_t lane) HWY_ATTR {
      return Eigh(Grid::Of(a, lane, upper), upper, Grid::Of(values, lane),
                  Grid::Of(vectors, lane));
    });
  }

  static LaneOutcome SvdAll(const Lanes<R>& a, const Lanes<R>& values,
                            const Lanes<R>& u, const Lanes<R>& vh) {
    const bool wide = a.rows < a.columns;
    return EachVector(a.count, [&](int64_t lane) HWY_ATTR {
      const Grid left = Grid::Of(u, lane), right = Grid::Of(vh, lane, true);
      return Svd(Grid::Of(a, lane, wide), Grid::Of(values, lane),
                 wide ? right : left, wide ? left : right);
    });
  }
};

template <typename... T>
constexpr std::tuple<JacobiLoops<T>...> kLoops = {
    JacobiLoops<T>{Jacobi<T>::EighAll, Jacobi<T>::SvdAll}...};
constexpr auto kRoutines =
    kLoops<float, double, std::complex<float>, std::complex<double>>;

}  // namespace
}  // namespace strida::internal::linalg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace strida::internal::linalg {
namespace {

const auto& AllJacobiLoops(int64_t targets) {
  STRIDA_RETURN_BEST_ROUTINES(targets)
}

}  // namespace

template <typename T>
const JacobiLoops<T>& JacobiLoopsFor(int64_t targets) {
  return std::get<JacobiLoops<T>>(AllJacobiLoops(targets));
}

template const JacobiLoops<float>& JacobiLoopsFor(int64_t);
template const JacobiLoops<double>& JacobiLoopsFor(int64_t);
template const JacobiLoops<std::complex<float>>& JacobiLoopsFor(int64_t);
template const JacobiLoops<std::complex<double>>& JacobiLoopsFor(int64_t);

}  // namespace strida::internal::linalg
#endif
