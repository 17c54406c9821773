#ifndef STRIDA_TENSOR_OPS_H_
#define STRIDA_TENSOR_OPS_H_

// Every operation on dense tensors, and what it takes to evaluate one.
// docs/numpy.md maps NumPy's names to these.

// IWYU pragma: begin_exports
#include "strida/tensor/core/axes.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/eval.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/gemm.h"
#include "strida/tensor/memory.h"
#include "strida/tensor/ops/arithmetic.h"
#include "strida/tensor/ops/convolution.h"
#include "strida/tensor/ops/creation.h"
#include "strida/tensor/ops/dtypes.h"
#include "strida/tensor/ops/indexing.h"
#include "strida/tensor/ops/linalg.h"
#include "strida/tensor/ops/logic.h"
#include "strida/tensor/ops/manipulation.h"
#include "strida/tensor/ops/nn.h"
#include "strida/tensor/ops/random.h"
#include "strida/tensor/ops/reduction.h"
#include "strida/tensor/ops/selection.h"
#include "strida/tensor/ops/sorting.h"
#include "strida/tensor/ops/transcendental.h"
#include "strida/tensor/plan.h"
#include "strida/tensor/print/print.h"
#include "strida/tensor/tensor.h"
#include "strida/tensor/tensor_mutable.h"
// IWYU pragma: end_exports

#endif  // STRIDA_TENSOR_OPS_H_
