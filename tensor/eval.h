#ifndef STRIDA_TENSOR_EVAL_H_
#define STRIDA_TENSOR_EVAL_H_

#include <array>
#include <concepts>
#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/tensor/array/handle.h"
#include "strida/tensor/array/untyped.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/tensor.h"

namespace strida {

namespace internal {
// `output` has no value yet.
absl::Status EvalCore(const Expr& expr, std::optional<DType> dtype, int rank,
                      TensorCore& output);
}  // namespace internal

// Computes `expr` into a new row-major tensor that aliases no input.
// `Eval<float, 2>(expr)` also checks its type. A GPU only queues the work: an
// error that depends on the data comes from reading the result, or whatever is
// computed from it.
template <typename T = void, int Rank = kDynamicRank>
absl::StatusOr<Tensor<T, Rank>> Eval(const Expr& expr) {
  absl::StatusOr<Tensor<T, Rank>> result(std::in_place);
  absl::Status status =
      internal::EvalCore(expr, internal::StaticDType<T>(), Rank,
                         internal::CoreAccess::Mutable(*result));
  if (!status.ok()) result = std::move(status);
  return result;
}

// Computes several expressions on one device, and what they share only once.
absl::StatusOr<std::vector<Tensor<>>> EvalAll(absl::Span<const Expr> exprs);
template <std::convertible_to<Expr>... More>
absl::StatusOr<std::array<Tensor<>, 2 + sizeof...(More)>> Eval(
    const Expr& first, const Expr& second, const More&... more) {
  STRIDA_ASSIGN_OR_RETURN(std::vector<Tensor<>> all,
                          EvalAll({first, second, Expr(more)...}));
  std::array<Tensor<>, 2 + sizeof...(More)> results;
  for (size_t i = 0; i < results.size(); ++i) results[i] = std::move(all[i]);
  return results;
}

// Writes `expr`, broadcast, into `out` as if every input had been read first.
// The dtype may change as under NumPy's "same_kind" rule (f64 to f32, unsigned
// to signed, integer to float) but not back, nor to a storage-only dtype: say
// that with AsType. An output that overlaps itself is an error. After an error
// `out` is untouched, unless the error is an index out of range or the device's
// failure.
absl::Status Assign(const TensorMut<>& out, const Expr& expr);
// The same for the result of a Slice, say.
template <typename T, int Rank>
absl::Status Assign(const absl::StatusOr<TensorMut<T, Rank>>& out,
                    const Expr& expr) {
  return out.ok() ? Assign(*out, expr) : out.status();
}

struct Assignment {
  TensorMut<> out;
  Expr value;
};
// Does them all, on one device, as if every input had been read first. Where
// outputs overlap, the last wins. A Scatter into the tensor that it is assigned
// to writes only the scattered elements.
//   Assign({{w, w - rate * dw}, {b, b - rate * db}})
absl::Status Assign(absl::Span<const Assignment> assignments);

}  // namespace strida

#endif  // STRIDA_TENSOR_EVAL_H_
