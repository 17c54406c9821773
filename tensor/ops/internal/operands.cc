#include "strida/tensor/ops/internal/operands.h"

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/axes.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/scalar.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/primitives.h"

namespace strida::internal {

Operands::Operands(std::initializer_list<Entry> entries) {
  for (const Entry entry : entries) {
    if (entry.expr != nullptr) push_back(entry.expr);
  }
}

Operands::Operands(absl::Span<const Expr> list,
                   std::initializer_list<Entry> entries)
    : Operands(entries) {
  for (const Expr& operand : list) push_back(&operand);
}

std::string Describe(const Expr& x) {
  const std::optional<Scalar> scalar = graph::AsScalar(x);
  return scalar ? scalar->ToString() : TypeString(x.dtype(), x.shape());
}

std::string Describe(const Operands& operands) {
  std::string text;
  for (size_t i = 0; i < operands.size(); ++i) {
    if (i > 0) text += i + 1 < operands.size() ? ", " : " and ";
    text += Describe(*operands[i]);
  }
  return text;
}

absl::Status CheckOperands(std::string_view name, const Operands& operands) {
  for (const Expr* operand : operands) {
    if (!operand->ok()) return operand->status();
  }
  const Expr* placed = nullptr;
  for (const Expr* operand : operands) {
    if (!operand->device()) continue;
    if (placed != nullptr && placed->device() != operand->device()) {
      return Invalid(name, ": ", Describe(*placed), " on ", placed->device(),
                     " and ", Describe(*operand), " on ", operand->device(),
                     " are on different devices; move one with To()");
    }
    placed = operand;
  }
  return absl::OkStatus();
}

absl::StatusOr<Shape> CommonShape(const Operands& operands) {
  Shape shape;
  for (const Expr* operand : operands) {
    absl::StatusOr<Shape> wider = BroadcastShapes(shape, operand->shape());
    if (!wider.ok()) {
      return Invalid("cannot broadcast ", Describe(operands), " together");
    }
    shape = *std::move(wider);
  }
  return shape;
}

absl::Status CheckBroadcasts(std::string_view role, const Expr& x,
                             const Shape& shape) {
  const absl::StatusOr<Shape> common = BroadcastShapes(x.shape(), shape);
  if (common.ok() && *common == shape) return absl::OkStatus();
  return Invalid("cannot broadcast ", role, " ", Describe(x), " to ", shape);
}

absl::Status CheckRankAtLeast(const Expr& x, int rank) {
  if (x.rank() >= rank) return absl::OkStatus();
  return Invalid("needs rank ", rank, " or more, not ", Describe(x));
}

absl::Status CheckNewTensor(const Shape& shape, DType dtype,
                            const Device& device) {
  if (!device) return Invalid("no device for ", TypeString(dtype, shape));
  return shape.Validate(SizeOf(dtype));
}

absl::StatusOr<int> AxisOf(const Expr& x, int64_t axis, int added) {
  absl::StatusOr<int> result = NormalizeAxis(axis, x.rank() + added);
  if (result.ok()) return result;
  return Invalid("axis ", axis, " is out of range for ", Describe(x));
}

absl::StatusOr<Dims> AxesOf(const Expr& x, const Integers& axes, int added) {
  Dims result;
  for (const int64_t given : axes.values()) {
    STRIDA_ASSIGN_OR_RETURN(const int axis, AxisOf(x, given, added));
    if (absl::c_linear_search(result, axis)) {
      return Invalid("axis ", axis, " of ", Describe(x), " is given twice");
    }
    result.push_back(axis);
  }
  return result;
}

absl::StatusOr<Dims> AxesOf(const Expr& x, const Axes& axes) {
  if (!axes.all()) return AxesOf(x, axes, /*added=*/0);
  return AxisRange(0, x.rank());
}

}  // namespace strida::internal
