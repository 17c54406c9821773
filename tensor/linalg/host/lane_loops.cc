#include "strida/tensor/linalg/host/lane_loops.h"

#include <cstdint>

#include "strida/tensor/linalg/host/lanes.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tensor/linalg/host/lane_loops.cc"
#include "hwy/foreach_target.h"  // IWYU pragma: keep
// These must follow foreach_target.h.
#include "hwy/highway.h"
#include "strida/tensor/simd/for_targets.h"

HWY_BEFORE_NAMESPACE();
namespace strida::internal::linalg::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

template <typename R, bool kComplex>
struct Kernels {
  using Tag = hn::CappedTag<R, 64 / sizeof(R)>;
  using Vector = hn::Vec<Tag>;
  using Mask = hn::Mask<Tag>;
  using Matrices = const Lanes<R>&;
  static constexpr int64_t kLanes = hn::MaxLanes(Tag());

  // Unless kComplex, `imag` is never stored, and so is never computed.
  struct Number {
    Vector real, imag;
  };

  // One vector's worth of matrices.
  struct View {
    HWY_INLINE View(Matrices x, int64_t lane)
        : data(x.data + lane),
          width(x.width),
          step(x.parts * x.width),
          pitch(x.columns * step),
          rows(x.rows),
          columns(x.columns) {}
    HWY_INLINE Number operator()(int64_t i, int64_t j) const {
      const R* at = data + i * pitch + j * step;
      return {hn::Load(Tag(), at),
              kComplex ? hn::Load(Tag(), at + width) : All(0)};
    }
    HWY_INLINE void Set(int64_t i, int64_t j, const Number& x) const {
      R* at = data + i * pitch + j * step;
      hn::Store(x.real, Tag(), at);
      if (kComplex) hn::Store(x.imag, Tag(), at + width);
    }

    R* data;
    int64_t width, step, pitch, rows, columns;
  };

  static HWY_INLINE Vector All(R value) { return hn::Set(Tag(), value); }
  static HWY_INLINE Number OfReal(Vector x) { return {x, All(0)}; }
  static HWY_INLINE Number Conjugate(const Number& x) {
    return {x.real, hn::Neg(x.imag)};
  }
  static HWY_INLINE Number Negated(const Number& x) {
    return {hn::Neg(x.real), hn::Neg(x.imag)};
  }
  static HWY_INLINE Number Select(Mask mask, const Number& x, const Number& y) {
    return {hn::IfThenElse(mask, x.real, y.real),
            hn::IfThenElse(mask, x.imag, y.imag)};
  }
  // c - a * b.
  static HWY_INLINE Number Less(const Number& c, const Number& a,
                                const Number& b) {
    const Vector real = hn::NegMulAdd(a.real, b.real, c.real);
    if (!kComplex) return OfReal(real);
    return {
        hn::MulAdd(a.imag, b.imag, real),
        hn::NegMulAdd(a.imag, b.real, hn::NegMulAdd(a.real, b.imag, c.imag))};
  }
  static HWY_INLINE Number Times(const Number& a, const Number& b) {
    if (!kComplex) return OfReal(hn::Mul(a.real, b.real));
    return Less(OfReal(All(0)), Negated(a), b);
  }
  static HWY_INLINE Number Over(const Number& x, Vector y) {
    return {hn::Div(x.real, y), hn::Div(x.imag, y)};
  }
  static HWY_INLINE Vector Size(const Number& x) {
    return kComplex ? hn::Add(hn::Abs(x.real), hn::Abs(x.imag))
                    : hn::Abs(x.real);
  }
  static HWY_INLINE Vector LargerPart(const Number& x) {
    return kComplex ? hn::Max(hn::Abs(x.real), hn::Abs(x.imag))
                    : hn::Abs(x.real);
  }
  static HWY_INLINE Vector PlusSquare(Vector sum, const Number& x) {
    if (kComplex) sum = hn::MulAdd(x.imag, x.imag, sum);
    return hn::MulAdd(x.real, x.real, sum);
  }
  static HWY_INLINE Mask IsZero(const Number& x) {
    return hn::Eq(Size(x), All(0));
  }

  // Divides with no step that overflows. It divides by 1 in place of 0.
  struct Divisor {
    HWY_INLINE explicit Divisor(const Number& given) {
      const Number z = Select(IsZero(given), OfReal(All(1)), given);
      scale = kComplex ? LargerPart(z) : z.real;
      const Number unit = Over(z, scale);
      turn = Over(Conjugate(unit), PlusSquare(All(0), unit));
    }
    HWY_INLINE Number operator()(const Number& x) const {
      return Over(kComplex ? Times(x, turn) : x, scale);
    }

