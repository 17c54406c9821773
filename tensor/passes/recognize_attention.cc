#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>

#include "absl/base/attributes.h"
#include "absl/container/inlined_vector.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/layout.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/attributes.h"
#include "strida/tensor/graph/composites.h"
#include "strida/tensor/graph/formula.h"
#include "strida/tensor/graph/matrices.h"
#include "strida/tensor/graph/node.h"
#include "strida/tensor/graph/primitives.h"
#include "strida/tensor/passes/assumptions.h"
#include "strida/tensor/passes/match.h"
#include "strida/tensor/passes/recognize.h"

namespace strida::graph {
namespace {

constexpr int kMaxSteps = 8;

bool HaveSameMatrices(const Expr& a, const Expr& b) {
  return a.rank() >= 2 && b.rank() >= 2 && Rows(a) == Rows(b) &&
         Columns(a) == Columns(b);
}

// The same elements as `x` in the same order, before any views and reshapes
// that cancel out. Only its batch axes may differ.
const Expr& SkipMovements(const Expr& x ABSL_ATTRIBUTE_LIFETIME_BOUND) {
  const auto chain = Movements(x);
  for (size_t first = chain.size() - 1; first > 0; --first) {
    const Expr& source = *chain[first];
    if (!HaveSameMatrices(source, x) ||
        source.shape().num_elements() != x.shape().num_elements()) {
      continue;
    }
    const std::optional<Layout> layout =
        LayoutThrough({chain.data(), first + 1});
    if (layout && layout->offset == 0 && layout->c_contig()) return source;
  }
  return x;
}

// Attention whose NaN weights count as 0. A NaN in `result` is from those, or
// else from a feature of `value` that is not finite, and then stays.
Expr WithZeroWeights(const Expr& result, const Expr& value) {
  using formula::Term;
  const Term zeros = Term(Convert(Unbroadcast(value), result.dtype())) * 0;
  const Term x(result);
  return Select(Apply(Op::kNotEqual, x, x),
                ReduceKeeping(Reduction::kSum, zeros, zeros.rank() - 2), x);
}

// Matches one attention, from its last product down.
class Matcher {
 public:
  explicit Matcher(const Expr& value)
      : value_(value), precision_(SkipWidening(value).dtype()) {}

  bool MatchWeights(const Expr& weights) {
    const Expr* softmax = &Skip(weights);
    if (Is(*softmax, Op::kSelect)) {
      // PyTorch's attention is exported with NaN weights replaced by 0.
      const Expr& is_nan = Input(*softmax, 0);
      zero_ = NumberIn(Input(*softmax, 1));
      softmax = &Skip(Input(*softmax, 2));
      if (zero_ == nullptr || !Is(is_nan, Op::kNotEqual) ||
          !AreSame(Skip(Input(is_nan, 0)), *softmax) ||
          !AreSame(Skip(Input(is_nan, 1)), *softmax)) {
        return false;
      }
    } else if (!IsUsedOnce(*softmax)) {
      return false;
    }
    return IsUsedOnce(weights) && Is(*softmax, Kind::kSoftmax) &&
           HaveSameMatrices(*softmax, weights) &&
           !Node::Of(*softmax).Get<SoftmaxAttributes>().logarithm &&
           MatchScores(Input(*softmax, 0), kMaxSteps);
  }

  std::optional<Expr> Build(const Shape& shape, DType rounded_to,
                            Assumptions& assumptions) {
    if (zero_ != nullptr && assumptions.Read(*zero_) != 0) return std::nullopt;
    Attention attention{.value = value_, .nan_if_unseen = true};
    const auto unscaled = [&](const Expr& x) {
      const std::optional<WithNumber> scaled = SplitNumber(x, Op::kMultiply);
      if (!scaled) return x;
      attention.scale *= assumptions.Read(scaled->number);
      return scaled->rest;
    };
    attention.query = unscaled(Input(*product_, 0));
    attention.key = Transposed(unscaled(Input(*product_, 1)));
    for (const Step& step : steps_) {
      if (!AddStep(step, attention, assumptions)) return std::nullopt;
    }
    // The kernel has one dtype, which must hold every operand and the result.
    DType dtype = value_.dtype();
    if (attention.query.dtype() != dtype || rounded_to != dtype ||
        (attention.mask && attention.mask->dtype() != dtype)) {
      if (attention.lowest_replaces && IsNarrowFloat(attention.mask->dtype())) {
        return std::nullopt;
      }
      dtype = internal::ComputeDType(dtype);
    }
    if (!std::isfinite(attention.scale)) return std::nullopt;
    Arrange(attention, dtype);
    const Expr result =
        Convert(Attend(attention), internal::ComputeDType(dtype));
    return Reshape(
        zero_ != nullptr ? WithZeroWeights(result, attention.value) : result,
        shape);
  }

