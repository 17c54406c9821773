#ifndef STRIDA_TENSOR_LINALG_SPECTRAL_DEFERRED_H_
#define STRIDA_TENSOR_LINALG_SPECTRAL_DEFERRED_H_

#include <cstdint>

#include "strida/tensor/linalg/host/matrix.h"
#include "strida/tensor/linalg/host/workspace.h"
#include "strida/tensor/linalg/spectral/row_pass.h"

namespace strida::internal::linalg {

// A matrix that is being reduced from its top left corner, less some terms
// p q^T that are yet to be subtracted. While it fits in the caches they are
// subtracted in the pass that must read it anyway. A larger one is only read,
// until there are enough terms for a product.
template <typename T>
class DeferredMatrix {
 public:
  // Row-major storage for one, whose padding is zero.
  static Matrix<T> Allocate(int64_t rows, int64_t columns, Scope& scope);
  // Zeros, padded as every vector that is passed here must be.
  static T* Vector(int64_t count, Scope& scope);

  // `a` is from Allocate. Of a Hermitian one, only the upper triangle is kept,
  // along with the whole of each diagonal block of kPassColumns.
  DeferredMatrix(const Matrix<T>& a, bool is_hermitian, Scope& scope);

  // Two may be added after each Pass. They start as zeros.
  struct Term {
    T* p;
    T* q;
  };
  Term AddTerm();

  // Brings a row up to date from `first_column` on, and returns its start.
  T* SettleRow(int64_t row, int64_t first_column);
  // Sets to[i] for each i from `first_row` on.
  void GetColumn(int64_t column, int64_t first_row, T* to);

  struct Products {
    const T* v;  // Zero before the first column.
    T* dots;
    T* weights;
    T feedback;
    T* sums;
  };
  // A RowPass from a corner on, which starts `sums` at zero. If the matrix is
  // Hermitian, the weights must be v, and `sums` is only scratch.
  void Pass(int64_t first_row, int64_t first_column, const Products& products);

 private:
  int64_t Bytes(int64_t first_row, int64_t first_column) const;
  int64_t Shares(int64_t first_row, int64_t first_column) const;
  void SubtractTerms(int64_t first_row, int64_t first_column);
  void Share(const RowPass<T>& pass);

  Workspace& workspace_;
  RowPassLoop<T> loop_;
  Matrix<T> a_;
  bool is_hermitian_;
  int64_t terms_ = 0;
  Matrix<T> p_, q_;  // A term in each row.
  Matrix<T> sums_;   // A row for each share but the first.
  T* correction_;
};

}  // namespace strida::internal::linalg

#endif  // STRIDA_TENSOR_LINALG_SPECTRAL_DEFERRED_H_
