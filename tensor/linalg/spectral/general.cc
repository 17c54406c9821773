#include "strida/tensor/linalg/spectral/general.h"

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdint>
#include <optional>
#include <type_traits>

#include "absl/functional/function_ref.h"
#include "strida/tensor/linalg/host/elements.h"
#include "strida/tensor/linalg/host/matrix.h"
#include "strida/tensor/linalg/host/workspace.h"
#include "strida/tensor/linalg/spectral/balance.h"
#include "strida/tensor/linalg/spectral/deferred.h"
#include "strida/tensor/linalg/spectral/eigenvectors.h"
#include "strida/tensor/linalg/spectral/outcome.h"
#include "strida/tensor/linalg/spectral/reductions.h"
#include "strida/tensor/linalg/spectral/scaling.h"
#include "strida/tensor/linalg/spectral/schur.h"

namespace strida::internal::linalg {
namespace {

using Complex = std::complex<double>;
using StoreVector = absl::FunctionRef<void(int64_t column, const Complex* x)>;

// While it is balanced a matrix is this large, so that few squares underflow.
constexpr int kBalancingExponent = 400;

// To a length of 1, with its largest element real and positive.
void Normalize(Complex* x, int64_t n, const Workspace& workspace) {
  const double length = Norm(x, n, workspace);
  for (int64_t i = 0; i < n; ++i) x[i] /= length;
  Complex* largest = std::max_element(x, x + n, [](Complex a, Complex b) {
    return std::norm(a) < std::norm(b);
  });
  const double size = std::sqrt(std::norm(*largest));
  const Complex turn = std::conj(*largest) / size;
  for (int64_t i = 0; i < n; ++i) x[i] *= turn;
  *largest = size;
}

// Overwrites `a`, whose columns are dense. `store` may be null.
template <typename T>
Outcome Decompose(const Matrix<T>& a, Complex* values, const StoreVector* store,
                  Workspace& workspace) {
  const int64_t n = a.rows, wanted = store != nullptr ? n : 0;
  const std::optional<int> peak = PeakExponent(a, workspace);
  if (!peak) return Outcome::kNotFinite;
  Scope scope(workspace);
  const Matrix<T> transpose = DeferredMatrix<T>::Allocate(n, n, scope);
  const Matrix<T> z = scope.ColumnMajor<T>(wanted, wanted);
  const Matrix<T> vectors = scope.ColumnMajor<T>(wanted, wanted);
  auto* column = scope.Array<Complex>(n);
  auto* units = scope.Array<double>(n);
  if (!scope.ok()) return Outcome::kDone;
  Scale(a, kBalancingExponent - *peak);
  const auto [order, exponents] = Balance(a, transpose.Transposed(), scope);
  if (!scope.ok()) return Outcome::kDone;
  const int balanced = PeakExponent(transpose, workspace).value_or(0);
  Scale(transpose, -balanced);

  PackedReflectors<T> q = ReduceToLowerHessenberg(transpose, scope);
  if (!scope.ok()) return Outcome::kDone;
  const Matrix<T>& h = a;
  Copy(transpose.Transposed(), h, workspace);
  KeepUpperTriangle(h.From(1, 0));
  if (!ReduceToSchurForm(h, z, workspace)) return Outcome::kNotConverged;
  ReadEigenvalues(h, values);

  if (store != nullptr) {
    FindEigenvectors(h, values, z, vectors, workspace);
    q.ConjugateAll();
    q.Apply(vectors, workspace);
    if (!scope.ok()) return Outcome::kDone;
    for (int64_t i = 0; i < n; ++i) units[i] = std::ldexp(1.0, exponents[i]);
    for (int64_t j = 0; j < n; ++j) {
      const bool is_pair = StartsPair(h, j);
      for (int64_t i = 0; i < n; ++i) {
        Complex x = vectors(i, j);
        if (is_pair) x.imag(std::real(vectors(i, j + 1)));
        column[order[i]] = x * units[i];
      }
      Normalize(column, n, workspace);
      (*store)(j, column);
      if (!is_pair) continue;
      std::transform(column, column + n, column, Conjugate<Complex>);
      (*store)(++j, column);
    }
  }
  Scale(Matrix<Complex>::Row(values, n), *peak - kBalancingExponent + balanced);
  return Outcome::kDone;
}

}  // namespace

template <typename T>
Outcome DecomposeGeneral(const Matrix<T>& a,
                         const Matrix<std::complex<Real<T>>>& values,
                         const Matrix<std::complex<Real<T>>>& vectors,
                         Workspace& workspace) {
  using Wide = std::conditional_t<kIsComplex<T>, Complex, double>;
  using Result = std::complex<Real<T>>;
  const int64_t n = a.rows;
  Scope scope(workspace);
  const Matrix<Wide> copy = scope.ColumnMajor<Wide>(n, n);
  auto* found = scope.Array<Complex>(n);
  if (!scope.ok()) return Outcome::kDone;
  for (int64_t j = 0; j < n; ++j) {
    for (int64_t i = 0; i < n; ++i) copy(i, j) = a(i, j);
  }
  const auto narrow = [&](int64_t j, const Complex* x) {
    for (int64_t i = 0; i < n; ++i) vectors(i, j) = Result(x[i]);
  };
  const StoreVector store = narrow;
  const Outcome outcome =
      Decompose(copy, found, vectors.empty() ? nullptr : &store, workspace);
  if (outcome != Outcome::kDone || !scope.ok()) return outcome;
  for (int64_t i = 0; i < n; ++i) values(0, i) = Result(found[i]);
  return outcome;
}

// NOLINTBEGIN(bugprone-macro-parentheses): T is a type.
#define STRIDA_INSTANTIATE(T)                                 \
  template Outcome DecomposeGeneral(                          \
      const Matrix<T>&, const Matrix<std::complex<Real<T>>>&, \
      const Matrix<std::complex<Real<T>>>&, Workspace&);
// NOLINTEND(bugprone-macro-parentheses)
STRIDA_FOR_EACH_NUMBER(STRIDA_INSTANTIATE)
#undef STRIDA_INSTANTIATE

}  // namespace strida::internal::linalg
