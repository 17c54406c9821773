#ifndef STRIDA_TENSOR_LINALG_HOST_LU_H_
#define STRIDA_TENSOR_LINALG_HOST_LU_H_

// Elimination with partial pivoting. Matrices have any strides.

#include <cstdint>

#include "strida/tensor/linalg/host/matrix.h"
#include "strida/tensor/linalg/host/strips.h"
#include "strida/tensor/linalg/host/workspace.h"

namespace strida::internal::linalg {

// The factors live in the Scope that made them. Check that before any use.
template <typename T>
class Elimination {
 public:
  // Factors `a`, and carries the right-hand sides `b` along, which may be none.
  Elimination(const Matrix<T>& a, const Matrix<T>& b, Scope& scope);
  // The same with the identity on the right, whose zeros cost nothing.
  static Elimination WithIdentity(const Matrix<T>& a, Scope& scope);

  // On the diagonal of U.
  T Pivot(int64_t i) const {
    return factors_[i / factors_.width()](i, i % factors_.width());
  }
  // The row that step i exchanged with row i.
  int64_t Swap(int64_t i) const { return swaps_[i]; }
  bool IsSingular() const;

  // Call at most one of these, once. The first is for a square matrix.
  void WriteSolution(const Matrix<T>& x, Workspace& workspace) const;
  void WriteFactors(const Matrix<T>& l, const Matrix<T>& u,
                    const Matrix<int32_t>& permutation,
                    Workspace& workspace) const;

 private:
  Elimination(const Matrix<T>& a, const Matrix<T>& b, bool inverts,
              Scope& scope);

  void FactorStrip(int64_t strip, Workspace& workspace) const;
  void SwapRows(int64_t panel, const Matrix<T>& c,
                const Workspace& workspace) const;
  void Eliminate(int64_t panel, const Matrix<T>& c, Workspace& workspace) const;
  void WriteInverse(const Matrix<T>& x, Workspace& workspace) const;

  // A panel of L lacks the exchanges of later panels.
  Strips<T> factors_;
  Strips<T> right_;
  int64_t* swaps_;
  bool inverts_;
};

}  // namespace strida::internal::linalg

#endif  // STRIDA_TENSOR_LINALG_HOST_LU_H_
