#ifndef STRIDA_TENSOR_LINALG_SPECTRAL_MERGE_H_
#define STRIDA_TENSOR_LINALG_SPECTRAL_MERGE_H_

// The step of divide and conquer that joins two solved halves.

#include <cstdint>

#include "strida/tensor/linalg/host/matrix.h"
#include "strida/tensor/linalg/host/workspace.h"

namespace strida::internal::linalg {

// The eigenpairs of a tridiagonal matrix, or the singular triplets of a
// bidiagonal one, in any order. Each vector is a row.
template <typename R>
struct Spectrum {
  double* values;
  // The two ends of each right vector. They are all that a merge needs, so the
  // vectors themselves may be left out, and no value depends on them.
  double* firsts;
  double* lasts;
  Matrix<R> right;  // Or empty.
  Matrix<R> left;   // Of a bidiagonal matrix, unless `right` is empty.
};

// The halves are solved in place, in the diagonal blocks from `begin` to
// `middle` and from there to `end`. They are joined by the vector that has
// `alpha` at middle - 1 and `beta` at middle.
struct Seam {
  enum Kind : uint8_t {
    kSymmetric,  // Its outer product is added.
    // It is row middle - 1. The first half lacks that row, and has the vector
    // that it maps to zero in that place.
    kSquare,
    kWide,  // The same, and both the second half and the whole lack their last.
  };
  Kind kind;
  int64_t begin, middle, end;
  double alpha, beta;
};

// Returns false if it fails to converge, or for want of memory.
template <typename R>
bool MergeHalves(const Spectrum<R>& spectrum, const Seam& seam,
                 Workspace& workspace);

}  // namespace strida::internal::linalg

#endif  // STRIDA_TENSOR_LINALG_SPECTRAL_MERGE_H_
