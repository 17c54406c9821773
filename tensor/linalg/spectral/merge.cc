#include "strida/tensor/linalg/spectral/merge.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numeric>
#include <type_traits>
#include <utility>

#include "strida/tensor/linalg/host/matrix.h"
#include "strida/tensor/linalg/host/product.h"
#include "strida/tensor/linalg/host/workspace.h"
#include "strida/tensor/linalg/spectral/secular.h"

namespace strida::internal::linalg {
namespace {

// Which halves of a vector may be other than zero.
enum Reach : uint8_t { kFirstHalf = 1, kSecondHalf = 2, kBothHalves = 3 };

// The whole matrix is scaled to about 1, so a smaller part counts as zero.
constexpr double kLeastScale = 0x1p-900;
// Stands in for a smaller weight of the zero pole, which cannot be deflated.
constexpr double kLeastWeight = 0x1p-200;
constexpr int64_t kRootsPerItem = 4 * kSecularBlock;

template <typename R>
void TurnRows(const Matrix<R>& x, int64_t p, int64_t q, double c, double s) {
  if (x.empty()) return;
  R* from = &x(p, 0);
  R* onto = &x(q, 0);
  const auto cosine = static_cast<R>(c), sine = static_cast<R>(s);
  for (int64_t j = 0; j < x.columns; ++j) {
    const R a = from[j], b = onto[j];
    from[j] = cosine * a - sine * b;
    onto[j] = sine * a + cosine * b;
  }
}

// Indices here count from the seam's `begin`.
template <typename R>
class Merger {
 public:
  Merger(const Spectrum<R>& all, const Seam& seam, Workspace& workspace)
      : workspace_(workspace),
        scope_(workspace),
        is_svd_(seam.kind != Seam::kSymmetric),
        width_(seam.end - seam.begin),
        size_(width_ - (seam.kind == Seam::kWide ? 1 : 0)),
        half_(seam.middle - seam.begin),
        values_(all.values + seam.begin),
        firsts_(all.firsts + seam.begin),
        lasts_(all.lasts + seam.begin),
        weights_(scope_.Array<double>(width_)),
        order_(scope_.Array<int64_t>(width_)),
        reach_(scope_.Array<uint8_t>(width_)) {
    if (!all.right.empty()) {
      right_ = all.right.Block(seam.begin, seam.begin, width_, width_);
    }
    if (!all.left.empty()) {
      left_ = all.left.Block(seam.begin, seam.begin, size_, size_);
    }
  }

  bool Run(double alpha, double beta) {
    if (!scope_.ok()) return false;
    for (int64_t j = 0; j < width_; ++j) {
      weights_[j] = j < half_ ? alpha * std::exchange(lasts_[j], 0)
                              : beta * std::exchange(firsts_[j], 0);
      reach_[j] = j < half_ ? kFirstHalf : kSecondHalf;
    }
    if (is_svd_) values_[zero_pole()] = 0;
    if (width_ > size_) Fold(size_, zero_pole(), /*turns_left=*/false);
    const double scale = Scale();
    if (scale < kLeastScale) return true;
    Deflate(scale);
    if (kept_ == 1) SolveOne(order_[0]);
    return kept_ <= 1 || SolveSecular(scale);
  }

 private:
  int64_t zero_pole() const { return half_ - 1; }

  double SquaredWeight() const {
    return std::inner_product(weights_, weights_ + size_, weights_, 0.0);
  }

  double Scale() const {
    double scale = is_svd_ ? 0 : SquaredWeight();
    for (int64_t j = 0; j < size_; ++j) {
      scale = std::max(scale, std::abs(values_[j]));
      if (is_svd_) scale = std::max(scale, std::abs(weights_[j]));
    }
    return scale;
  }

  // Turns vectors p and q until q has all their weight. Returns the cosine,
  // which is never negative.
  double Fold(int64_t p, int64_t q, bool turns_left) {
    const double peak = std::max(std::abs(weights_[p]), std::abs(weights_[q]));
    if (peak == 0) return 1;
    const double x = weights_[q] / peak, y = weights_[p] / peak;
    const double length = std::copysign(std::sqrt(x * x + y * y), x);
    const double c = x / length, s = y / length;
    weights_[q] = length * peak;
    TurnRows(Matrix<double>::Column(firsts_, width_), p, q, c, s);
    TurnRows(Matrix<double>::Column(lasts_, width_), p, q, c, s);
    TurnRows(right_, p, q, c, s);
    if (turns_left) TurnRows(left_, p, q, c, s);
    reach_[q] |= reach_[p];
    return c;
  }