 private:
  // What is done to the scores, which are input `scores` of `node`.
  struct Step {
    const Expr& node;
    int scores;
  };

  // Skips reshapes of the batch, and roundings to the operands' own precision.
  const Expr& Skip(const Expr& x) const {
    const auto is_precise = [&](const Expr& y) {
      return y.dtype() == precision_ ||
             y.dtype() == internal::ComputeDType(precision_);
    };
    const Expr* at = &x;
    for (int i = 0; i < kMaxSteps; ++i) {
      const bool skips =
          Is(*at, Op::kCast)
              ? is_precise(*at) && is_precise(Input(*at, 0))
              : Is(*at, Kind::kReshape) && HaveSameMatrices(*at, Input(*at, 0));
      if (!skips) break;
      at = &Input(*at, 0);
    }
    return *at;
  }

  // On success `steps_` lead from `product_` up to `x`.
  bool MatchScores(const Expr& x, int depth) {
    const Expr& scores = Skip(x);
    if (!IsUsedOnce(scores) || depth == 0) return false;
    if (Is(scores, Kind::kProduct)) {
      product_ = &scores;
      return true;
    }
    const auto follows = [&](int side, bool needs_number, int other) {
      if ((needs_number && NumberIn(Input(scores, other)) == nullptr) ||
          !MatchScores(Input(scores, side), depth - 1)) {
        return false;
      }
      steps_.push_back({scores, side});
      return true;
    };
    if (Is(scores, Op::kDivide)) return follows(0, true, 1);
    if (Is(scores, Op::kSelect))
      return follows(1, true, 2) || follows(2, true, 1);
    const bool scales = Is(scores, Op::kMultiply);
    return (scales || Is(scores, Op::kAdd)) &&
           (follows(0, scales, 1) || follows(1, scales, 0));
  }

  bool AddStep(const Step& step, Attention& attention,
               Assumptions& assumptions) {
    const bool selects = Is(step.node, Op::kSelect);
    const Expr& other = Input(step.node, (selects ? 3 : 1) - step.scores);
    std::optional<Expr>& mask = attention.mask;
    if (!selects && !Is(step.node, Op::kAdd)) {
      const double number = assumptions.Read(*NumberIn(other));
      attention.scale *= Is(step.node, Op::kDivide) ? 1 / number : number;
      return !mask;
    }
    const DType dtype = step.node.dtype();
    if (mask && (masked_ != step.node.shape() || mask->dtype() != dtype)) {
      return false;
    }
    masked_ = step.node.shape();
    if (!selects) {
      mask = mask ? Apply(Op::kAdd, *mask, Unbroadcast(other))
                  : Unbroadcast(other);
      // An ordinary number could lift f16's lowest, which would hide no more.
      return !(attention.lowest_replaces && dtype == DType::kF16);
    }
    const double hidden = assumptions.Read(*NumberIn(other));
    Expr choices[] = {mask.value_or(Literal(0, dtype)), Literal(hidden, dtype)};
    if (step.scores == 2) std::swap(choices[0], choices[1]);
    mask = Select(Unbroadcast(Input(step.node, 0)), choices[0], choices[1]);
    attention.lowest_replaces = true;
    return hidden <= internal::LowestFinite(dtype);
  }

  // Gives all operands one dtype and one batch. If key and value are reshapes
  // of more axes, as repeated heads are, it has those, so that none is copied.
  void Arrange(Attention& attention, DType dtype) const {
    const int64_t keys = Rows(attention.key);
    attention.key = SkipMovements(attention.key);
    attention.value = SkipMovements(attention.value);
    Shape batch = Batch(attention.query);
    if (attention.mask) {
      attention.mask = Broadcast(Convert(*attention.mask, dtype), masked_);
      batch = Batch(*attention.mask);
    }
    if (attention.key.rank() > batch.rank() + 2 &&
        Batch(attention.key) == Batch(attention.value)) {
      batch = Batch(attention.key);
    }
    for (Expr* x : {&attention.query, &attention.key, &attention.value}) {
      *x = Reshape(Convert(*x, dtype), Stacked(batch, Rows(*x), Columns(*x)));
    }
    if (attention.mask) {
      attention.mask =
          Reshape(*attention.mask, Stacked(batch, Rows(*product_), keys));
    }
  }

  const Expr& value_;
  const DType precision_;
  const Node* zero_ = nullptr;
  const Expr* product_ = nullptr;
  absl::InlinedVector<Step, kMaxSteps> steps_;
  Shape masked_;  // The shape in which the masks are applied.
};

}  // namespace

std::optional<Expr> RecognizeAttention(const Expr& x, DType rounded_to,
                                       Assumptions& assumptions) {
  Matcher matcher(Input(x, 1));
  if (!matcher.MatchWeights(Input(x, 0))) return std::nullopt;
  return matcher.Build(x.shape(), rounded_to, assumptions);
}

}  // namespace strida::graph
