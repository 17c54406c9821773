#ifndef STRIDA_TENSOR_OPS_INTERNAL_EINSUM_EQUATION_H_
#define STRIDA_TENSOR_OPS_INTERNAL_EINSUM_EQUATION_H_

#include <cstdint>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/expr.h"

namespace strida::internal {

// An einsum equation that suits its operands. Each axis has a label: a letter's
// ASCII code, or a greater number for an axis under the ellipsis.
struct EinsumEquation {
  std::vector<Dims> inputs;
  Dims output;
  std::vector<int64_t> extents;  // By label, after broadcasting.
};

absl::StatusOr<EinsumEquation> ParseEinsum(std::string_view text,
                                           absl::Span<const Expr> operands);

}  // namespace strida::internal

#endif  // STRIDA_TENSOR_OPS_INTERNAL_EINSUM_EQUATION_H_
