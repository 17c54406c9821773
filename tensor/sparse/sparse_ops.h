#ifndef STRIDA_TENSOR_SPARSE_SPARSE_OPS_H_
#define STRIDA_TENSOR_SPARSE_SPARSE_OPS_H_

// Operations on sparse tensors, on any device. Time and memory follow the
// number of entries (and for CSR the rows), never the dense size, except where
// the input or the result is dense.

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "strida/tensor/core/axes.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/sparse/sparse_tensor.h"

namespace strida {

// The elements of `dense` that are not zero, in canonical form.
absl::StatusOr<SparseTensor> ToSparse(const Expr& dense,
                                      SparseFormat format = SparseFormat::kCoo);
Expr ToDense(const SparseTensor& sparse);

// The same entries as COO, in the same order.
absl::StatusOr<SparseTensor> ToCoo(const SparseTensor& sparse);
// A matrix as CSR, in canonical form.
absl::StatusOr<SparseTensor> ToCsr(const SparseTensor& sparse);

// The canonical form, in the same format: entries in row-major order, with
// those at one position summed. Stored zeros stay.
absl::StatusOr<SparseTensor> Canonicalize(const SparseTensor& sparse);

// Reverses or permutes the axes, keeping the format.
absl::StatusOr<SparseTensor> Transpose(const SparseTensor& sparse);
absl::StatusOr<SparseTensor> PermuteDims(const SparseTensor& sparse,
                                         const Integers& axes);

// Applies `function` to the values of the canonical form. The elements that are
// not stored stay zero.
absl::StatusOr<SparseTensor> MapValues(
    const SparseTensor& sparse, absl::FunctionRef<Expr(const Expr&)> function);

// A sparse matrix by a dense matrix or vector.
Expr MatMul(const SparseTensor& a, const Expr& b);

}  // namespace strida

#endif  // STRIDA_TENSOR_SPARSE_SPARSE_OPS_H_
