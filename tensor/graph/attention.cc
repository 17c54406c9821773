#include <cstdint>
#include <limits>
#include <utility>

#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"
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
  const auto attributes = call.Get<AttentionAttributes>();
  const DType wide = internal::ComputeDType(call.dtype);
  const int64_t keys = Rows(call.inputs[1]);
  Term values(Convert(call.inputs[2], wide));
  const Expr key = Convert(call.inputs[1], call.dtype);
  Term scores = Term(Product(call.inputs[0], Transposed(key))) *
                Term(Constant(attributes.scale, wide));
  STRIDA_RETURN_IF_ERROR(scores.status());
  const Expr* next = call.inputs.data() + 3;
  if (attributes.has_mask) {
    const Term mask(Convert(*next++, wide));
    scores = scores + mask;
    if (attributes.lowest_replaces) {
      scores = Select(mask <= internal::LowestFinite(call.dtype), mask, scores);
    }
  }
  if (attributes.has_key_length) {
    const Term length = PerMatrix(*next++);
    scores = Select(ColumnNumbers(keys) < length, scores, kHidden);
    values = Select(RowNumbers(keys) < length, values, 0);
  }
  if (attributes.causal) {
    Term last = RowNumbers(Rows(call.inputs[0]));
    if (attributes.has_causal_offset) last = last + PerMatrix(*next);
    scores = Select(ColumnNumbers(keys) <= last, scores, kHidden);
  }
  const int axis = call.shape.rank() - 1;
  const Term peak(ReduceKeeping(Reduction::kMaximum, scores, axis));
  const Term is_unseen = peak == kHidden;
  const Term weights = Exp(scores - Select(is_unseen, 0, peak));
  const Term result = Term(Product(weights, values)) /
                      Term(ReduceKeeping(Reduction::kSum, weights, axis));
  return Convert(
      attributes.nan_if_unseen ? result : Select(is_unseen, 0, result),
      call.dtype);
}

constexpr Operation kAttention = {"attention", Decompose};

}  // namespace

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
