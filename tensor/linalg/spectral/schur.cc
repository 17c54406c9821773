#include "strida/tensor/linalg/spectral/schur.h"

// The small-bulge multishift QR algorithm with aggressive early deflation
// (Braman, Byers and Mathias, 2002). It works in small windows on the diagonal,
// and brings the rest of the matrix up to date with products. Eigen's iteration
// solves the windows at the bottom, which gives both deflations and shifts.

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <cstdint>
#include <limits>
#include <optional>

#include "strida/tensor/linalg/host/elements.h"
#include "strida/tensor/linalg/host/householder.h"
#include "strida/tensor/linalg/host/matrix.h"
#include "strida/tensor/linalg/host/product.h"
#include "strida/tensor/linalg/host/workspace.h"
#include "strida/tensor/linalg/spectral/qr_iteration.h"
#include "strida/tensor/linalg/spectral/scaling.h"

namespace strida::internal::linalg {
namespace {

using Complex = std::complex<double>;

constexpr double kEpsilon = std::numeric_limits<double>::epsilon();
// Anything smaller on the subdiagonal is zero, so no square of one underflows.
constexpr double kNegligible = 0x1p-480;
constexpr int64_t kSmallBlock = 24;  // Goes to Eigen whole.
constexpr int64_t kMaxWindow = 64;
// In sweeps with no deflation.
constexpr int kExceptionalPeriod = 6, kMaxStall = 120;

template <typename T>
double Size(T x) {
  return std::abs(std::real(x)) + std::abs(std::imag(x));
}

// I - tau v v^H for a short v, whose length is a constant if kLength is not 0.
template <typename T, int kLength>
struct Reflector {
  int64_t length() const { return kLength > 0 ? kLength : count; }

  // x = H^H x.
  void OnLeft(const Matrix<T>& x) const {
    for (int64_t j = 0; j < x.columns; ++j) {
      T* column = &x(0, j);
      T sum = column[0];
      for (int64_t i = 1; i < length(); ++i) sum += Conjugate(v[i]) * column[i];
      sum *= Conjugate(tau);
      column[0] -= sum;
      for (int64_t i = 1; i < length(); ++i) column[i] -= sum * v[i];
    }
  }

  // x = x H.
  void OnRight(const Matrix<T>& x) const {
    const int64_t pitch = x.column_stride;
    for (int64_t i = 0; i < x.rows; ++i) {
      T* row = x.data + i;
      T sum = row[0];
      for (int64_t j = 1; j < length(); ++j) sum += row[j * pitch] * v[j];
      sum *= tau;
      row[0] -= sum;
      for (int64_t j = 1; j < length(); ++j) {
        row[j * pitch] -= sum * Conjugate(v[j]);
      }
    }
  }

  // Takes `x` to a multiple of its first axis, in place.
  static Reflector Of(T* x, int64_t count, const Workspace& workspace) {
    Reflector h = {count, 0, {}};
    std::copy_n(x, h.length(), h.v.begin());
    h.tau = MakeReflector(h.v.data(), count, workspace);
    x[0] = h.v[0];
    std::fill_n(x + 1, h.length() - 1, T());
    return h;
  }

  int64_t count;
  T tau;
  std::array<T, (kLength > 0 ? kLength : kMaxWindow)> v;  // v[0] stands for 1.
};

// The active block is the unreduced one from `begin_` to `end_`.
template <typename T>
class SchurReduction {
 public:
  SchurReduction(const Matrix<T>& h, const Matrix<T>& z, Workspace& workspace)
      : h_(h), z_(z), workspace_(workspace), end_(h.rows) {}

