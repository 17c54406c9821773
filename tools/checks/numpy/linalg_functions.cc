#include "strida/tools/checks/numpy/linalg_functions.h"

#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "strida/tensor/linalg/linalg.h"
#include "strida/tensor/ops.h"
#include "strida/tools/checks/numpy/bind.h"

namespace strida::numpy_check {
namespace {

// For the functions that take a struct of options, or give one of results.
namespace py {

using Results = std::vector<Expr>;

Expr Cholesky(const Expr& a, bool upper) {
  return linalg::Cholesky(a, {upper});
}

Results Eig(const Expr& a) {
  const auto [values, vectors] = linalg::Eig(a);
  return {values, vectors};
}

Results Eigh(const Expr& a, bool upper) {
  const auto [values, vectors] = linalg::Eigh(a, {upper});
  return {values, vectors};
}

Expr EigValsh(const Expr& a, bool upper) {
  return linalg::EigValsh(a, {upper});
}

Results Lstsq(const Expr& a, const Expr& b, const Expr& rtol) {
  const auto [x, residuals, rank, s] = linalg::Lstsq(a, b, {rtol});
  return {x, residuals, rank, s};
}

Results Lu(const Expr& a) {
  const auto [permutation, l, u] = linalg::Lu(a);
  return {permutation, l, u};
}

Expr MatrixRank(const Expr& a, const Expr& rtol) {
  return linalg::MatrixRank(a, {rtol});
}

Expr Pinv(const Expr& a, const Expr& rtol) { return linalg::Pinv(a, {rtol}); }

Results Qr(const Expr& a, linalg::QrMode mode) {
  const auto [q, r] = linalg::Qr(a, mode);
  return {q, r};
}

Results SlogDet(const Expr& a) {
  const auto [sign, logabsdet] = linalg::SlogDet(a);
  return {sign, logabsdet};
}

Expr SolveTriangular(const Expr& a, const Expr& b, bool upper,
                     bool unit_diagonal) {
  return linalg::SolveTriangular(a, b, {upper, unit_diagonal});
}

Results Svd(const Expr& a, bool full_matrices) {
  const auto [u, s, vh] = linalg::Svd(a, {full_matrices});
  return {u, s, vh};
}

Expr Trace(const Expr& x, int64_t offset) { return linalg::Trace(x, offset); }

Expr VectorNorm(const Expr& x, const Axes& axes, bool keepdims, double order) {
  return linalg::VectorNorm(x, {axes, keepdims, order});
}

}  // namespace py
}  // namespace

std::vector<std::pair<std::string_view, Function>> LinalgFunctions() {
  return {
      {"linalg.cholesky", Bind(py::Cholesky)},
      {"linalg.cross", Bind(linalg::Cross)},
      {"linalg.det", Bind(linalg::Det)},
      {"linalg.diagonal", Bind(linalg::Diagonal)},
      {"linalg.eig", Bind(py::Eig)},
      {"linalg.eigh", Bind(py::Eigh)},
      {"linalg.eigvals", Bind(linalg::EigVals)},
      {"linalg.eigvalsh", Bind(py::EigValsh)},
      {"linalg.inv", Bind(linalg::Inv)},
      {"linalg.lstsq", Bind(py::Lstsq)},
      {"linalg.lu", Bind(py::Lu)},
      {"linalg.matrix_norm", Bind(linalg::MatrixNorm)},
      {"linalg.matrix_power", Bind(linalg::MatrixPower)},
      {"linalg.matrix_rank", Bind(py::MatrixRank)},
      {"linalg.outer", Bind(linalg::Outer)},
      {"linalg.pinv", Bind(py::Pinv)},
      {"linalg.qr", Bind(py::Qr)},
      {"linalg.slogdet", Bind(py::SlogDet)},
      {"linalg.solve", Bind(linalg::Solve)},
      {"linalg.solve_triangular", Bind(py::SolveTriangular)},
      {"linalg.svd", Bind(py::Svd)},
      {"linalg.svdvals", Bind(linalg::SvdVals)},
      {"linalg.trace", Bind(py::Trace)},
      {"linalg.vector_norm", Bind(py::VectorNorm)},
  };
}

}  // namespace strida::numpy_check
