#ifndef STRIDA_TENSOR_LINALG_SPECTRAL_QR_ITERATION_H_
#define STRIDA_TENSOR_LINALG_SPECTRAL_QR_ITERATION_H_

// Eigen's QR iterations. They apply each rotation by itself, so they get only
// small problems. Matrices are n by n, dense and stored by columns, and their
// largest element should be near 1. Each returns whether it converged.

#include <complex>

namespace strida::internal::linalg {

// Replaces `diagonal` with the eigenvalues of a symmetric tridiagonal matrix.
bool IterateTridiagonal(int n, double* diagonal, const double* off_diagonal,
                        double* vectors);

// Replaces the upper Hessenberg matrix h with its Schur form u^H h u, which is
// triangular but for the 2 by 2 blocks of a real matrix's complex eigenvalues.
// `u` may be null.
bool IterateHessenberg(int n, double* h, double* u);
bool IterateHessenberg(int n, std::complex<double>* h, std::complex<double>* u);

}  // namespace strida::internal::linalg

#endif  // STRIDA_TENSOR_LINALG_SPECTRAL_QR_ITERATION_H_
