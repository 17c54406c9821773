#ifndef STRIDA_TENSOR_LINALG_SPECTRAL_BALANCE_H_
#define STRIDA_TENSOR_LINALG_SPECTRAL_BALANCE_H_

// Similarities that round nothing, and make eigenvalues more accurate.

#include <cstdint>

#include "strida/tensor/linalg/host/matrix.h"
#include "strida/tensor/linalg/host/workspace.h"

namespace strida::internal::linalg {

// The original's element (order[i], order[j]) is the balanced matrix's (i, j)
// times 2 to the power exponents[i] - exponents[j].
struct Balancing {
  int64_t* order;
  int* exponents;
};

// Copies `from` to `to`, permuted so that the eigenvalues that can be read off
// its diagonal are in triangles at either end, and then scaled so that the
// other rows are about as long as their columns. No square of an element may
// overflow. T is double or its complex.
template <typename T>
Balancing Balance(const Matrix<T>& from, const Matrix<T>& to, Scope& scope);

}  // namespace strida::internal::linalg

#endif  // STRIDA_TENSOR_LINALG_SPECTRAL_BALANCE_H_
