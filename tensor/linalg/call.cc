#include "strida/tensor/linalg/call.h"

#include <cstdint>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/build.h"
#include "strida/tensor/graph/matrices.h"
#include "strida/tensor/graph/node.h"
#include "strida/tensor/graph/primitives.h"
#include "strida/tensor/linalg/arguments.h"
#include "strida/tensor/ops/internal/operands.h"
#include "strida/tensor/ops/internal/promotion.h"

namespace strida::internal::linalg {

absl::StatusOr<DType> InexactDType(const Operands& operands) {
  STRIDA_ASSIGN_OR_RETURN(const DType dtype, ArithmeticDType(operands));
  return ToFloat(dtype);
}

absl::Status CheckMatrices(const Expr& x) { return CheckRankAtLeast(x, 2); }

absl::Status CheckSquare(const Expr& x) {
  STRIDA_RETURN_IF_ERROR(CheckMatrices(x));
  if (graph::Rows(x) == graph::Columns(x)) return absl::OkStatus();
  return Invalid("needs square matrices, not ", Describe(x));
}

absl::StatusOr<Shape> CommonBatch(const Expr& a, const Expr& b) {
  absl::StatusOr<Shape> batch =
      BroadcastShapes(graph::Batch(a), graph::Batch(b));
  if (batch.ok()) return batch;
  return Invalid("the batches of ", Describe({a, b}), " do not broadcast");
}

Expr HasNoDecomposition(const graph::Node& /*call*/) {
  return absl::UnimplementedError(
      "this device cannot compute it; move the operands to the CPU with To()");
}

std::vector<Expr> Call(const Definition& definition,
                       absl::Span<const Expr> inputs,
                       absl::Span<const graph::ResultType> results,
                       const Dims& attributes) {
  if (const absl::Status status = graph::CheckOperands(inputs); !status.ok()) {
    std::vector<Expr> errors(results.size(), status);
    return errors;
  }
  Dims dtypes;
  graph::Operands parts;
  for (const Expr& input : inputs) {
    const DType dtype = ComputeDType(input.dtype());
    dtypes.push_back(static_cast<int64_t>(dtype));
    if (IsComplex(dtype)) {
      parts.insert(parts.end(),
                   {graph::RealPart(input), graph::ImagPart(input)});
    } else {
      parts.push_back(Cast(input, dtype));
    }
  }
  std::vector<graph::ResultType> types;
  for (const auto& [dtype, shape] : results) {
    dtypes.push_back(static_cast<int64_t>(ComputeDType(dtype)));
    types.insert(types.end(), IsComplex(dtype) ? 2 : 1,
                 {PartDType(ComputeDType(dtype)), shape});
  }
  const graph::Operands outputs = graph::CallRoutine(
      definition.operation, definition.routine, std::move(parts), types,
      Arguments::Encode(inputs[0].rank() - 2, dtypes, attributes));
  std::vector<Expr> values;
  const Expr* next = outputs.data();
  for (const graph::ResultType& result : results) {
    const bool is_complex = IsComplex(result.dtype);
    values.push_back(is_complex ? graph::MakeComplex(next[0], next[1])
                                : Cast(*next, result.dtype));
    next += is_complex ? 2 : 1;
  }
  return values;
}

}  // namespace strida::internal::linalg
