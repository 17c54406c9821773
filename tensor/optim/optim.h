#ifndef STRIDA_TENSOR_OPTIM_OPTIM_H_
#define STRIDA_TENSOR_OPTIM_OPTIM_H_

// Training: parameters, losses and optimizers. See docs/training.md.

#include "strida/tensor/optim/losses.h"      // IWYU pragma: export
#include "strida/tensor/optim/optimizers.h"  // IWYU pragma: export
#include "strida/tensor/optim/parameters.h"  // IWYU pragma: export

#endif  // STRIDA_TENSOR_OPTIM_OPTIM_H_
