#ifndef STRIDA_TENSOR_LINALG_FACTOR_GRADIENTS_H_
#define STRIDA_TENSOR_LINALG_FACTOR_GRADIENTS_H_

#include "strida/tensor/graph/node.h"
#include "strida/tensor/linalg/adjoint.h"

namespace strida::internal::linalg {

graph::Cotangents OfSolve(const Adjoint& call);
graph::Cotangents OfInv(const Adjoint& call);
graph::Cotangents OfSolveTriangular(const Adjoint& call);
graph::Cotangents OfDet(const Adjoint& call);
graph::Cotangents OfSlogDet(const Adjoint& call);
graph::Cotangents OfCholesky(const Adjoint& call);
graph::Cotangents OfLu(const Adjoint& call);
graph::Cotangents OfQr(const Adjoint& call);

}  // namespace strida::internal::linalg

#endif  // STRIDA_TENSOR_LINALG_FACTOR_GRADIENTS_H_
