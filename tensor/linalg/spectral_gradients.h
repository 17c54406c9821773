#ifndef STRIDA_TENSOR_LINALG_SPECTRAL_GRADIENTS_H_
#define STRIDA_TENSOR_LINALG_SPECTRAL_GRADIENTS_H_

// These serve the routines without vectors too. Vectors of equal values have no
// gradient, and give infinities or NaN as they do in PyTorch.

#include "strida/tensor/graph/node.h"
#include "strida/tensor/linalg/adjoint.h"

namespace strida::internal::linalg {

graph::Cotangents OfEigh(const Adjoint& call);
graph::Cotangents OfSvd(const Adjoint& call);

}  // namespace strida::internal::linalg

#endif  // STRIDA_TENSOR_LINALG_SPECTRAL_GRADIENTS_H_
