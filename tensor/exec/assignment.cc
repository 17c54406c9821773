#include "strida/tensor/exec/assignment.h"

#include "absl/status/status.h"
#include "strida/tensor/array/handle.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/primitives.h"
#include "strida/tensor/tensor.h"

namespace strida::internal {
namespace {

absl::Status CheckAssignable(const Expr& expr, DType to) {
  const DType from = expr.dtype();
  if (const auto number = graph::AsScalar(expr);
      number && !number->FitsIn(to)) {
    return Invalid("Assign: ", *number, " does not fit in ", to);
  }
  const bool is_number_to_integer =
      graph::AsScalar(expr) && IsInteger(from) && IsInteger(to);
  if (from == to || is_number_to_integer ||
      (KindOf(from) <= KindOf(to) && !IsStorageOnly(to))) {
    return absl::OkStatus();
  }
  return Invalid("Assign: cannot write ", from, " into ", to,
                 " without a cast: use AsType");
}

}  // namespace

Expr ValueFor(const TensorMut<>& out, const Expr& expr) {
  if (!expr.ok()) return expr;
  if (!out.has_value()) return NoValueError();
  if (out.layout().MayOverlapItself()) {
    return Invalid("Assign: the output, ", TypeString(out.dtype(), out.shape()),
                   ", overlaps itself");
  }
  if (expr.device() && expr.device() != out.device()) {
    return Invalid("tensors are on different devices, ", out.device(), " and ",
                   expr.device(), ": move one with To()");
  }
  STRIDA_RETURN_IF_ERROR(CheckAssignable(expr, out.dtype()));
  Expr value =
      graph::Fill(graph::Convert(expr, out.dtype()), out.shape(), out.device());
  if (!value.ok()) return Annotate("Assign", value.status());
  return value;
}

}  // namespace strida::internal
