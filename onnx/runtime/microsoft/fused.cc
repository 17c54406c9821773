// Activations, and products with one behind them.

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "strida/onnx/runtime/call.h"
#include "strida/onnx/runtime/graph.h"
#include "strida/onnx/runtime/microsoft/table.h"
#include "strida/onnx/runtime/operators/common.h"
#include "strida/onnx/runtime/operators/table.h"
#include "strida/serde/bytes/text.h"
#include "strida/tensor/ops.h"

namespace strida::onnx::internal {
namespace {

// Of the first input, plus the second if there is one.
template <GeluApproximation kApproximation>
Outputs BiasedGelu(Call& call) {
  return Gelu(call.Has(1) ? call[0] + call[1] : call[0], kApproximation);
}

Outputs QuickGelu(Call& call) {
  return call[0] * Sigmoid(call[0] * call.Float("alpha", 1.702));
}

// `x` through the default domain's operator that "activation" names.
Expr Activated(Call& call, const Expr& x, Attributes parameters) {
  constexpr std::string_view kKnown[] = {
      "Elu",      "HardSigmoid", "HardSwish",      "LeakyRelu",
      "Relu",     "Selu",        "Sigmoid",        "Softplus",
      "Softsign", "Tanh",        "ThresholdedRelu"};
  const auto name = call.Get<std::string>("activation");
  if (name.empty()) return x;
  if (std::ranges::count(kKnown, name) == 0) {
    return absl::UnimplementedError(absl::StrCat(
        "attribute 'activation' is ", ::strida::internal::Quoted(name),
        ", which is not supported"));
  }
  return call.Apply(*FindOperator(name), kMaxOpset, {call.Keep(x)},
                    std::move(parameters));
}

Outputs FusedConv(Call& call) {
  Expr y = Convolve(call, call[0], call[1], call.Optional(2));
  if (call.Has(3)) y = y + BroadcastTo(call[3], y.shape());
  const auto numbers = call.Get<Floats>("activation_params");
  if (call.Get<std::string>("activation") == "Clip") {
    if (numbers.size() != 2) return Invalid("Clip takes two activation_params");
    return Clip(y, numbers[0], numbers[1]);
  }
  Attributes parameters;
  if (!numbers.empty()) parameters.emplace_back("alpha", numbers[0]);
  if (numbers.size() > 1) parameters.emplace_back("beta", numbers[1]);
  return Activated(call, y, std::move(parameters));
}

Outputs FusedGemm(Call& call) {
  Attributes parameters;
  for (const auto& [key, value] : call.node().attributes) {
    std::string_view name = key;
    if (absl::ConsumePrefix(&name, "activation_"))
      parameters.emplace_back(name, value);
  }
  const auto multiply = [](const Expr& a, const Expr& b) {
    return MatMul(Widen(a), Widen(b));
  };
  return Activated(call, GeneralProduct(call, multiply), std::move(parameters));
}

Outputs FusedMatMul(Call& call) {
  const auto operand = [&](int input, std::string_view side) {
    Expr x = call[input];
    const bool turns = call.Flag(absl::StrCat("trans", side)) && x.rank() > 1;
    if (x.rank() == 2) return turns ? Widen(call.Transposed(input)) : x;
    // The rows then come before the batch.
    if (call.Flag(absl::StrCat("transBatch", side))) x = MoveAxis(x, 0, -2);
    return turns ? MatrixTranspose(x) : x;
  };
  const Expr y = MatMul(operand(0, "A"), operand(1, "B"));
  const double alpha = call.Float("alpha", 1);
  return alpha == 1 ? y : y * alpha;
}

constexpr Operator kOperators[] = {
    {"BiasGelu", 1, 2, 2, "",
     RoundedOnce<BiasedGelu<GeluApproximation::kNone>>},
    {"FastGelu", 1, 1, 2, "",
     RoundedOnce<BiasedGelu<GeluApproximation::kTanh>>},
    {"FusedConv", 1, 2, 4,
     "activation activation_params auto_pad dilations group kernel_shape pads "
     "strides",
     RoundedOnce<FusedConv>, kIsProduct},
    {"FusedGemm", 1, 2, 3,
     "activation activation_alpha activation_beta activation_gamma alpha beta "
     "transA transB",
     RoundedOnce<FusedGemm>, kMultipliesBy<1>},
    {"FusedMatMul", 1, 2, 2, "alpha transA transB transBatchA transBatchB",
     RoundedOnce<FusedMatMul>, kMultipliesBy<1>},
    {"Gelu", 1, 1, 1, "", RoundedOnce<BiasedGelu<GeluApproximation::kNone>>},
    {"QuickGelu", 1, 1, 1, "alpha", RoundedOnce<QuickGelu>},
};

}  // namespace

Family MicrosoftFusedOperators() { return kOperators; }

}  // namespace strida::onnx::internal
