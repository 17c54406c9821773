#ifndef STRIDA_TENSOR_OPS_INDEXING_H_
#define STRIDA_TENSOR_OPS_INDEXING_H_

// Reading and writing by tensors of indices, of any integer dtype. A negative
// index counts from the end. One out of range is an OutOfRange error from Eval
// or, on a GPU, from reading a result that depends on it.

#include <cstdint>
#include <optional>

#include "absl/types/span.h"
#include "strida/tensor/expr.h"

namespace strida {

// Replaces `axis` with the axes of `indices`; by default `x` is flattened.
Expr Take(const Expr& x, const Expr& indices, std::optional<int64_t> axis = {});
// Picks along `axis`. `indices` has x's rank, and the other axes broadcast.
Expr TakeAlongAxis(const Expr& x, const Expr& indices, int64_t axis = -1);
// NumPy's `x[i, j, ...]`: `indices` broadcast, and index the leading axes.
Expr Gather(const Expr& x, absl::Span<const Expr> indices);

// How an update meets an element. With kReplace, the last update wins.
enum class ScatterMode : uint8_t {
  kReplace,
  kAdd,
  kMultiply,
  kMinimum,
  kMaximum,
};

// A copy of `x` with `updates`, broadcast and in x's dtype, where Gather reads.
Expr Scatter(const Expr& x, absl::Span<const Expr> indices, const Expr& updates,
             ScatterMode mode = ScatterMode::kReplace);
// Scatter that adds every update, as numpy.add.at does.
Expr ScatterAdd(const Expr& x, absl::Span<const Expr> indices,
                const Expr& updates);
// The same as Scatter, where TakeAlongAxis reads.
Expr PutAlongAxis(const Expr& x, const Expr& indices, const Expr& updates,
                  int64_t axis = -1, ScatterMode mode = ScatterMode::kReplace);

}  // namespace strida

#endif  // STRIDA_TENSOR_OPS_INDEXING_H_