    Vector scale;
    Number turn;
  };

  static HWY_INLINE void SwapRows(const View& x, Mask mask, int64_t first,
                                  int64_t second) {
    HWY_UNROLL(1)
    for (int64_t j = 0; j < x.columns; ++j) {
      const Number upper = x(first, j), lower = x(second, j);
      x.Set(first, j, Select(mask, lower, upper));
      x.Set(second, j, Select(mask, upper, lower));
    }
  }

  // Takes `factor` times row `source` from row `target`, from a column on.
  static HWY_INLINE void SubtractRow(const View& x, int64_t target,
                                     const Number& factor, int64_t source,
                                     int64_t first_column) {
    HWY_UNROLL(1)
    for (int64_t j = first_column; j < x.columns; ++j) {
      x.Set(target, j, Less(x(target, j), factor, x(source, j)));
    }
  }

  static HWY_INLINE Vector FindPivot(const View& a, int64_t k) {
    Vector most = Size(a(k, k)), row = All(static_cast<R>(k)), pivot = row;
    HWY_UNROLL(1)
    for (int64_t i = k + 1; i < a.rows; ++i) {
      const Vector size = Size(a(i, k));
      const Mask wins = hn::Or(hn::Gt(size, most), hn::IsNaN(size));
      row = hn::Add(row, All(1));
      most = hn::IfThenElse(wins, size, most);
      pivot = hn::IfThenElse(wins, row, pivot);
    }
    return pivot;
  }

  static void Eliminate(Matrices left, Matrices right, Matrices swaps) {
    // Each step waits for the last, so the inner loop is the one over lanes.
    for (int64_t k = 0; k < swaps.columns; ++k) {
      for (int64_t lane = 0; lane < left.count; lane += kLanes) {
        const View a(left, lane), b(right, lane);
        const Vector pivot = FindPivot(a, k);
        hn::Store(pivot, Tag(), swaps(0, k) + lane);
        for (int64_t i = k + 1; i < a.rows; ++i) {
          const Mask is_pivot = hn::Eq(pivot, All(static_cast<R>(i)));
          if (a.rows > 4 && hn::AllFalse(Tag(), is_pivot)) continue;
          SwapRows(a, is_pivot, k, i);
          SwapRows(b, is_pivot, k, i);
        }
        const Divisor divide(a(k, k));
        for (int64_t i = k + 1; i < a.rows; ++i) {
          const Number factor = divide(a(i, k));
          a.Set(i, k, factor);
          SubtractRow(a, i, factor, k, k + 1);
          SubtractRow(b, i, factor, k, 0);
        }
      }
    }
  }

  static void Substitute(Matrices triangles, bool upper, bool unit_diagonal,
                         Matrices right, Matrices solutions) {
    const int64_t n = triangles.rows;
    for (int64_t step = 0; step < n; ++step) {
      const int64_t i = upper ? n - 1 - step : step, first = upper ? i + 1 : 0;
      for (int64_t lane = 0; lane < triangles.count; lane += kLanes) {
        const View t(triangles, lane), b(right, lane), x(solutions, lane);
        const Divisor divide(t(i, i));
        for (int64_t j = 0; j < b.columns; ++j) {
          Number rest = b(i, j);
          HWY_UNROLL(1)
          for (int64_t p = first; p < first + step; ++p) {
            rest = Less(rest, t(i, p), x(p, j));
          }
          x.Set(i, j, unit_diagonal ? rest : divide(rest));
        }
      }
    }
  }

  static void Cholesky(Matrices matrices, Matrices factors) {
    for (int64_t j = 0; j < matrices.rows; ++j) {
      for (int64_t lane = 0; lane < matrices.count; lane += kLanes) {
        const View a(matrices, lane), l(factors, lane);
        Vector root = All(1);
        for (int64_t i = j; i < a.rows; ++i) {
          Number rest = a(i, j);
          HWY_UNROLL(1)
          for (int64_t p = 0; p < j; ++p) {
            rest = Less(rest, l(i, p), Conjugate(l(j, p)));
          }
          if (i == j) {
            const Mask fails = hn::Le(rest.real, All(0));
            root = hn::Sqrt(hn::IfThenElse(fails, All(1), rest.real));
            l.Set(j, j, OfReal(hn::IfThenZeroElse(fails, root)));
          } else {
            l.Set(i, j, Over(rest, root));
            l.Set(j, i, OfReal(All(0)));
          }
        }
      }
    }
  }

