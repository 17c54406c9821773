// Normalizations of a sum.

#include "strida/onnx/runtime/call.h"
#include "strida/onnx/runtime/microsoft/table.h"
#include "strida/onnx/runtime/operators/common.h"
#include "strida/onnx/runtime/operators/table.h"
#include "strida/tensor/ops.h"

namespace strida::onnx::internal {
namespace {

NormOptions OptionsOf(Call& call) {
  return {.epsilon = call.Float("epsilon", 1e-12)};
}

// The simplified form has no shift, so its bias comes one input sooner.
template <bool kIsSimplified>
Outputs NormalizeSum(Call& call) {
  constexpr int kBias = kIsSimplified ? 3 : 4;
  Expr sum = call[0] + BroadcastTo(call[1], call[0].shape());
  if (call.Has(kBias)) sum = sum + call[kBias];
  const NormOptions options = OptionsOf(call);
  const Expr mean = Mean(sum, -1, /*keepdims=*/true);
  const Expr square = Mean(Square(kIsSimplified ? sum : sum - mean), -1, true);
  return {kIsSimplified ? RmsNorm(sum, call[2], options)
                        : LayerNorm(sum, call[2], call.Optional(3), options),
          kIsSimplified ? ZerosLike(mean) : mean,
          1 / Sqrt(square + options.epsilon), sum};
}

// The quantized form has a scale and a zero point for each of inputs 2 to 6.
template <bool kIsQuantized>
Outputs Embed(Call& call) {
  const Expr ids = call[0];
  const auto values = [&](int input, const Expr& stored) {
    if (!kIsQuantized) return Widen(stored);
    return (AsType(stored, DType::kF32) -
            AsType(call[input + 11], DType::kF32)) *
           call[input + 6];
  };
  const auto rows = [&](int table, const Expr& indices) {
    return values(table, call.Taken(table, indices, 0));
  };
  Expr sum =
      rows(2, FromStart(ids)) +
      rows(3, !kIsQuantized && call.Has(8)
                  ? FromStart(call[8])
                  : Arange(call.Dim(ids, 1), DType::kI32, call.device()));
  if (call.Has(1)) sum = sum + rows(4, FromStart(call[1]));
  const DType dtype = call[kIsQuantized ? 8 : 2].dtype();
  const Expr y =
      LayerNorm(sum, values(5, call[5]), values(6, call[6]), OptionsOf(call));
  const Expr lengths =
      call.Has(7) ? Sum(call[7] == 1, 1, /*keepdims=*/false, DType::kI32)
                  : Zeros(call.Dim(ids, 0), DType::kI32, call.device());
  return {AsType(y, dtype), lengths, AsType(sum, dtype)};
}

constexpr Operator kOperators[] = {
    {"EmbedLayerNormalization", 1, 7, 9, "epsilon mask_index_type",
     Embed<false>},
    {"QEmbedLayerNormalization", 1, 18, 18, "epsilon", Embed<true>},
    {"SkipLayerNormalization", 1, 3, 5, "epsilon",
     RoundedOnce<NormalizeSum<false>>},
    {"SkipSimplifiedLayerNormalization", 1, 3, 4, "epsilon",
     RoundedOnce<NormalizeSum<true>>},
};

}  // namespace

Family MicrosoftNormalizationOperators() { return kOperators; }

}  // namespace strida::onnx::internal
