#ifndef STRIDA_ONNX_RUNTIME_OPERATORS_HEADS_H_
#define STRIDA_ONNX_RUNTIME_OPERATORS_HEADS_H_

// What the attention operators of every domain share.

#include <cstdint>
#include <optional>

#include "strida/onnx/runtime/call.h"
#include "strida/tensor/ops.h"

namespace strida::onnx::internal {

// [batch, time, heads * size] as [batch, heads, time, size]; rank 4 is that.
Expr SplitHeads(Call& call, const Expr& x, int64_t heads);
Expr JoinHeads(Call& call, const Expr& x);

// How the products of queries and keys become weights.
struct Scoring {
  enum Stage : uint8_t { kScaled, kCapped, kBiased, kWeights };

  bool is_fused() const { return cap <= 0 && !sink && !shown; }

  std::optional<Expr> mask = {};  // Floats, which are added.
  double scale = 1;
  bool causal = false;
  // These two broadcast to [batch, heads]: how many keys count, and how many
  // come before the first query's own.
  std::optional<Expr> key_length = {};
  std::optional<Expr> offset = {};
  // How many keys a query sees before and after its own, or -1 for all.
  int64_t left_window = -1;
  int64_t right_window = -1;
  double cap = 0;  // Scores become cap * Tanh(score / cap).
  // For each head, the score of one more key, whose value is zero.
  std::optional<Expr> sink = {};
  std::optional<Stage> shown = {};
};

struct Attended {
  Expr values;
  Expr scores;  // At the stage that is to be shown, if any.
};

// The operands are split by heads, of which consecutive queries' may share a
// key's. A query that sees no key gives zeros.
Attended AttendByHeads(Call& call, const Expr& query, const Expr& key,
                       const Expr& value, const Scoring& scoring);

}  // namespace strida::onnx::internal

#endif  // STRIDA_ONNX_RUNTIME_OPERATORS_HEADS_H_