  // Finds the pairs that the seam changes by no more than rounding would, if
  // need be after turning two whose values are close. Leaves the others at the
  // start of `order_`, by rising value.
  void Deflate(double scale) {
    const double tolerance = std::numeric_limits<R>::epsilon() * scale;
    // What a weight is multiplied by, in the matrix.
    const double leverage = is_svd_ ? 1 : std::sqrt(SquaredWeight());
    if (is_svd_) order_[kept_++] = zero_pole();
    const int64_t fixed = kept_;
    int64_t count = fixed;
    for (int64_t j = 0; j < size_; ++j) {
      if (is_svd_ && j == zero_pole()) continue;
      if (std::abs(weights_[j]) * leverage <= tolerance) continue;
      if (is_svd_ && values_[j] <= tolerance) {
        values_[j] *= Fold(j, zero_pole(), /*turns_left=*/false);
      } else {
        order_[count++] = j;
      }
    }
    std::sort(order_ + fixed, order_ + count, [&](int64_t a, int64_t b) {
      return values_[a] < values_[b] || (values_[a] == values_[b] && a < b);
    });
    for (int64_t i = fixed; i < count; ++i) {
      const int64_t q = order_[i];
      if (kept_ > fixed) {
        const int64_t p = order_[kept_ - 1];
        const double gap = values_[q] - values_[p];
        const double ratio = std::abs(weights_[p] / weights_[q]);
        if (gap * ratio <= tolerance * (1 + ratio * ratio)) {
          const double c = Fold(p, q, /*turns_left=*/true);
          const double low = values_[p];
          values_[p] = std::max(low, values_[q] - c * c * gap);
          values_[q] = std::min(values_[q], low + c * c * gap);
          --kept_;
        }
      }
      order_[kept_++] = q;
    }
  }

  void SolveOne(int64_t j) {
    const double weight = weights_[j];
    values_[j] += is_svd_ ? std::abs(weight) : weight * weight;
    if (weight < 0 && !left_.empty()) left_(j, j) = -1;
  }

  // An array for the secular loops.
  double* Padded() {
    const int64_t padded = kept_ + kSecularBlock;
    double* array = scope_.Array<double>(padded);
    if (scope_.ok()) std::fill(array + kept_, array + padded, 0.0);
    return array;
  }

  // Calls `body` on runs of the kept pairs. `cost` is for each pole of each.
  template <typename Body>
  void ForRuns(double cost, const Body& body) {
    workspace_.ForEach(CeilDiv(kept_, kRootsPerItem),
                       cost * static_cast<double>(kept_ * kept_),
                       [&](int64_t item, Workspace& own) {
                         const int64_t first = item * kRootsPerItem;
                         body(first, std::min(kept_, first + kRootsPerItem),
                              own);
                       });
  }

  bool SolveSecular(double scale) {
    const int64_t k = kept_;
    double* poles = Padded();
    double* weights = Padded();
    double* exact_weights = Padded();
    const SecularEquation equation = {k,       is_svd_,  poles,
                                      weights, Padded(), Padded()};
    if (!scope_.ok()) return false;
    // Powers of 2, with which the equation's numbers are about 1.
    const double root_unit = std::ldexp(1.0, std::ilogb(scale) / 2);
    const double unit = root_unit * root_unit;
    for (int64_t i = 0; i < k; ++i) {
      poles[i] = values_[order_[i]] / unit;
      weights[i] = weights_[order_[i]] / (is_svd_ ? unit : root_unit);
    }
    const bool is_singular = std::abs(weights[0]) < kLeastWeight;
    if (is_singular) weights[0] = kLeastWeight;

    std::atomic<bool> converged = true;
    ForRuns(1, [&](int64_t begin, int64_t end, Workspace& /*own*/) {
      if (!loops_.find_roots(equation, begin, end)) converged = false;
    });
    if (!converged) return false;
    ForRuns(0.2, [&](int64_t begin, int64_t end, Workspace& /*own*/) {
      loops_.reweigh(equation, begin, end, exact_weights);
    });
    if (!ReplaceVectors(equation, exact_weights)) return false;
    for (int64_t i = 0; i < k; ++i) {
      const double origin = equation.origins[i], offset = equation.offsets[i];
      values_[i] = unit * (is_svd_ ? std::sqrt(origin * origin + offset)
                                   : origin + offset);
    }
    if (is_singular) values_[0] = 0;
    return true;
  }

