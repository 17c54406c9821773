#ifndef STRIDA_TENSOR_LINALG_FACTOR_ROUTINES_H_
#define STRIDA_TENSOR_LINALG_FACTOR_ROUTINES_H_

// The routines behind factor.h. Each lists, for one index of the batch,
//   inputs; attributes -> outputs
// Operands have any strides and, unless noted, one dtype: f32, f64, c64 or
// c128. An output is written whole, with the zeros of a triangular one. A pivot
// is the first of the largest |real| + |imag|, or a NaN. NaN is never an error,
// and an error is Arguments::Error with kIsSingular or kIsIndefinite.

#include "strida/tensor/linalg/call.h"

namespace strida::internal::linalg {

// a[n, n], b[n, k] -> x[n, k]. Fails on a pivot of 0.
extern const Definition kSolve;
// a[n, n] -> x[n, n]. The same.
extern const Definition kInv;
// a[n, n], b[n, k]; upper, unit_diagonal -> x[n, k]. Fails on a 0 on a diagonal
// that it reads.
extern const Definition kSolveTriangular;
// a[n, n] -> det[]. Only the whole product may overflow or underflow.
extern const Definition kDet;
// a[n, n] -> sign[], real logabsdet[].
extern const Definition kSlogDet;
// a[n, n] -> l[n, n]. Reads the lower triangle, and the real part of the
// diagonal. Fails on a pivot of 0 or less.
extern const Definition kCholesky;
// a[m, n] -> l[m, k], u[k, n], i32 permutation[m], for k = min(m, n).
extern const Definition kLu;
// a[m, n] -> q[m, k], r[k, n], where k is min(m, n) or m. The reflectors are
// those of MakeReflector in host/householder.h.
extern const Definition kQr;

}  // namespace strida::internal::linalg

#endif  // STRIDA_TENSOR_LINALG_FACTOR_ROUTINES_H_
