// Normalizations.

#include <cstdint>

#include "strida/onnx/runtime/call.h"
#include "strida/onnx/runtime/operators/common.h"
#include "strida/onnx/runtime/operators/table.h"
#include "strida/tensor/ops.h"

namespace strida::onnx::internal {
namespace {

double Epsilon(Call& call) { return call.Float("epsilon", 1e-5); }

// `y`, [N, C, ...], times input 1 and plus input 2, both [C].
Expr ScaleChannels(Call& call, const Expr& y) {
  return AsType(
      y * AlongAxis(call[1], 1, y.rank()) + AlongAxis(call[2], 1, y.rank()),
      call[0].dtype());
}

Outputs NormalizeBatch(Call& call) {
  const Expr x = Widen(call[0]);
  // Opset 7 allows statistics for each position too, as [C, ...]. A vector is
  // one channel.
  const Expr channels = call[1].rank() > 1 || x.rank() == 1 ? Flatten(x, 1) : x;
  const auto normalize = [&](const Expr& mean, const Expr& variance) {
    const Expr y =
        BatchNorm(channels, Reshape(mean, -1), Reshape(variance, -1),
                  Reshape(call[1], -1), Reshape(call[2], -1), {Epsilon(call)});
    return AsType(Reshape(y, x.shape()), call[0].dtype());
  };
  if (!call.Flag("training_mode", call.opset() < 14 && call.Wants(1))) {
    return normalize(call[3], call[4]);
  }
  Ints axes = AxesFrom(2, x.rank());
  axes.push_back(0);
  const Expr mean = Mean(x, axes);
  const Expr variance = Var(x, axes);
  const double momentum = call.Float("momentum", 0.9);
  const auto blend = [&](const Expr& old, const Expr& now) {
    return AsType(Widen(old) * momentum + now * (1 - momentum), old.dtype());
  };
  return {normalize(mean, variance), blend(call[3], mean),
          blend(call[4], variance), AsType(mean, call[0].dtype()),
          AsType(variance, call[0].dtype())};
}

Outputs NormalizeInstances(Call& call) {
  return ScaleChannels(call,
                       LayerNorm(Widen(call[0]), {}, {}, {2, Epsilon(call)}));
}

Outputs NormalizeGroups(Call& call) {
  const Expr x = Widen(call[0]);
  const int64_t count = call.Int("num_groups");
  if (count < 1 || call.Dim(x, 1) % count != 0) {
    return Invalid(count, " groups do not divide ", call.Dim(x, 1),
                   " channels");
  }
  const Expr groups =
      Reshape(x, {call.Dim(x, 0), count, CountFrom(x, 1) / count});
  const Expr y = LayerNorm(groups, {}, {}, {2, Epsilon(call)});
  // Until opset 21 there was one scale for each group.
  if (call.opset() < 21) return Reshape(ScaleChannels(call, y), x.shape());
  return ScaleChannels(call, Reshape(y, x.shape()));
}

Outputs NormalizeLayer(Call& call) {
  const Expr x = call[0];
  const int axis = call.Axis(call.Int("axis", -1), x.rank());
  const Expr y = LayerNorm(x, call[1], call.Optional(2), {axis, Epsilon(call)});
  if (!call.Wants(1) && !call.Wants(2)) return y;
  const Ints axes = AxesFrom(axis, x.rank());
  const DType stashed = call.Type("stash_type", DType::kF32);
  const Expr wide = Widen(x);
  return {y, AsType(Mean(wide, axes, true), stashed),
          AsType(1 / Sqrt(Var(wide, axes, true) + Epsilon(call)), stashed)};
}

Outputs NormalizeRms(Call& call) {
  const Expr x = call[0];
  const int axis = call.Axis(call.Int("axis", -1), x.rank());
  const Expr y =
      AsType(RmsNorm(x, call[1], {axis, Epsilon(call)}), call[1].dtype());
  if (!call.Wants(1)) return y;
  const Expr mean = Mean(Square(Widen(x)), AxesFrom(axis, x.rank()), true);
  return {y, AsType(1 / Sqrt(mean + Epsilon(call)),
                    call.Type("stash_type", DType::kF32))};
}

Outputs NormalizeLength(Call& call) {
  const Expr x = Widen(call[0]);
  const int64_t axis = call.Int("axis", -1);
  const int64_t p = call.Int("p", 2);
  if (p != 1 && p != 2) return Invalid("attribute 'p' is ", p, ", not 1 or 2");
  const Expr length =
      p == 1 ? Sum(Abs(x), axis, true) : Sqrt(Sum(x * x, axis, true));
  return AsType(Where(length == 0, 0, x / length), call[0].dtype());
}

Outputs Standardize(Call& call) {
  const Expr x = Widen(call[0]);
  const Ints* given = call.node().Find<Ints>("axes");
  const Ints axes = call.opset() >= 29 && given != nullptr && given->empty()
                        ? AxesFrom(0, x.rank())
                        : call.Get("axes", Ints{0, 2, 3});
  return AsType((x - Mean(x, axes, true)) /
                    (Std(x, axes, true) + call.Float("epsilon", 1e-9)),
                call[0].dtype());
}

// The mean square over neighbouring channels is a pooling along them.
Outputs NormalizeLocally(Call& call) {
  const Expr x = Widen(call[0]);
  const int64_t size = call.Int("size");
  if (size < 1) return Invalid("attribute 'size' is ", size);
  const Expr squares =
      Reshape(x * x, {call.Dim(x, 0), 1, call.Dim(x, 1), CountFrom(x, 2)});
  const Expr mean = AvgPool(squares, {size, 1},
                            {.stride = 1,
                             .padding = {(size - 1) / 2, 0},
                             .padding_after = {size / 2, 0}});
  const Expr base = call.Float("bias", 1) +
                    call.Float("alpha", 1e-4) * Reshape(mean, x.shape());
  return AsType(x / Pow(base, call.Float("beta", 0.75)), call[0].dtype());
}

constexpr Operator kOperators[] = {
    {"BatchNormalization", 7, 5, 5, "epsilon momentum spatial training_mode",
     NormalizeBatch},
    {"GroupNormalization", 18, 3, 3, "epsilon num_groups! stash_type",
     NormalizeGroups},
    {"InstanceNormalization", 6, 3, 3, "epsilon", NormalizeInstances},
    {"LRN", 1, 1, 1, "alpha beta bias size!", NormalizeLocally},
    // onnxruntime has it from the first opset, and the simplified form.
    {"LayerNormalization", 1, 2, 3, "axis epsilon stash_type", NormalizeLayer},
    {"LpNormalization", 1, 1, 1, "axis p", NormalizeLength},
    {"MeanVarianceNormalization", 9, 1, 1, "axes epsilon", Standardize},
    {"RMSNormalization", 23, 2, 2, "axis epsilon stash_type", NormalizeRms},
    {"SimplifiedLayerNormalization", 1, 2, 2, "axis epsilon stash_type",
     NormalizeRms},
};

}  // namespace

Family NormalizationOperators() { return kOperators; }

}  // namespace strida::onnx::internal