  // As MakeReflector of householder.h, for column k from the diagonal down.
  static HWY_INLINE Number MakeReflector(const View& a, int64_t k) {
    const Number top = a(k, k);
    Vector scale = LargerPart(top);
    Mask is_done = hn::Eq(top.imag, All(0));
    HWY_UNROLL(1)
    for (int64_t i = k + 1; i < a.rows; ++i) {
      scale = hn::Max(scale, LargerPart(a(i, k)));
      is_done = hn::And(is_done, IsZero(a(i, k)));
    }
    scale = hn::IfThenElse(is_done, All(1), scale);
    Vector sum = All(0);
    HWY_UNROLL(1)
    for (int64_t i = k + 1; i < a.rows; ++i) {
      const Number scaled = Over(a(i, k), scale);
      a.Set(i, k, scaled);
      sum = PlusSquare(sum, scaled);
    }
    const Number alpha = Over(top, scale);
    const Vector beta =
        hn::Neg(hn::CopySign(hn::Sqrt(PlusSquare(sum, alpha)), alpha.real));
    const Number gap = {hn::Sub(alpha.real, beta), alpha.imag};
    const Divisor divide(Select(is_done, OfReal(All(1)), gap));
    HWY_UNROLL(1)
    for (int64_t i = k + 1; i < a.rows; ++i) a.Set(i, k, divide(a(i, k)));
    a.Set(k, k, Select(is_done, top, OfReal(hn::Mul(beta, scale))));
    return Select(is_done, OfReal(All(0)), Over(Negated(gap), beta));
  }

  // c -= tau v v^H c from a column on, for the v in column k of `a`.
  static HWY_INLINE void Reflect(const View& a, int64_t k, const Number& tau,
                                 const View& c, int64_t first_column) {
    for (int64_t j = first_column; j < c.columns; ++j) {
      Number sum = Negated(c(k, j));
      HWY_UNROLL(1)
      for (int64_t i = k + 1; i < a.rows; ++i) {
        sum = Less(sum, Conjugate(a(i, k)), c(i, j));
      }
      const Number weight = Negated(Times(tau, sum)), top = c(k, j);
      c.Set(k, j,
            {hn::Sub(top.real, weight.real), hn::Sub(top.imag, weight.imag)});
      HWY_UNROLL(1)
      for (int64_t i = k + 1; i < a.rows; ++i) {
        c.Set(i, j, Less(c(i, j), a(i, k), weight));
      }
    }
  }

  static void Qr(Matrices matrices, Matrices taus, Matrices bases,
                 Matrices triangles) {
    for (int64_t k = 0; k < taus.columns; ++k) {
      for (int64_t lane = 0; lane < matrices.count; lane += kLanes) {
        const View a(matrices, lane);
        const Number tau = MakeReflector(a, k);
        View(taus, lane).Set(0, k, tau);
        Reflect(a, k, Conjugate(tau), a, k + 1);
      }
    }
    for (int64_t lane = 0; lane < matrices.count; lane += kLanes) {
      const View a(matrices, lane), tau(taus, lane);
      const View q(bases, lane), r(triangles, lane);
      for (int64_t i = 0; i < r.rows; ++i) {
        HWY_UNROLL(1)
        for (int64_t j = 0; j < r.columns; ++j) {
          r.Set(i, j, j < i ? OfReal(All(0)) : a(i, j));
        }
      }
      for (int64_t i = 0; i < q.rows; ++i) {
        HWY_UNROLL(1)
        for (int64_t j = 0; j < q.columns; ++j) {
          q.Set(i, j, OfReal(All(i == j ? 1 : 0)));
        }
      }
      for (int64_t k = tau.columns - 1; k >= 0; --k) {
        Reflect(a, k, tau(0, k), q, k);
      }
    }
  }

  static constexpr LaneLoops<R> kLoops = {Eliminate, Substitute, Cholesky, Qr};
};

constexpr AllLaneLoops kRoutines = {
    {Kernels<float, false>::kLoops, Kernels<float, true>::kLoops},
    {Kernels<double, false>::kLoops, Kernels<double, true>::kLoops}};

}  // namespace
}  // namespace strida::internal::linalg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace strida::internal::linalg {

const AllLaneLoops& LaneLoopsFor(int64_t targets) {
  STRIDA_RETURN_BEST_ROUTINES(targets)
}

}  // namespace strida::internal::linalg
#endif
