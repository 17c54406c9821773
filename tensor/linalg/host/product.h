#ifndef STRIDA_TENSOR_LINALG_HOST_PRODUCT_H_
#define STRIDA_TENSOR_LINALG_HOST_PRODUCT_H_

#include <cstdint>

#include "strida/tensor/backend/host.h"
#include "strida/tensor/linalg/host/matrix.h"
#include "strida/tensor/linalg/host/workspace.h"

namespace strida::internal::linalg {

using Use = backend::HostProduct::Use;

// c = a * b, or that added to or taken from c, for any shapes down to vectors.
// `a` and `b` have any strides, and may be conjugated. `c` has dense rows or
// dense columns, and shares no element with them. The result does not depend on
// the Workspace's threads.
template <typename T>
void Multiply(const Matrix<T>& a, const Matrix<T>& b, Use use,
              const Matrix<T>& c, Workspace& workspace);

// A rough time for m * n * k multiply-adds in blocks.
template <typename T>
double ProductNanoseconds(int64_t m, int64_t n, int64_t k) {
  return 0.0025 * sizeof(T) * kParts<T> * static_cast<double>(m) *
         static_cast<double>(n) * static_cast<double>(k);
}

}  // namespace strida::internal::linalg

#endif  // STRIDA_TENSOR_LINALG_HOST_PRODUCT_H_
