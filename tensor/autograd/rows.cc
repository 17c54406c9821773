// The gradients of softmax and of normalization, in closed form.

#include "strida/tensor/autograd/rules.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/attributes.h"
#include "strida/tensor/graph/backward.h"
#include "strida/tensor/graph/node.h"
#include "strida/tensor/ops/arithmetic.h"
#include "strida/tensor/ops/internal/promotion.h"
#include "strida/tensor/ops/reduction.h"
#include "strida/tensor/ops/transcendental.h"

namespace strida::autograd {

using internal::Widen;

Cotangents OfSoftmax(const Backward& backward) {
  const auto [axis, logarithm] =
      backward.node().Get<graph::SoftmaxAttributes>();
  const Expr y = Widen(backward.value);
  const Expr g = Widen(backward.cotangent());
  if (logarithm) return {g - Exp(y) * Sum(g, axis, /*keepdims=*/true)};
  return {y * (g - Sum(g * y, axis, /*keepdims=*/true))};
}

// It keeps only x, and finds the statistics again.
Cotangents OfNormalization(const Backward& backward) {
  const auto norm = backward.node().Get<graph::NormalizeAttributes>();
  const auto mean = [](const Expr& y) {
    return Mean(y, -1, /*keepdims=*/true);
  };
  const Expr g = Widen(backward.cotangent());
  Expr x = Widen(backward.input(0));
  if (norm.centered) x = x - mean(x);
  const Expr gain = 1 / Sqrt(mean(x * x) + norm.epsilon);
  const Expr unit = x * gain;
  const Expr h = norm.has_scale ? g * Widen(backward.input(1)) : g;
  const Expr across = h - unit * mean(h * unit);
  Cotangents cotangents = {(norm.centered ? across - mean(h) : across) * gain};
  if (norm.has_scale) cotangents.emplace_back(g * unit);
  if (norm.has_bias) cotangents.emplace_back(g);
  return cotangents;
}

}  // namespace strida::autograd
