#ifndef STRIDA_TENSOR_LINALG_HOST_TRIANGULAR_H_
#define STRIDA_TENSOR_LINALG_HOST_TRIANGULAR_H_

#include <cstdint>

#include "strida/tensor/linalg/host/matrix.h"
#include "strida/tensor/linalg/host/workspace.h"

namespace strida::internal::linalg {

enum class Triangle : uint8_t { kLower, kUpper };
enum class Diagonal : uint8_t { kStored, kUnit };

// b = t^-1 * b, reading only that triangle of the square `t`, which may be
// conjugated. Both have any strides. For b * t^-1, transpose both.
template <typename T>
void SolveTriangular(const Matrix<T>& t, Triangle triangle, Diagonal diagonal,
                     const Matrix<T>& b, Workspace& workspace);

}  // namespace strida::internal::linalg

#endif  // STRIDA_TENSOR_LINALG_HOST_TRIANGULAR_H_
