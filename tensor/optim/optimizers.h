#ifndef STRIDA_TENSOR_OPTIM_OPTIMIZERS_H_
#define STRIDA_TENSOR_OPTIM_OPTIMIZERS_H_

// An optimizer is a function from gradients to assignments. Its state is among
// the parameters, so a run goes on from a checkpoint with the code that began
// it.
//
//   const Gradients gradients = GradientsOf(loss, model);
//   STRIDA_ASSIGN_OR_RETURN(auto updates, AdamW(model, gradients));
//   STRIDA_ASSIGN_OR_RETURN(Plan step,
//                           Compile({x, y}, {loss}, {.updates = updates}));

#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "strida/tensor/eval.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/optim/parameters.h"
#include "strida/tensor/tensor.h"

namespace strida::optim {

// By the names of their parameters. They carry errors, as any Exprs do.
using Gradients = std::map<std::string, Expr>;

// For each parameter that requires one. One that `loss` does not use is an
// error.
Gradients GradientsOf(const Expr& loss, const Parameters& parameters);

// The Euclidean length of them all together.
Expr GlobalNorm(const Gradients& gradients);
// Scales them down together, if that is above `max_norm`.
Gradients ClipByNorm(Gradients gradients, double max_norm);

// Gradients in tensors, for work between a backward pass and its update:
// averaging them over processes, or adding up small batches.
struct StoredGradients {
  // Zeros at first, in the order of the names.
  std::vector<TensorMut<>> tensors;
  std::vector<Assignment> updates;  // Compute the gradients into those.
  Gradients gradients;              // Read them.
};
absl::StatusOr<StoredGradients> Store(const Gradients& gradients);

// How many steps have been taken, as an i64 of rank 0: for a schedule of the
// learning rate, and for seeds.
Expr StepCount(Parameters& parameters);

// The options and their defaults are PyTorch's. A learning rate is one number.
// As a placeholder, or a function of StepCount, it varies with no new plan.
struct SgdOptions {
  Expr learning_rate = 1e-3;
  double momentum = 0;
  double weight_decay = 0;
  bool nesterov = false;
};
struct AdamWOptions {
  Expr learning_rate = 1e-3;
  double beta1 = 0.9, beta2 = 0.999;
  double epsilon = 1e-8;
  double weight_decay = 0.01;
};

// One step for the parameters that `gradients` names, for Assign or for a
// plan's updates. Missing state is added, as zeros in f32 or f64. For groups
// with their own options, join the results of several calls.
absl::StatusOr<std::vector<Assignment>> Sgd(Parameters& parameters,
                                            const Gradients& gradients,
                                            const SgdOptions& options = {});
absl::StatusOr<std::vector<Assignment>> AdamW(Parameters& parameters,
                                              const Gradients& gradients,
                                              const AdamWOptions& options = {});

}  // namespace strida::optim

#endif  // STRIDA_TENSOR_OPTIM_OPTIMIZERS_H_
