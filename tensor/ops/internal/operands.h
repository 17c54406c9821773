#ifndef STRIDA_TENSOR_OPS_INTERNAL_OPERANDS_H_
#define STRIDA_TENSOR_OPS_INTERNAL_OPERANDS_H_

// What every operation does with its arguments: check them, and say which
// operation refused which operand.

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

#include "absl/container/inlined_vector.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/axes.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/expr.h"

namespace strida::internal {

// An operation's operands, without those left out. It does not own them.
class Operands : public absl::InlinedVector<const Expr*, 5> {
 public:
  // NOLINTBEGIN(google-explicit-constructor)
  struct Entry {
    Entry(const Expr& operand) : expr(&operand) {}
    Entry(const std::optional<Expr>& operand)
        : expr(operand ? &*operand : nullptr) {}
    const Expr* expr;
  };
  Operands(std::initializer_list<Entry> entries);
  Operands(absl::Span<const Expr> list,
           std::initializer_list<Entry> entries = {});
  // NOLINTEND(google-explicit-constructor)
};

// "f32[2,3]", or a C++ number's value.
std::string Describe(const Expr& x);
// "f32[2,3], f32[3] and 2".
std::string Describe(const Operands& operands);

// The first operand's error as it is, or else one for operation `name` if they
// are on different devices.
absl::Status CheckOperands(std::string_view name, const Operands& operands);

// Checks `operands`, calls `build`, and puts `name` before any error from it.
// It makes no node of its own, as a graph::Operation does.
template <typename Build>
auto Operation(std::string_view name, const Operands& operands,
               const Build& build) -> decltype(build()) {
  if (absl::Status status = CheckOperands(name, operands); !status.ok()) {
    return status;
  }
  auto result = build();
  if (!result.ok()) result = Annotate(name, result.status());
  return result;
}

// The shape that `operands` broadcast to.
absl::StatusOr<Shape> CommonShape(const Operands& operands);
// OK if `x` broadcasts to `shape`. `role` is what a message calls it.
absl::Status CheckBroadcasts(std::string_view role, const Expr& x,
                             const Shape& shape);
absl::Status CheckRankAtLeast(const Expr& x, int rank);
// OK if there is a device, and a tensor of `shape` and `dtype` could exist.
absl::Status CheckNewTensor(const Shape& shape, DType dtype,
                            const Device& device);

// NormalizeAxis for x's rank plus `added`, with an error that describes `x`.
absl::StatusOr<int> AxisOf(const Expr& x, int64_t axis, int added = 0);
// The same for `axes`, which must be distinct.
absl::StatusOr<Dims> AxesOf(const Expr& x, const Integers& axes, int added = 0);
absl::StatusOr<Dims> AxesOf(const Expr& x, const Axes& axes);

}  // namespace strida::internal

#endif  // STRIDA_TENSOR_OPS_INTERNAL_OPERANDS_H_
