#include "strida/tensor/linalg/spectral/divide.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "absl/functional/function_ref.h"
#include "strida/tensor/linalg/host/elements.h"
#include "strida/tensor/linalg/host/matrix.h"
#include "strida/tensor/linalg/host/workspace.h"
#include "strida/tensor/linalg/spectral/merge.h"
#include "strida/tensor/linalg/spectral/qr_iteration.h"
#include "strida/tensor/linalg/spectral/scaling.h"

namespace strida::internal::linalg {
namespace {

// The most that Eigen's tridiagonal iteration gets. It has no bidiagonal one,
// so those matrices are divided down to single columns.
constexpr int64_t kLeafSize = 12;
constexpr int64_t kLeastSharedSize = 48;

struct Range {
  int64_t size() const { return end - begin; }
  int64_t middle() const { return begin + size() / 2; }

  int64_t begin, end;
};

struct Tree {
  bool Solve(Range range, Workspace& workspace) const {
    if (range.size() <= leaf_size) return solve_leaf(range, workspace);
    return Solve({range.begin, range.middle()}, workspace) &&
           Solve({range.middle(), range.end}, workspace) &&
           merge(range, workspace);
  }

  // Threads take whole subtrees, and share each of the merges above those.
  bool SolveOnThreads(int64_t n, Workspace& workspace) const {
    absl::InlinedVector<Range, 8> ranges = {{0, n}};
    int64_t shared = 0;
    for (; shared + 1 < workspace.threads() &&
           ranges[shared].size() >= kLeastSharedSize;
         ++shared) {
      const Range range = ranges[shared];
      ranges.push_back({range.begin, range.middle()});
      ranges.push_back({range.middle(), range.end});
    }
    std::atomic<bool> solved = true;
    workspace.ForEach(shared + 1, 1000 * static_cast<double>(n),
                      [&](int64_t item, Workspace& own) {
                        if (!Solve(ranges[shared + item], own)) solved = false;
                      });
    while (shared > 0 && solved && workspace.ok()) {
      solved = merge(ranges[--shared], workspace);
    }
    return solved && workspace.ok();
  }

  int64_t leaf_size;
  absl::FunctionRef<bool(Range, Workspace&)> solve_leaf, merge;
};

template <typename R>
bool Sort(const Spectrum<R>& spectrum, int64_t n, bool rising, Scope& scope) {
  auto* order = scope.Array<int64_t>(n);
  if (!scope.ok()) return false;
  double* values = spectrum.values;
  std::iota(order, order + n, 0);
  std::sort(order, order + n, [&](int64_t a, int64_t b) {
    return values[a] == values[b] ? a < b : (values[a] < values[b]) == rising;
  });
  for (int64_t start = 0; start < n; ++start) {
    int64_t i = start;
    for (; order[i] != start; i = std::exchange(order[i], i)) {
      std::swap(values[i], values[order[i]]);
      for (const Matrix<R>& x : {spectrum.right, spectrum.left}) {
        if (!x.empty())
          std::swap_ranges(&x(i, 0), &x(i, 0) + n, &x(order[i], 0));
      }
    }
    order[i] = i;
  }
  return true;
}

}  // namespace

template <typename R>
bool SolveTridiagonal(int64_t n, double* diagonal, const double* off_diagonal,
                      const Matrix<R>& vectors, Workspace& workspace) {
  Scope scope(workspace);
  const Spectrum<R> spectrum = {diagonal, scope.Array<double>(n),
                                scope.Array<double>(n), vectors};
  if (!scope.ok()) return false;
  SetToZero(vectors);
  const auto solve_leaf = [&](Range range, Workspace& own) {
    const auto [begin, end] = range;
    const int64_t size = range.size();
    // What the merges will add back.
    if (begin > 0) diagonal[begin] -= std::abs(off_diagonal[begin - 1]);
    if (end < n) diagonal[end - 1] -= std::abs(off_diagonal[end - 1]);
    double bands[2 * kLeafSize], leaf[kLeafSize * kLeafSize];
    std::copy_n(diagonal + begin, size, bands);
    std::copy_n(off_diagonal + begin, size - 1, bands + size);
    const auto both = Matrix<double>::Row(bands, 2 * size - 1);
    const int exponent = PeakExponent(both, own).value_or(0);
    Scale(both, -exponent);
    if (!IterateTridiagonal(size, bands, bands + size, leaf)) return false;
    Scale(both.Columns(0, size), exponent);
    for (int64_t i = 0; i < size; ++i) {
      const double* vector = leaf + i * size;
      diagonal[begin + i] = bands[i];
      spectrum.firsts[begin + i] = vector[0];
      spectrum.lasts[begin + i] = vector[size - 1];
      if (!vectors.empty())
        std::copy_n(vector, size, &vectors(begin + i, begin));
    }
    return true;
  };
  const auto merge = [&](Range range, Workspace& own) {
    const double link = off_diagonal[range.middle() - 1];
    const double root = std::sqrt(std::abs(link));
    return MergeHalves(spectrum,
                       {Seam::kSymmetric, range.begin, range.middle(),
                        range.end, root, std::copysign(root, link)},
                       own);
  };
  return Tree{kLeafSize, solve_leaf, merge}.SolveOnThreads(n, workspace) &&
         Sort(spectrum, n, /*rising=*/true, scope);
}

// A range stands for those columns, and for the rows that lie wholly in them.
template <typename R>
bool SolveBidiagonal(int64_t n, double* diagonal, const double* off_diagonal,
                     const Matrix<R>& left, const Matrix<R>& right,
                     Workspace& workspace) {
  Scope scope(workspace);
  const Spectrum<R> spectrum = {diagonal, scope.Array<double>(n),
                                scope.Array<double>(n), right, left};
  if (!scope.ok()) return false;
  SetToIdentity(left);
  SetToIdentity(right);
  const auto solve_leaf = [&](Range range, Workspace& /*own*/) {
    const int64_t i = range.begin;
    spectrum.firsts[i] = spectrum.lasts[i] = 1;
    if (range.end == n) {
      if (diagonal[i] < 0 && !left.empty()) left(i, i) = -1;
      diagonal[i] = std::abs(diagonal[i]);
    }
    return true;
  };
  const auto merge = [&](Range range, Workspace& own) {
    const int64_t row = range.middle() - 1;
    return MergeHalves(
        spectrum,
        {range.end == n ? Seam::kSquare : Seam::kWide, range.begin,
         range.middle(), range.end, diagonal[row], off_diagonal[row]},
        own);
  };
  return Tree{1, solve_leaf, merge}.SolveOnThreads(n, workspace) &&
         Sort(spectrum, n, /*rising=*/false, scope);
}

// NOLINTBEGIN(bugprone-macro-parentheses): R is a type.
#define STRIDA_INSTANTIATE(R)                                       \
  template bool SolveTridiagonal(int64_t, double*, const double*,   \
                                 const Matrix<R>&, Workspace&);     \
  template bool SolveBidiagonal(int64_t, double*, const double*,    \
                                const Matrix<R>&, const Matrix<R>&, \
                                Workspace&);
// NOLINTEND(bugprone-macro-parentheses)
STRIDA_INSTANTIATE(float)
STRIDA_INSTANTIATE(double)
#undef STRIDA_INSTANTIATE

}  // namespace strida::internal::linalg
