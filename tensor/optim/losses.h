#ifndef STRIDA_TENSOR_OPTIM_LOSSES_H_
#define STRIDA_TENSOR_OPTIM_LOSSES_H_

// Losses as PyTorch defines them, in forms that neither overflow nor cancel.
// They take real floats, and give f32 for f16 and bf16. Targets must have their
// shape exactly, since one that broadcasts is most often a mistake.

#include <cstdint>
#include <optional>

#include "strida/tensor/expr.h"

namespace strida::optim {

// What becomes of the losses of the examples.
enum class Reduction : uint8_t { kMean, kSum, kNone };

struct CrossEntropyOptions {
  Reduction reduction = Reduction::kMean;
  // The share of each target that is spread evenly over the classes.
  double label_smoothing = 0;
  // Examples with this label count for nothing.
  std::optional<int64_t> ignore_index = {};
  // [classes]. A mean over labels divides by the sum of their weights.
  std::optional<Expr> weights = {};
};
// `logits` is [..., classes]. `targets` is [...] of integer labels, or
// probabilities like the logits. Any other label that is negative or too large
// is an OutOfRange error of the evaluation.
Expr CrossEntropy(const Expr& logits, const Expr& targets,
                  const CrossEntropyOptions& options = {});

// Of Sigmoid(logits), against targets from 0 to 1.
Expr BinaryCrossEntropy(const Expr& logits, const Expr& targets,
                        Reduction reduction = Reduction::kMean);
// Sum(targets * (Log(targets) - LogSoftmax(logits))) over the last axis.
Expr KlDivergence(const Expr& logits, const Expr& targets,
                  Reduction reduction = Reduction::kMean);

Expr SquaredError(const Expr& x, const Expr& targets,
                  Reduction reduction = Reduction::kMean);
Expr AbsoluteError(const Expr& x, const Expr& targets,
                   Reduction reduction = Reduction::kMean);
// Half the squared error up to `delta`, and linear from there.
Expr HuberLoss(const Expr& x, const Expr& targets, double delta = 1,
               Reduction reduction = Reduction::kMean);

}  // namespace strida::optim

#endif  // STRIDA_TENSOR_OPTIM_LOSSES_H_
