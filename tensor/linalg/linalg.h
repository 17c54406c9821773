#ifndef STRIDA_TENSOR_LINALG_LINALG_H_
#define STRIDA_TENSOR_LINALG_LINALG_H_

// Linear algebra, in namespace strida::linalg.
//
// A matrix is the last two axes of an expression, and the axes before them are
// a batch. Operands promote, and integers become floats as they do for Sqrt.
// f16 and bf16 are computed in f32 and rounded once. NaN propagates.

// IWYU pragma: begin_exports
#include "strida/tensor/linalg/factor.h"
#include "strida/tensor/linalg/norms.h"
#include "strida/tensor/linalg/products.h"
#include "strida/tensor/linalg/spectral.h"
// IWYU pragma: end_exports

#endif  // STRIDA_TENSOR_LINALG_LINALG_H_
