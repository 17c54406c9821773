#ifndef STRIDA_TENSOR_LINALG_CALL_H_
#define STRIDA_TENSOR_LINALG_CALL_H_

// What the public functions share: checking matrices, and calling a routine.

#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/tensor/backend/routine.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/build.h"
#include "strida/tensor/graph/node.h"
#include "strida/tensor/ops/internal/operands.h"

namespace strida::internal::linalg {

// The float or complex dtype that `operands` promote to.
absl::StatusOr<DType> InexactDType(const Operands& operands);

absl::Status CheckMatrices(const Expr& x);
absl::Status CheckSquare(const Expr& x);
// The batch that those of `a` and `b`, which are matrices, broadcast to.
absl::StatusOr<Shape> CommonBatch(const Expr& a, const Expr& b);

// A routine and the operation that it computes, which share a name.
struct Definition {
  graph::Operation operation;
  backend::Routine routine;
};
// The decomposition of a routine that has none: Unimplemented.
Expr HasNoDecomposition(const graph::Node& call);

// The results of `definition`'s routine, which reads its operands as Arguments.
// The `inputs` are matrices with elements, and the same batch. Each result has
// that batch, and up to two more axes of which none is empty. Any may be
// complex, and the routine gets f32 in place of f16 and bf16. An empty batch
// gives empty results, and an error is in every result.
std::vector<Expr> Call(const Definition& definition,
                       absl::Span<const Expr> inputs,
                       absl::Span<const graph::ResultType> results,
                       const Dims& attributes = {});

}  // namespace strida::internal::linalg

#endif  // STRIDA_TENSOR_LINALG_CALL_H_