  bool Run() {
    for (int stall = 0; end_ > 0 && stall < kMaxStall && workspace_.ok();) {
      FindActiveBlock(/*is_lenient=*/stall > 2 * kExceptionalPeriod);
      const int64_t size = end_ - begin_, old_end = end_;
      if (size == 1) {
        --end_;
        stall = 0;
        continue;
      }
      const int64_t window =
          size <= kSmallBlock
              ? size
              : std::clamp<int64_t>(3 * std::sqrt(size) / 2, 12, kMaxWindow);
      const bool solved = DeflateWindow(window);
      if (!solved && size == 2) return false;
      stall = end_ < old_end ? 0 : stall + 1;
      // After many deflations, more are likely without a sweep.
      if (4 * (old_end - end_) > window || end_ - begin_ < 3) continue;
      if (!solved || (stall > 0 && stall % kExceptionalPeriod == 0)) {
        ChooseExceptionalShifts();
      }
      ChaseBulges();
    }
    return end_ == 0 && workspace_.ok();
  }

 private:
  // A lenient test compares with the whole matrix, and not with the neighbours.
  void FindActiveBlock(bool is_lenient) {
    for (begin_ = end_ - 1; begin_ > 0; --begin_) {
      const int64_t i = begin_;
      const double near = Size(h_(i, i)) + Size(h_(i - 1, i - 1));
      if (Size(h_(i, i - 1)) <=
          std::max(kEpsilon * near, is_lenient ? kEpsilon : kNegligible)) {
        h_(i, i - 1) = 0;
        return;
      }
    }
  }

  // Applies `u`, which the window at `first` has had, to all that is outside.
  void Spread(int64_t first, const Matrix<T>& u) {
    const int64_t size = u.rows, after = first + size;
    const int64_t top = z_.empty() ? begin_ : 0;
    const int64_t right = z_.empty() ? end_ : h_.columns;
    // Each is multiplied on the right. They are cut at the active block, so
    // that its numbers are the same with or without z.
    const Matrix<T> parts[] = {
        h_.Block(first, after, size, end_ - after).Transposed(),
        h_.Block(begin_, first, first - begin_, size),
        h_.Block(first, end_, size, right - end_).Transposed(),
        h_.Block(top, first, begin_ - top, size),
        z_.Block(0, first, z_.rows, size)};
    constexpr int64_t kRows = 128;
    int64_t items = 0;
    for (const Matrix<T>& part : parts) items += CeilDiv(part.rows, kRows);
    workspace_.ForEach(
        items, ProductNanoseconds<T>(items * kRows, size, size),
        [&](int64_t item, Workspace& own) {
          int which = 0;
          for (; item >= CeilDiv(parts[which].rows, kRows); ++which) {
            item -= CeilDiv(parts[which].rows, kRows);
          }
          const Matrix<T> rest = parts[which].From(item * kRows, 0);
          const Matrix<T> x = rest.Rows(0, std::min(kRows, rest.rows));
          const bool is_turned = which == 0 || which == 2;
          Scope scope(own);
          const Matrix<T> old = is_turned ? scope.RowMajor<T>(x.rows, size)
                                          : scope.ColumnMajor<T>(x.rows, size);
          if (!scope.ok()) return;
          Copy(x, old, own);
          Multiply(old, is_turned ? u.Conjugated() : u, Use::kReplace, x, own);
        });
  }

  // t = u^H window u.
  bool SolveWindow(const Matrix<T>& window, const Matrix<T>& t, T* u) {
    const int exponent = PeakExponent(window, workspace_).value_or(0);
    // Eigen's test for convergence is relative to the diagonal, which may be
    // zero. A second try makes it an absolute one.
    for (const double shift : {0.0, 4.0}) {
      Copy(window, t, workspace_);
      Scale(t, -exponent);
      for (int64_t i = 0; i < t.rows; ++i) t(i, i) += shift;
      if (!IterateHessenberg(t.rows, t.data, u)) continue;
      for (int64_t i = 0; i < t.rows; ++i) t(i, i) -= shift;
      Scale(t, exponent);
      return true;
    }
    return false;
  }

