// Classification losses.

#include "strida/onnx/runtime/call.h"
#include "strida/onnx/runtime/operators/table.h"
#include "strida/tensor/ops.h"

namespace strida::onnx::internal {
namespace {

Expr NegativeLogLikelihood(Call& call, const Expr& log_probabilities) {
  const Expr counts = call.Has("ignore_index")
                          ? call[1] != call.Int("ignore_index")
                          : OnesLike(call[1], DType::kBool);
  const Expr target = Where(counts, call[1], 0);
  const Expr picked =
      Squeeze(TakeAlongAxis(log_probabilities, ExpandDims(target, 1), 1), 1);
  const Expr weight =
      Where(counts, call.Has(2) ? Take(call[2], target) : OnesLike(picked), 0);
  Expr loss = Where(counts, -picked * weight, 0);
  const int reduction = call.Choice("reduction", {"mean", "sum", "none"});
  if (reduction == 2) return loss;
  return reduction == 1 ? Sum(loss) : Sum(loss) / Sum(weight);
}

Outputs Likelihood(Call& call) { return NegativeLogLikelihood(call, call[0]); }

Outputs CrossEntropy(Call& call) {
  const Expr log_probabilities = LogSoftmax(call[0], 1);
  return {NegativeLogLikelihood(call, log_probabilities), log_probabilities};
}

constexpr Operator kOperators[] = {
    {"NegativeLogLikelihoodLoss", 12, 2, 3, "ignore_index reduction",
     RoundedOnce<Likelihood>},
    {"SoftmaxCrossEntropyLoss", 12, 2, 3, "ignore_index reduction",
     RoundedOnce<CrossEntropy>},
};

}  // namespace

Family LossOperators() { return kOperators; }

}  // namespace strida::onnx::internal
