#include "strida/tensor/linalg/spectral/secular.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tensor/linalg/spectral/secular.cc"
#include "hwy/foreach_target.h"  // IWYU pragma: keep
// These must follow foreach_target.h.
#include "hwy/highway.h"
#include "strida/tensor/simd/for_targets.h"

HWY_BEFORE_NAMESPACE();
namespace strida::internal::linalg::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

using Tag = hn::CappedTag<double, kSecularBlock>;
using V = hn::Vec<Tag>;
using Mask = hn::Mask<Tag>;
constexpr Tag kTag;
constexpr int64_t kLanes = hn::MaxLanes(kTag);

constexpr double kEpsilon = std::numeric_limits<double>::epsilon();
// At worst an offset halves in each step until it is lost in rounding.
constexpr int kMaxSteps = 200;

HWY_INLINE V Splat(double x) { return hn::Set(kTag, x); }
HWY_INLINE V Load(const double* from) { return hn::LoadU(kTag, from); }

// The p of pole `a` less that of pole `b`, with a small relative error.
HWY_INLINE V Gap(bool squared, V a, V b) {
  return squared ? (a - b) * (a + b) : a - b;
}

// The terms of the poles on one side of a root, and their derivative.
struct Terms {
  V sum, slope;
};

// Each lane has a root of its own, from number `first` up.
struct Roots {
  HWY_INLINE V Index() const {
    return hn::Iota(kTag, 0) + Splat(static_cast<double>(first));
  }

  HWY_INLINE void Add(int64_t pole, Mask lanes, Terms& side) const {
    const V weight = Splat(equation.weights[pole]);
    const V gap = Gap(equation.squared, Splat(equation.poles[pole]), origin);
    const V ratio = hn::IfThenElseZero(lanes, weight / (gap - offset));
    side.sum = hn::MulAdd(weight, ratio, side.sum);
    side.slope = hn::MulAdd(ratio, ratio, side.slope);
  }

  // Each side adds its farthest, and so smallest, terms first.
  HWY_INLINE void Evaluate(Terms& below, Terms& above) const {
    const Mask all = hn::FirstN(kTag, kLanes);
    const int64_t end = std::min(first + kLanes, equation.size);
    below = above = {Splat(0), Splat(0)};
    for (int64_t j = 0; j < first; ++j) Add(j, all, below);
    for (int64_t j = first; j < end; ++j) {
      Add(j, hn::Ge(Index(), Splat(static_cast<double>(j))), below);
    }
    for (int64_t j = equation.size - 1; j >= end; --j) Add(j, all, above);
    for (int64_t j = end - 1; j > first; --j) {
      Add(j, hn::Lt(Index(), Splat(static_cast<double>(j))), above);
    }
  }

  const SecularEquation& equation;
  int64_t first;
  V origin, offset;
};

// The root, between 0 and `gap`, of constant - own / x + other / (gap - x).
HWY_INLINE V ModelRoot(V constant, V own, V other, V gap) {
  const V shifted = hn::MulAdd(constant, gap, other);
  const V a = shifted + own, b = shifted - own;
  const V root = hn::Sqrt(hn::MulAdd(b, b, Splat(4) * own * other));
  const Mask positive = hn::Gt(a, Splat(0));
  return hn::IfThenElse(positive, Splat(2) * own * gap, a - root) /
         hn::IfThenElse(positive, a + root, Splat(2) * constant);
}

// Each step fits the value and the slope of each side with that side's nearest
// pole (Li's "middle way"), and bisects if that leaves the bracket.
bool FindLanesOfRoots(const SecularEquation& equation, int64_t first,
                      double reach) {
  const V zero = Splat(0), half = Splat(0.5);
  Roots roots = {equation, first, Load(equation.poles + first), zero};
  const V last = Splat(static_cast<double>(equation.size - 1));
  const Mask interior = hn::Lt(roots.Index(), last);
  const V next_pole = Load(equation.poles + first + 1);
  // From the origin to the interval's other end.
  V gap = hn::IfThenElse(
      interior, Gap(equation.squared, next_pole, roots.origin), Splat(reach));
  V low = zero, high = gap;
  roots.offset = half * gap;
  Mask active = hn::Le(roots.Index(), last);
  for (int step = 0; step < kMaxSteps && !hn::AllFalse(kTag, active); ++step) {
    Terms below, above;
    roots.Evaluate(below, above);
    const V value = Splat(1) + below.sum + above.sum;
    const Mask is_low = hn::Lt(value, zero);
    if (step == 0) {
      const Mask moves = hn::And(is_low, interior);
      roots.origin = hn::IfThenElse(moves, next_pole, roots.origin);
      gap = hn::IfThenElse(moves, hn::Neg(gap), gap);
      roots.offset = half * gap;
      high = hn::IfThenZeroElse(moves, high);
    }
    const V offset = roots.offset;
    low = hn::IfThenElse(is_low, offset, low);
    high = hn::IfThenElse(is_low, high, offset);

    const Mask from_below = hn::Gt(gap, zero);
    const V rest = gap - offset;
    const V own = offset * hn::IfThenElse(from_below, below.slope, above.slope);
    const V other = rest * hn::IfThenElse(from_below, above.slope, below.slope);
    const V guess =
        ModelRoot(value + own - other, own * offset, other * rest, gap);
    const Mask inside = hn::And(hn::Gt(guess, low), hn::Lt(guess, high));

    const V noise = Splat(4 * kEpsilon) * (Splat(1) + above.sum - below.sum);
    const V spacing = Splat(4 * kEpsilon) * hn::Abs(offset);
    const Mask is_noise =
        hn::Or(hn::Le(hn::Abs(value), noise), hn::Le(high - low, spacing));
    // Convergence is quadratic, so such a step leaves no error to speak of.
    const Mask is_last =
        hn::Lt(hn::Abs(guess - offset), Splat(0x1p-30) * hn::Abs(offset));
    const Mask done = hn::Or(is_noise, is_last);
    const V next = hn::IfThenElse(
        done, hn::IfThenElse(hn::And(is_last, inside), guess, offset),
        hn::IfThenElse(inside, guess, half * (low + high)));
    roots.offset = hn::IfThenElse(active, next, offset);
    active = hn::AndNot(done, active);
  }
  hn::StoreU(roots.origin, kTag, equation.origins + first);
  hn::StoreU(roots.offset, kTag, equation.offsets + first);
  return hn::AllFalse(kTag, active);
}

