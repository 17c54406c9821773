#include "strida/tools/checks/numpy/training_functions.h"

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "strida/tensor/autograd/grad.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/optim/optim.h"
#include "strida/tools/checks/numpy/bind.h"

namespace strida::numpy_check {
namespace {

using Exprs = absl::Span<const Expr>;
using Optional = std::optional<Expr>;

Expr Item(Exprs results, size_t index) {
  return index < results.size() ? results[index] : Expr();
}

std::vector<Expr> Pulled(Exprs outputs, Exprs cotangents, Exprs inputs) {
  return Vjp(outputs, cotangents, inputs, {.allow_unused = true});
}

Expr Convolved(const Expr& x, const Expr& weights, const Optional& bias,
               const Integers& stride, const Integers& padding,
               const Integers& dilation, int64_t groups, bool transposes) {
  const ConvOptions options = {bias, stride, padding, {}, dilation, groups};
  return transposes ? ConvTranspose(x, weights, options)
                    : Conv(x, weights, options);
}

template <Expr (*kPool)(const Expr&, const Integers&, const PoolOptions&)>
Expr Pooled(const Expr& x, const Integers& window, const Integers& stride,
            const Integers& padding, const Integers& dilation, bool ceil_mode,
            bool count_include_pad) {
  return kPool(x, window,
               {stride, padding, {}, dilation, ceil_mode, count_include_pad});
}

Expr Normalized(const Expr& x, const Optional& scale, const Optional& bias,
                int64_t axis, bool centered) {
  return centered ? LayerNorm(x, scale, bias, {axis})
                  : RmsNorm(x, scale, {axis});
}

std::vector<Expr> BatchNormalized(const Expr& x, const Expr& mean,
                                  const Expr& variance, const Optional& scale,
                                  const Optional& bias, bool trains) {
  if (!trains)
    return {BatchNorm(x, mean, variance, scale, bias), mean, variance};
  const BatchNormResult result =
      TrainingBatchNorm(x, mean, variance, scale, bias);
  return {result.output, result.mean, result.variance};
}

Expr Attended(const Expr& query, const Expr& key, const Expr& value,
              const Optional& mask, bool causal) {
  return ScaledDotProductAttention(query, key, value,
                                   {.mask = mask, .causal = causal});
}

Expr Entropy(const Expr& logits, const Expr& targets,
             optim::Reduction reduction, double smoothing,
             std::optional<int64_t> ignored, const Optional& weights) {
  return optim::CrossEntropy(logits, targets,
                             {reduction, smoothing, ignored, weights});
}

// `initial` after a step with each of `gradients`, clipped to `max_norm`.
Expr Stepped(const Expr& initial, Exprs gradients, double max_norm,
             absl::Span<const double> numbers) {
  optim::Parameters parameters;
  STRIDA_RETURN_IF_ERROR(parameters.Add("x", initial));
  for (const Expr& gradient : gradients) {
    const optim::Gradients clipped =
        optim::ClipByNorm({{"x", gradient}}, max_norm);
    const auto& n = numbers;
    STRIDA_ASSIGN_OR_RETURN(
        const auto updates,
        n.size() == 4
            ? optim::Sgd(parameters, clipped, {n[0], n[1], n[2], n[3] != 0})
            : optim::AdamW(parameters, clipped,
                           {n[0], n[1], n[2], n[3], n[4]}));
    STRIDA_RETURN_IF_ERROR(Assign(updates));
  }
  return parameters["x"];
}

}  // namespace

std::vector<std::pair<std::string_view, Function>> TrainingFunctions() {
  return {
      {"attention", Bind(Attended)},
      {"avg_pool", Bind(Pooled<AvgPool>)},
      {"batch_norm", Bind(BatchNormalized)},
      {"binary_cross_entropy_with_logits", Bind(optim::BinaryCrossEntropy)},
      {"complex", Bind(Complex)},
      {"conv", Bind(Convolved)},
      {"cross_entropy", Bind(Entropy)},
      {"erf", Bind(Erf)},
      {"gelu", Bind(Gelu)},
      {"huber_loss", Bind(optim::HuberLoss)},
      {"item", Bind(Item)},
      {"kl_div", Bind(optim::KlDivergence)},
      {"l1_loss", Bind(optim::AbsoluteError)},
      {"log_softmax", Bind(LogSoftmax)},
      {"max_pool", Bind(Pooled<MaxPool>)},
      {"mse_loss", Bind(optim::SquaredError)},
      {"norm", Bind(Normalized)},
      {"put_along_axis", Bind(PutAlongAxis)},
      {"relu", Bind(Relu)},
      {"sigmoid", Bind(Sigmoid)},
      {"silu", Bind(Silu)},
      {"softmax", Bind(Softmax)},
      {"softsign", Bind(Softsign)},
      {"steps", Bind(Stepped)},
      {"stop_gradient", Bind(StopGradient)},
      {"vjp", Bind(Pulled)},
  };
}

}  // namespace strida::numpy_check
