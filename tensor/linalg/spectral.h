#ifndef STRIDA_TENSOR_LINALG_SPECTRAL_H_
#define STRIDA_TENSOR_LINALG_SPECTRAL_H_

// Eigenvalues, singular values, and what follows from them. linalg.h has the
// conventions. These run on the CPU, and are Unimplemented on other devices.
//
// A matrix with a NaN or an infinity is an InvalidArgument error of the
// evaluation, which names its place in the batch. So is a failure to converge.

#include <optional>

#include "strida/tensor/expr.h"

namespace strida::linalg {

struct EigResult {
  Expr eigenvalues;   // [..., n]
  Expr eigenvectors;  // [..., n, n], in columns of length 1.
};
// a @ v = v * w, for any square `a`. Both results are complex, and in no set
// order. A real matrix's complex eigenvalues are adjacent conjugates, and its
// others have real vectors. A vector's largest element is real.
EigResult Eig(const Expr& a);
Expr EigVals(const Expr& a);

struct EighOptions {
  bool upper = false;
};
// The same for a Hermitian `a`, of which only the lower triangle is read, or
// the upper. The eigenvalues are real and rise. The vectors are orthogonal.
EigResult Eigh(const Expr& a, const EighOptions& options = {});
Expr EigValsh(const Expr& a, const EighOptions& options = {});

struct SvdOptions {
  bool full_matrices = true;
};
// For `a` of [..., m, n], and k = min(m, n).
struct SvdResult {
  Expr u;   // [..., m, m], or [..., m, k] without full_matrices.
  Expr s;   // [..., k], real and falling.
  Expr vh;  // [..., n, n], or [..., k, n].
};
// a = u @ diag(s) @ vh, with orthonormal columns of `u` and rows of `vh`.
SvdResult Svd(const Expr& a, const SvdOptions& options = {});
Expr SvdVals(const Expr& a);

struct RankOptions {
  // Singular values up to this times the largest count as zero. It is real, and
  // broadcasts to the batch. The default is max(m, n) times the epsilon of f64,
  // or of f32 for narrower dtypes.
  std::optional<Expr> rtol = {};
};
// How many singular values are not zero, as i64.
Expr MatrixRank(const Expr& a, const RankOptions& options = {});
// The Moore-Penrose inverse. To apply it, Lstsq is faster and more accurate.
Expr Pinv(const Expr& a, const RankOptions& options = {});

// For `a` of [..., m, n] and `b` of [..., m, columns].
struct LstsqResult {
  Expr x;          // [..., n, columns]
  Expr residuals;  // [..., columns]: the squared lengths of b - a @ x.
  Expr rank;       // i64 [...]
  Expr s;          // [..., min(m, n)]: the singular values of `a`.
};
// The shortest x that minimizes the residuals, for `a` of any shape and rank. A
// `b` of rank 1 is one column, whose axis the results lack; otherwise the
// batches broadcast. NaN in `b` propagates.
LstsqResult Lstsq(const Expr& a, const Expr& b,
                  const RankOptions& options = {});

}  // namespace strida::linalg

#endif  // STRIDA_TENSOR_LINALG_SPECTRAL_H_
