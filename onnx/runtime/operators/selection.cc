// Picking elements by their values.

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "strida/onnx/runtime/call.h"
#include "strida/onnx/runtime/operators/common.h"
#include "strida/onnx/runtime/operators/table.h"
#include "strida/tensor/ops.h"

namespace strida::onnx::internal {
namespace {

Outputs Largest(Call& call) {
  const TopKResult top = TopK(call[0], call.ReadInt(1, call.Int("k")),
                              call.Int("axis", -1), call.Flag("largest", true));
  return {top.values, top.indices};
}

// A plan can hold an operator that evaluates `input` only if that is a
// constant.
absl::Status RequireValues(Call& call, int input) {
  if (call.DatumAt(input).is_constant_or_nothing()) return absl::OkStatus();
  return call.RequireRunner().status();
}

Outputs FindNonzero(Call& call) {
  STRIDA_RETURN_IF_ERROR(RequireValues(call, 0));
  const Expr x = call[0];
  STRIDA_ASSIGN_OR_RETURN(const std::vector<Tensor<>> found,
                          Nonzero(x.rank() == 0 ? Reshape(x, 1) : x));
  const Expr all = Stack(std::vector<Expr>(found.begin(), found.end()));
  return Slice(all, {Range(0, x.rank())});
}

Outputs Compress(Call& call) {
  STRIDA_RETURN_IF_ERROR(RequireValues(call, 1));
  if (call[1].rank() != 1) return Invalid("the condition is not a vector");
  STRIDA_ASSIGN_OR_RETURN(const std::vector<Tensor<>> kept, Nonzero(call[1]));
  return Take(
      call[0], kept[0],
      call.Has("axis") ? std::optional(call.Int("axis")) : std::nullopt);
}

// A number for each row of `rows`, which orders them as words are ordered.
absl::StatusOr<Tensor<>> RankRows(Call& call, const Expr& rows) {
  const int64_t count = call.Dim(rows, 0);
  STRIDA_ASSIGN_OR_RETURN(Tensor<> ranks,
                          Eval(Zeros(count, DType::kI64, call.device())));
  for (int64_t i = 0; i < call.Steps(call.Dim(rows, 1)); ++i) {
    STRIDA_ASSIGN_OR_RETURN(const UniqueResult column,
                            UniqueInverse(Slice(rows, {kAll, i})));
    STRIDA_ASSIGN_OR_RETURN(
        UniqueResult both,
        UniqueInverse(ranks * count + column.inverse_indices));
    ranks = std::move(both.inverse_indices);
  }
  return ranks;
}

Outputs Distinct(Call& call) {
  STRIDA_RETURN_IF_ERROR(RequireValues(call, 0));
  Expr x = call[0];
  Expr keys;
  int axis = 0;
  if (call.Has("axis")) {
    axis = call.Axis(call.Int("axis"), x.rank());
    keys = RankRows(call, Flatten(MoveAxis(x, axis, 0), 1));
  } else {
    keys = x = Reshape(x, -1);
  }
  STRIDA_ASSIGN_OR_RETURN(const UniqueResult found, UniqueAll(keys));
  if (call.Flag("sorted", true)) {
    return {Take(x, found.indices, axis), found.indices, found.inverse_indices,
            found.counts};
  }
  const Expr order = ArgSort(found.indices);
  const Expr first = Take(found.indices, order);
  return {Take(x, first, axis), first,
          Take(ArgSort(order), found.inverse_indices),
          Take(found.counts, order)};
}

constexpr Operator kOperators[] = {
    {"Compress", 9, 2, 2, "axis", Compress, kSteeredBy<1>},
    {"NonZero", 9, 1, 1, "", FindNonzero, kSteeredBy<0>},
    {"TopK", 1, 1, 2, "axis k largest sorted", Largest, kSteeredBy<1>},
    {"Unique", 11, 1, 1, "axis sorted", Distinct, kSteeredBy<0>},
};

}  // namespace

Family SelectionOperators() { return kOperators; }

}  // namespace strida::onnx::internal