  // In the Schur form of the last `size` rows, the element that joins them to
  // the rest becomes a column, the spike. Eigenvalues where that is negligible
  // have converged, and the others are the next shifts.
  bool DeflateWindow(int64_t size) {
    const int64_t first = end_ - size;
    const Matrix<T> window = h_.Block(first, first, size, size);
    Scope scope(workspace_);
    const Matrix<T> t = {scope.Array<T>(size * size), size, size, 1, size};
    const Matrix<T> u = {scope.Array<T>(size * size), size, size, 1, size};
    const bool needs_u = first > begin_ || !z_.empty();
    if (!scope.ok() || !SolveWindow(window, t, needs_u ? u.data : nullptr)) {
      return false;
    }
    int64_t kept = 0;
    if (first > begin_) {
      T* spike = &h_(first, first - 1);
      const T link = spike[0];
      kept = CountUnconverged(t, u, Size(link));
      ReadEigenvalues(t.Block(0, 0, kept, kept), shifts_);
      PairShifts(kept);
      if (kept == size) return true;
      spike[0] = 0;
      for (int64_t i = 0; i < kept; ++i) spike[i] = link * Conjugate(u(0, i));
      RestoreHessenberg(spike, kept, t, u);
    }
    Copy(t, window, workspace_);
    if (needs_u) Spread(first, u);
    end_ = first + kept;
    return true;
  }

  static int64_t CountUnconverged(const Matrix<T>& t, const Matrix<T>& u,
                                  double link) {
    int64_t kept = t.rows;
    while (kept > 0) {
      const int64_t i = kept - 1;
      const bool is_pair = i > 0 && StartsPair(t, i - 1);
      double near = Size(t(i, i)), spike = Size(u(0, i));
      if (is_pair) {
        near += std::sqrt(Size(t(i, i - 1))) * std::sqrt(Size(t(i - 1, i)));
        spike = std::max(spike, Size(u(0, i - 1)));
      }
      if (link * spike > std::max(kEpsilon * near, kNegligible)) break;
      kept -= is_pair ? 2 : 1;
    }
    return kept;
  }

  // Of the first `kept` rows of `t`, with the spike as their column -1.
  void RestoreHessenberg(T* spike, int64_t kept, const Matrix<T>& t,
                         const Matrix<T>& u) {
    for (int64_t i = 0; i + 1 < kept; ++i) {
      const int64_t count = kept - i;
      const auto reflector =
          Reflector<T, 0>::Of(i == 0 ? spike : &t(i, i - 1), count, workspace_);
      reflector.OnLeft(t.Block(i, i, count, t.columns - i));
      reflector.OnRight(t.Block(0, i, kept, count));
      reflector.OnRight(u.Columns(i, count));
    }
  }

  // Makes bulges of the last of `count` shifts, those that converged first. A
  // real matrix's bulge has two real shifts, or conjugates.
  void PairShifts(int64_t count) {
    const int64_t most = std::max<int64_t>(1, count / 3);
    bulges_ = 0;
    std::optional<Complex> single;
    for (int64_t i = count - 1; i >= 0 && bulges_ < most; --i) {
      if (!kIsComplex<T> && shifts_[i].imag() != 0) {
        pairs_[bulges_++] = {shifts_[i], shifts_[i - 1]};
        --i;
      } else if (single) {
        pairs_[bulges_++] = {*single, shifts_[i]};
        single.reset();
      } else {
        single = shifts_[i];
      }
    }
  }

  // They break the cycles that symmetry can trap the usual ones in.
  void ChooseExceptionalShifts() {
    bulges_ = std::clamp<int64_t>((end_ - begin_) / 12, 1, 4);
    for (int64_t b = 0; b < bulges_; ++b) {
      const int64_t i = end_ - 1 - 2 * b;
      const double reach = Size(h_(i, i - 1)) + Size(h_(i - 1, i - 2));
      const Complex step = reach * Complex(0.75, 0.66);
      pairs_[b] = {h_(i, i) + step, h_(i, i) + std::conj(step)};
    }
  }