bool FindRoots(const SecularEquation& equation, int64_t begin, int64_t end) {
  // The last root is at most half of this beyond the last pole.
  double reach = 0;
  for (int64_t j = 0; end == equation.size && j < end; ++j) {
    reach += 2 * equation.weights[j] * equation.weights[j];
  }
  for (int64_t first = begin; first < end; first += kLanes) {
    if (!FindLanesOfRoots(equation, first, reach)) return false;
  }
  return true;
}

void Reweigh(const SecularEquation& equation, int64_t begin, int64_t end,
             double* weights) {
  const bool squared = equation.squared;
  for (int64_t j = begin; j < end; j += kLanes) {
    const V pole = Load(equation.poles + j);
    V product = Splat(1);
    for (int64_t i = 0; i < equation.size; ++i) {
      const V to_root = Splat(equation.offsets[i]) -
                        Gap(squared, pole, Splat(equation.origins[i]));
      const V other = Splat(equation.poles[i]);
      product *= to_root / hn::IfThenElse(hn::Eq(other, pole), Splat(1),
                                          Gap(squared, other, pole));
    }
    hn::StoreU(
        hn::CopySign(hn::Sqrt(hn::Abs(product)), Load(equation.weights + j)),
        kTag, weights + j);
  }
}

template <typename R>
HWY_INLINE void StoreFirst(V x, int64_t count, R* to) {
  if constexpr (std::is_same_v<R, double>) {
    hn::StoreN(x, kTag, to, count);
  } else {
    const hn::Rebind<R, Tag> narrow;
    hn::StoreN(hn::DemoteTo(narrow, x), narrow, to, count);
  }
}

template <typename R>
void MakeVector(const SecularEquation& equation, const SecularBasis& basis,
                int64_t root, double* scratch, SecularVector<R>& vector) {
  const int64_t size = equation.size;
  const V origin = Splat(equation.origins[root]);
  const V offset = Splat(equation.offsets[root]);
  V squares = Splat(0), left_squares = squares, first = squares, last = squares;
  for (int64_t j = 0; j < size; j += kLanes) {
    const V pole = Load(basis.poles + j), weight = Load(basis.weights + j);
    const V x = hn::IfThenZeroElse(
        hn::Eq(weight, Splat(0)),
        weight / (Gap(equation.squared, pole, origin) - offset));
    hn::StoreU(x, kTag, scratch + j);
    squares = hn::MulAdd(x, x, squares);
    left_squares = hn::MulAdd(x * pole, x * pole, left_squares);
    first = hn::MulAdd(x, Load(basis.firsts + j), first);
    last = hn::MulAdd(x, Load(basis.lasts + j), last);
  }
  const double scale = 1 / std::sqrt(hn::ReduceSum(kTag, squares));
  vector.first = hn::ReduceSum(kTag, first) * scale;
  vector.last = hn::ReduceSum(kTag, last) * scale;
  if (vector.right == nullptr) return;
  for (int64_t j = 0; j < size; j += kLanes) {
    StoreFirst(Load(scratch + j) * Splat(scale), size - j, vector.right + j);
  }
  if (vector.left == nullptr) return;
  const double left_scale =
      1 / std::sqrt(1 + hn::ReduceSum(kTag, left_squares));
  for (int64_t j = 0; j < size; j += kLanes) {
    StoreFirst(Load(scratch + j) * Load(basis.poles + j) * Splat(left_scale),
               size - j, vector.left + j);
  }
  vector.left[basis.zero_pole] = static_cast<R>(-left_scale);
}

constexpr SecularLoops kRoutines = {FindRoots, Reweigh, MakeVector<float>,
                                    MakeVector<double>};

}  // namespace
}  // namespace strida::internal::linalg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace strida::internal::linalg {

const SecularLoops& SecularLoopsFor(int64_t targets) {
  STRIDA_RETURN_BEST_ROUTINES(targets)
}

}  // namespace strida::internal::linalg
#endif
