#include "strida/tensor/linalg/spectral/qr_iteration.h"

#include <algorithm>
#include <complex>

// Eigen, in a namespace of its own. A program may also compile Eigen with other
// options, and the linker must not take one copy of a template for the other.
#define Eigen StridaEigen

// Options that a program may have set for its whole build.
#undef EIGEN_DEFAULT_TO_ROW_MAJOR
#undef EIGEN_NO_AUTOMATIC_RESIZING
#undef EIGEN_NO_MALLOC
#undef EIGEN_USE_BLAS
#undef EIGEN_USE_LAPACKE
#undef EIGEN_USE_LAPACKE_STRICT
#undef EIGEN_USE_MKL_ALL
#undef EIGEN_USE_MKL_VML
#undef EIGEN_DONT_PARALLELIZE
#define EIGEN_DONT_PARALLELIZE

#include "Eigen/Eigenvalues"

namespace strida::internal::linalg {
namespace {

template <typename Solver, typename T>
bool Schur(int n, T* h, T* u) {
  using Matrix = typename Solver::MatrixType;
  Solver solver(0);
  // Few rows may need as many steps as many: a defective eigenvalue is slow.
  solver.setMaxIterations(40 * std::max(n, 10));
  solver.computeFromHessenberg(Eigen::Map<Matrix>(h, n, n),
                               Matrix::Identity(n, n), u != nullptr);
  if (solver.info() != Eigen::Success) return false;
  std::copy_n(solver.matrixT().data(), n * n, h);
  if (u != nullptr) std::copy_n(solver.matrixU().data(), n * n, u);
  return true;
}

}  // namespace

bool IterateTridiagonal(int n, double* diagonal, const double* off_diagonal,
                        double* vectors) {
  using Vector = Eigen::Map<const Eigen::VectorXd>;
  Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver;
  solver.computeFromTridiagonal(Vector(diagonal, n),
                                Vector(off_diagonal, n - 1));
  if (solver.info() != Eigen::Success) return false;
  std::copy_n(solver.eigenvalues().data(), n, diagonal);
  std::copy_n(solver.eigenvectors().data(), n * n, vectors);
  return true;
}

bool IterateHessenberg(int n, double* h, double* u) {
  return Schur<Eigen::RealSchur<Eigen::MatrixXd>>(n, h, u);
}

bool IterateHessenberg(int n, std::complex<double>* h,
                       std::complex<double>* u) {
  return Schur<Eigen::ComplexSchur<Eigen::MatrixXcd>>(n, h, u);
}

}  // namespace strida::internal::linalg
