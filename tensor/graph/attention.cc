#include <cstdint>
#include <limits>
#include <utility>

#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/index.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/core/view_map.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/attributes.h"
#include "strida/tensor/graph/build.h"
#include "strida/tensor/graph/composites.h"
#include "strida/tensor/graph/formula.h"
#include "strida/tensor/graph/matrices.h"
#include "strida/tensor/graph/node.h"
#include "strida/tensor/graph/primitives.h"

namespace strida::graph {
namespace {

using formula::Term;

constexpr double kHidden = -std::numeric_limits<double>::infinity();

// The numbers of so many rows, or of so many columns, of a matrix.
Term RowNumbers(int64_t count) {
  return Term(Reshape(Iota(count, DType::kI64, {}), {count, 1}));
}
Term ColumnNumbers(int64_t count) { return Term(Iota(count, DType::kI64, {})); }

// One number for each matrix of a batch, to stand beside those.
Term PerMatrix(const Expr& x) {
  return Term(Reshape(Convert(x, DType::kI64), Stacked(x.shape(), 1, 1)));
}

Expr Decompose(const Node& call) {
  const Attention attention = AttentionOf(call);
  const Term scores(AttentionScores(attention, 0, Rows(attention.query)));
  STRIDA_RETURN_IF_ERROR(scores.status());
  const Expr values =
      CountedRows(attention, Convert(attention.value, scores.dtype()));
  const int axis = call.shape.rank() - 1;
  const Term peak(ReduceKeeping(Reduction::kMaximum, scores, axis));
  const Term is_unseen = peak == kHidden;
  const Term weights = Exp(scores - Select(is_unseen, 0, peak));
  const Term result = Term(Product(weights, values)) /
                      Term(ReduceKeeping(Reduction::kSum, weights, axis));
  return Convert(
      attention.nan_if_unseen ? result : Select(is_unseen, 0, result),
      call.dtype);
}

constexpr Operation kAttention = {"attention", Decompose};

}  // namespace

Attention AttentionOf(const Node& call) {
  const auto given = call.Get<AttentionAttributes>();
  Attention attention = {.query = call.inputs[0],
                         .key = call.inputs[1],
                         .value = call.inputs[2],
                         .scale = given.scale,
                         .causal = given.causal,
                         .nan_if_unseen = given.nan_if_unseen,
                         .lowest_replaces = given.lowest_replaces};
  const Expr* next = call.inputs.data() + 3;
  if (given.has_mask) attention.mask = *next++;
  if (given.has_key_length) attention.key_length = *next++;
  if (given.has_causal_offset) attention.causal_offset = *next;
  return attention;
}

Expr AttentionScores(const Attention& attention, int64_t first, int64_t end) {
  const auto rows = [&](const Expr& x) {
    if (end - first == Rows(x)) return x;
    return View(
        x, internal::SliceMap(x.shape(), {kEllipsis, Range(first, end), kAll}));
  };
  const DType dtype = attention.query.dtype();
  const DType wide = internal::ComputeDType(dtype);
  const Term columns = ColumnNumbers(Rows(attention.key));
  Term scores = Term(Product(rows(attention.query),
                             Transposed(Convert(attention.key, dtype)))) *
                Term(Constant(attention.scale, wide));
  if (attention.mask) {
    const Term mask(Convert(rows(*attention.mask), wide));
    scores = scores + mask;
    if (attention.lowest_replaces) {
      scores = Select(mask <= internal::LowestFinite(dtype), mask, scores);
    }
  }
  if (attention.key_length) {
    scores =
        Select(columns < PerMatrix(*attention.key_length), scores, kHidden);
  }
  if (!attention.causal) return scores;
  // A block's own scalar keeps layers from sharing, and so holding, its flags.
  Term last = RowNumbers(end - first);
  if (end - first < Rows(attention.query)) {
    last = last + Term(Constant(first, DType::kI64));
  }
  if (attention.causal_offset)
    last = last + PerMatrix(*attention.causal_offset);
  return Select(columns <= last, scores, kHidden);
}

Expr CountedRows(const Attention& attention, const Expr& x) {
  if (!attention.key_length) return x;
  return Select(RowNumbers(Rows(x)) < PerMatrix(*attention.key_length), Term(x),
                0);
}

Expr Attend(const Attention& attention) {
  Operands inputs = {attention.query, attention.key, attention.value};
  STRIDA_RETURN_IF_ERROR(CheckOperands(inputs));
  const Shape batch = Batch(attention.query);
  const int64_t queries = Rows(attention.query);
  if (attention.mask) {
    inputs.push_back(Broadcast(*attention.mask,
                               Stacked(batch, queries, Rows(attention.key))));
  }
  for (const auto* range : {&attention.key_length, &attention.causal_offset}) {
    if (*range) inputs.push_back(Broadcast(**range, batch));
  }
  // The kernel needs a feature to multiply.
  return MakeCall(
      kAttention, Columns(attention.key) > 0 ? Kind::kAttention : Kind::kCall,
      attention.query.dtype(),
      Stacked(batch, queries, Columns(attention.value)), std::move(inputs),
      Encode(AttentionAttributes{
          .scale = attention.scale,
          .causal = attention.causal,
          .nan_if_unseen = attention.nan_if_unseen,
          .lowest_replaces = attention.lowest_replaces,
          .has_mask = attention.mask.has_value(),
          .has_key_length = attention.key_length.has_value(),
          .has_causal_offset = attention.causal_offset.has_value()}));
}

}  // namespace strida::graph
