#include <optional>

#include "absl/base/attributes.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/attributes.h"
#include "strida/tensor/graph/composites.h"
#include "strida/tensor/graph/matrices.h"
#include "strida/tensor/graph/node.h"
#include "strida/tensor/graph/primitives.h"
#include "strida/tensor/passes/assumptions.h"
#include "strida/tensor/passes/match.h"
#include "strida/tensor/passes/recognize.h"

namespace strida::graph {
namespace {

// Reshapes of one number for each row leave them in their order.
const Expr& SkipReshape(const Expr& x ABSL_ATTRIBUTE_LIFETIME_BOUND) {
  return Is(x, Kind::kReshape) ? Input(x, 0) : x;
}

// The numbers, one for each row, that `x` repeats along its rows; or null.
const Expr* PerRow(const Expr& x) {
  if (!Is(x, Kind::kView) || x.rank() == 0) return nullptr;
  const Expr& source = SkipBroadcast(x);
  const bool has_one_for_each =
      source.shape().num_elements() * Columns(x) == x.shape().num_elements() &&
      (source.rank() == 0 || Columns(source) == 1);
  return has_one_for_each ? &SkipReshape(source) : nullptr;
}

// The sum of each row of `terms`, over a number.
struct Mean {
  const Expr& terms;
  const Node& count;
};

std::optional<Mean> MatchMean(const Expr& x) {
  if (!Is(x, Op::kDivide)) return std::nullopt;
  const Expr& sum = SkipReshape(Input(x, 0));
  const Node* count = NumberIn(Input(x, 1));
  if (count == nullptr || !Is(sum, Kind::kReduce)) return std::nullopt;
  const auto [reduction, axes] = Node::Of(sum).Get<ReduceAttributes>();
  const Expr& terms = Input(sum, 0);
  if (reduction != Reduction::kSum || axes != Dims{terms.rank() - 1}) {
    return std::nullopt;
  }
  return Mean{terms, *count};
}

// x = deviations / Sqrt(radicand), if `number` is null or as expected.
struct Quotient {
  const Expr& deviations;
  const Expr& radicand;
  const Node* number = nullptr;
  double expected = 0;
};

std::optional<Quotient> MatchQuotient(const Expr& x) {
  if (Is(x, Op::kDivide)) {
    const Expr* root = PerRow(Input(x, 1));
    if (root == nullptr || !Is(*root, Op::kSqrt)) return std::nullopt;
    return Quotient{Input(x, 0), Input(*root, 0)};
  }
  if (!Is(x, Op::kMultiply)) return std::nullopt;
  for (const int side : {1, 0}) {
    const Expr* factor = PerRow(Input(x, side));
    if (factor == nullptr) continue;
    const Expr& rest = Input(x, 1 - side);
    if (Is(*factor, Op::kPow) && NumberIn(Input(*factor, 1)) != nullptr) {
      return Quotient{rest, Input(*factor, 0), NumberIn(Input(*factor, 1)),
                      -0.5};
    }
    if (Is(*factor, Op::kDivide) && NumberIn(Input(*factor, 0)) != nullptr &&
        Is(Input(*factor, 1), Op::kSqrt)) {
      return Quotient{rest, Input(Input(*factor, 1), 0),
                      NumberIn(Input(*factor, 0)), 1};
    }
  }
  return std::nullopt;
}

// The mean that `deviations` takes from its rows, if it does.
std::optional<Mean> MatchCentering(const Expr& deviations) {
  if (!Is(deviations, Op::kSubtract)) return std::nullopt;
  const Expr* per_row = PerRow(Input(deviations, 1));
  if (per_row == nullptr) return std::nullopt;
  std::optional<Mean> mean = MatchMean(*per_row);
  if (mean && AreSame(mean->terms, Input(deviations, 0))) return mean;
  return std::nullopt;
}

}  // namespace

std::optional<Expr> RecognizeNormalization(const Expr& x,
                                           Assumptions& assumptions) {
  const std::optional<Quotient> quotient = MatchQuotient(x);
  if (!quotient) return std::nullopt;
  const Expr& deviations = quotient->deviations;
  const auto shifted = SplitNumber(SkipReshape(quotient->radicand), Op::kAdd);
  if (!shifted || deviations.shape() != x.shape()) return std::nullopt;
  const std::optional<Mean> variance = MatchMean(SkipReshape(shifted->rest));
  if (!variance || !Is(variance->terms, Op::kMultiply) ||
      !AreSame(Input(variance->terms, 0), deviations) ||
      !AreSame(Input(variance->terms, 1), deviations)) {
    return std::nullopt;
  }
  const auto is_count = [&](const Mean& mean) {
    return assumptions.Read(mean.count) == static_cast<double>(Columns(x));
  };
  const double epsilon = assumptions.Read(shifted->number);
  if (!is_count(*variance) || !(epsilon >= 0) ||
      (quotient->number != nullptr &&
       assumptions.Read(*quotient->number) != quotient->expected)) {
    return std::nullopt;
  }
  const std::optional<Mean> mean = MatchCentering(deviations);
  const bool centered = mean && is_count(*mean);
  return NormalizeRows(centered ? mean->terms : deviations, {}, {}, epsilon,
                       centered);
}

std::optional<Expr> AbsorbAffine(const Expr& x, const Expr& normalized) {
  const Node& node = Node::Of(normalized);
  const auto attributes = node.Get<NormalizeAttributes>();
  const bool is_scale = Is(x, Op::kMultiply) && !attributes.has_scale;
  if ((!is_scale && !Is(x, Op::kAdd)) || attributes.has_bias ||
      !IsUsedOnce(normalized) || x.shape() != normalized.shape()) {
    return std::nullopt;
  }
  const Expr other =
      Unbroadcast(Input(x, AreSame(Input(x, 0), normalized) ? 1 : 0));
  if (other.rank() == 0 || other.shape().num_elements() != Columns(x) ||
      Columns(other) != Columns(x)) {
    return std::nullopt;
  }
  std::optional<Expr> scale;
  std::optional<Expr> bias;
  if (attributes.has_scale) scale = node.inputs[1];
  (is_scale ? scale : bias) = Reshape(other, Columns(x));
  return NormalizeRows(node.inputs[0], scale, bias, attributes.epsilon,
                       attributes.centered);
}

}  // namespace strida::graph
