#ifndef STRIDA_TENSOR_LINALG_SHADERS_FACTORIZATIONS_H_
#define STRIDA_TENSOR_LINALG_SHADERS_FACTORIZATIONS_H_

// The factorizations as passes, in place. Each splits its columns until a panel
// is narrow enough for one team of threads, and leaves the rest to products. So
// a small matrix is one panel, and a group of threads takes several.

#include <cstdint>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "strida/tensor/linalg/shaders/matrices.h"

namespace strida::internal::linalg::shaders {

// x = l^-1 * x, for the lower triangle of `l`.
absl::Status SolveLower(ShaderList& shaders, const Matrices& l,
                        const Matrices& x, bool has_unit_diagonal = false);
// The same for the upper triangle of `u`.
absl::Status SolveUpper(ShaderList& shaders, const Matrices& u,
                        const Matrices& x, bool has_unit_diagonal = false);

// Leaves L in the lower triangle, and anything above it. A matrix that is not
// positive definite gets a 0 on its diagonal.
absl::Status FactorCholesky(ShaderList& shaders, const Matrices& a);

// Leaves U in the upper triangle and L, whose diagonal is 1, below it. Row k
// was swapped with row pivots[..., k], an i32, for each k in turn.
absl::Status FactorLu(ShaderList& shaders, const Matrices& a,
                      const ShaderArray& pivots);
// Makes the same swaps in `x`.
absl::Status SwapRows(ShaderList& shaders, const ShaderArray& pivots,
                      const Matrices& x);

// Leaves R in the upper triangle, and anything below it. Fills `q` with
// as many columns of Q as it has.
absl::Status FactorQr(ShaderList& shaders, const Matrices& a,
                      const Matrices& q);

}  // namespace strida::internal::linalg::shaders

#endif  // STRIDA_TENSOR_LINALG_SHADERS_FACTORIZATIONS_H_