  // The first column of (h - s)(h - t), for a bulge's shifts s and t.
  std::array<T, 3> FirstColumn(int64_t bulge) const {
    const auto [s, t] = pairs_[bulge];
    const Matrix<T> h = h_.From(begin_, begin_);
    const auto narrow = [](Complex x) -> T {
      if constexpr (kIsComplex<T>) return x;
      return x.real();
    };
    return {narrow((h(0, 0) - s) * (h(0, 0) - t)) + h(0, 1) * h(1, 0),
            h(1, 0) * narrow((h(0, 0) - s) + (h(1, 1) - t)), h(1, 0) * h(2, 1)};
  }

  // Moves a bulge to row k, within the window at `first`. `u` is as much of the
  // window's transformation as is not yet the identity.
  template <int kLength>
  void Step(int64_t bulge, int64_t k, int64_t first, const Matrix<T>& u) {
    std::array<T, 3> column;
    if (k == begin_) column = FirstColumn(bulge);
    const auto reflector = Reflector<T, kLength>::Of(
        k == begin_ ? column.data() : &h_(k, k - 1), kLength, workspace_);
    reflector.OnLeft(h_.Block(k, k, kLength, first + u.columns - k));
    reflector.OnRight(
        h_.Block(first, k, std::min(k + 4, end_) - first, kLength));
    reflector.OnRight(u.Columns(k - first, kLength));
  }

  // At time t, bulge b is at row begin_ + t - 3 b.
  void ChaseBulges() {
    const int64_t chain = 3 * (bulges_ - 1);
    const int64_t times = end_ - begin_ - 1 + chain;
    const int64_t stride = std::max<int64_t>(chain + 3, 12);
    Scope scope(workspace_);
    const int64_t most = chain + stride + 2;
    const Matrix<T> room = scope.ColumnMajor<T>(most, most);
    for (int64_t start = 0; start < times && scope.ok(); start += stride) {
      const int64_t stop = std::min(times, start + stride);
      const int64_t first = begin_ + std::max<int64_t>(0, start - chain);
      const int64_t size = std::min(end_, begin_ + stop + 2) - first;
      const Matrix<T> u = room.Block(0, 0, size, size);
      SetToIdentity(u);
      for (int64_t time = start; time < stop; ++time) {
        const Matrix<T> filled =
            u.Rows(0, std::min(size, begin_ + time + 3 - first));
        for (int64_t b = 0; b < bulges_ && 3 * b <= time; ++b) {
          const int64_t k = begin_ + time - 3 * b;
          if (k + 2 < end_) Step<3>(b, k, first, filled);
          if (k + 2 == end_) Step<2>(b, k, first, filled);
        }
      }
      Spread(first, u);
    }
  }

  const Matrix<T> h_, z_;
  Workspace& workspace_;
  int64_t begin_ = 0, end_;
  Complex shifts_[kMaxWindow];
  std::array<Complex, 2> pairs_[kMaxWindow / 3];
  int64_t bulges_ = 0;
};

}  // namespace

template <typename T>
bool ReduceToSchurForm(const Matrix<T>& h, const Matrix<T>& z,
                       Workspace& workspace) {
  SetToIdentity(z);
  return SchurReduction<T>(h, z, workspace).Run();
}

template <typename T>
void ReadEigenvalues(const Matrix<T>& t, Complex* values) {
  for (int64_t i = 0; i < t.rows; ++i) {
    values[i] = t(i, i);
    if (!StartsPair(t, i)) continue;
    const double half_gap = std::real(t(i, i) - t(i + 1, i + 1)) / 2;
    const double product = std::real(t(i + 1, i) * t(i, i + 1));
    values[i] = {std::real(t(i + 1, i + 1)) + half_gap,
                 std::sqrt(std::abs(half_gap * half_gap + product))};
    values[i + 1] = std::conj(values[i]);
    ++i;
  }
}

template bool ReduceToSchurForm(const Matrix<double>&, const Matrix<double>&,
                                Workspace&);
template bool ReduceToSchurForm(const Matrix<Complex>&, const Matrix<Complex>&,
                                Workspace&);
template void ReadEigenvalues(const Matrix<double>&, Complex*);
template void ReadEigenvalues(const Matrix<Complex>&, Complex*);

}  // namespace strida::internal::linalg