  // Puts the new pairs' vectors first. The old ones are grouped by their reach,
  // so that the products leave out the halves that are zero.
  bool ReplaceVectors(const SecularEquation& equation,
                      const double* exact_weights) {
    const int64_t k = kept_;
    double* weights = Padded();
    double* firsts = Padded();
    double* lasts = Padded();
    double* poles = Padded();
    auto* sources = scope_.Array<int64_t>(k);
    const Matrix<R> new_right = scope_.RowMajor<R>(right_.empty() ? 0 : k, k);
    const Matrix<R> new_left = scope_.RowMajor<R>(left_.empty() ? 0 : k, k);
    const Matrix<R> old = scope_.RowMajor<R>(new_right.rows, width_);
    if (!scope_.ok()) return false;
    SecularBasis basis = {weights, firsts, lasts, poles, 0};
    int64_t count = 0, ends[kBothHalves + 1] = {};
    for (const Reach reach : {kFirstHalf, kBothHalves, kSecondHalf}) {
      for (int64_t i = 0; i < k; ++i) {
        const int64_t j = order_[i];
        if (reach_[j] != reach) continue;
        if (i == 0) basis.zero_pole = count;
        weights[count] = exact_weights[i];
        firsts[count] = firsts_[j];
        lasts[count] = lasts_[j];
        poles[count] = equation.poles[i];
        sources[count++] = j;
      }
      ends[reach] = count;
    }

    // From here on, a reach of 0 marks a row that is free.
    for (int64_t i = 0; i < k; ++i) reach_[sources[i]] = 0;
    ForDeflatedInTheWay([&](int64_t from, int64_t to) {
      for (double* x : {values_, firsts_, lasts_}) x[to] = x[from];
    });
    ForRuns(0.4, [&](int64_t begin, int64_t end, Workspace& own) {
      Scope scope(own);
      auto* scratch = scope.Array<double>(k + kSecularBlock);
      for (int64_t i = begin; i < end && scope.ok(); ++i) {
        SecularVector<R> vector = {right_.empty() ? nullptr : &new_right(i, 0),
                                   left_.empty() ? nullptr : &new_left(i, 0)};
        if constexpr (std::is_same_v<R, float>) {
          loops_.vector_f32(equation, basis, i, scratch, vector);
        } else {
          loops_.vector_f64(equation, basis, i, scratch, vector);
        }
        firsts_[i] = vector.first;
        lasts_[i] = vector.last;
      }
    });

    const auto combine = [&](const Matrix<R>& x, const Matrix<R>& mix) {
      if (x.empty()) return;
      ForRuns(0.3, [&](int64_t begin, int64_t end, Workspace& /*own*/) {
        for (int64_t i = begin; i < end; ++i) {
          std::copy_n(&x(sources[i], 0), x.columns, &old(i, 0));
        }
      });
      ForDeflatedInTheWay([&](int64_t from, int64_t to) {
        std::copy_n(&x(from, 0), x.columns, &x(to, 0));
      });
      const int64_t upper = ends[kBothHalves], lower = ends[kFirstHalf];
      const int64_t rest = x.columns - half_;
      Multiply(mix.Columns(0, upper), old.Block(0, 0, upper, half_),
               Use::kReplace, x.Block(0, 0, k, half_), workspace_);
      Multiply(mix.From(0, lower), old.Block(lower, half_, k - lower, rest),
               Use::kReplace, x.Block(0, half_, k, rest), workspace_);
    };
    combine(right_, new_right);
    combine(left_, new_left);
    return scope_.ok();
  }

  // Gives each deflated pair among the first `kept_` a free place beyond them.
  template <typename Move>
  void ForDeflatedInTheWay(const Move& move) const {
    for (int64_t from = 0, to = kept_; from < kept_; ++from) {
      if (reach_[from] == 0) continue;
      while (reach_[to] != 0) ++to;
      move(from, to++);
    }
  }

  Workspace& workspace_;
  const SecularLoops& loops_ =
      SecularLoopsFor(workspace_.host().simd_targets());
  Scope scope_;
  const bool is_svd_;
  const int64_t width_;  // Of a right vector.
  const int64_t size_;   // How many values there are.
  const int64_t half_;
  double* const values_;
  double* const firsts_;
  double* const lasts_;
  double* const weights_;
  int64_t* const order_;
  uint8_t* const reach_;
  Matrix<R> right_, left_;
  int64_t kept_ = 0;
};

}  // namespace

template <typename R>
bool MergeHalves(const Spectrum<R>& spectrum, const Seam& seam,
                 Workspace& workspace) {
  return Merger<R>(spectrum, seam, workspace).Run(seam.alpha, seam.beta);
}

template bool MergeHalves(const Spectrum<float>&, const Seam&, Workspace&);
template bool MergeHalves(const Spectrum<double>&, const Seam&, Workspace&);

}  // namespace strida::internal::linalg
