#ifndef STRIDA_TENSOR_OPS_NN_H_
#define STRIDA_TENSOR_OPS_NN_H_

// Activations, normalization and attention, as PyTorch defines them. They take
// real numbers; f16 and bf16 compute in f32 and round once.

#include <cstdint>
#include <optional>

#include "strida/tensor/expr.h"

namespace strida {

// Maximum(x, 0).
Expr Relu(const Expr& x);
// 1 / (1 + Exp(-x)).
Expr Sigmoid(const Expr& x);
// x * Sigmoid(x).
Expr Silu(const Expr& x);
// x / (1 + Abs(x)).
Expr Softsign(const Expr& x);
enum class GeluApproximation : uint8_t { kNone, kTanh };
// x times the standard normal distribution function of x.
Expr Gelu(const Expr& x,
          GeluApproximation approximation = GeluApproximation::kNone);

// Exp(x) over its sum along `axis`, with no needless overflow.
Expr Softmax(const Expr& x, int64_t axis = -1);
// The logarithm of Softmax, with no needless underflow. It is accurate near 0.
Expr LogSoftmax(const Expr& x, int64_t axis = -1);

struct NormOptions {
  int64_t axis = -1;  // The first of the axes to normalize over.
  double epsilon = 1e-5;
};
// (x - mean) / Sqrt(variance + epsilon) * scale + bias over the last axes.
// `scale` and `bias` broadcast to x's shape.
Expr LayerNorm(const Expr& x, const std::optional<Expr>& scale = {},
               const std::optional<Expr>& bias = {},
               const NormOptions& options = {});
// x / Sqrt(Mean(x * x) + epsilon) * scale, in the same way.
Expr RmsNorm(const Expr& x, const std::optional<Expr>& scale = {},
             const NormOptions& options = {});

struct BatchNormOptions {
  double epsilon = 1e-5;
  double momentum = 0.1;  // In training, the batch's share of the statistics.
};
// Inference: LayerNorm's formula with the given statistics. `x` is [batch,
// channels, ...] and the rest are [channels].
Expr BatchNorm(const Expr& x, const Expr& mean, const Expr& variance,
               const std::optional<Expr>& scale = {},
               const std::optional<Expr>& bias = {},
               const BatchNormOptions& options = {});

struct BatchNormResult {
  Expr output;
  Expr mean, variance;  // The running statistics' next values.
};
// Training: the same with the batch's own statistics, of at least two values
// for each channel. The running `variance` moves to their unbiased one.
BatchNormResult TrainingBatchNorm(const Expr& x, const Expr& mean,
                                  const Expr& variance,
                                  const std::optional<Expr>& scale = {},
                                  const std::optional<Expr>& bias = {},
                                  const BatchNormOptions& options = {});

struct AttentionOptions {
  // Broadcasts to [..., queries, keys]. A bool keeps the keys where it is true,
  // and a float is added to the scores.
  std::optional<Expr> mask = {};
  std::optional<double> scale = {};  // By default 1 / sqrt(features).
  bool causal = false;  // Query i sees keys 0 to i + causal_offset.
  // These two are integers that broadcast to the leading axes. As tensors or
  // placeholders they change from run to run with no new plan.
  //
  // Only the first so many keys and values count, and no others are read.
  std::optional<Expr> key_length = {};
  // By default key_length - queries, so that the last query sees the last key
  // that counts; with no key_length, 0.
  std::optional<Expr> causal_offset = {};
};
// Softmax(scale * query @ key^T + mask) @ value, of [..., queries, features],
// [..., keys, features] and [..., keys, size]. Leading axes broadcast, and
// consecutive query heads (axis -3) may share a key head. A query that sees no
// key gives zeros.
Expr ScaledDotProductAttention(const Expr& query, const Expr& key,
                               const Expr& value,
                               const AttentionOptions& options = {});

struct RotaryOptions {
  // Whether features 2i and 2i + 1 are a pair, and not i and i + pairs.
  bool interleaved = false;
};
// Rotates the first pairs of the features of `x`, its last axis, by angles
// whose `cos` and `sin` are [..., pairs] and broadcast to it. The rest stay.
Expr RotaryEmbedding(const Expr& x, const Expr& cos, const Expr& sin,
                     const RotaryOptions& options = {});

}  // namespace strida

#endif  // STRIDA_TENSOR_OPS_NN_H_
