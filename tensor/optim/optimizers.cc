#include "strida/tensor/optim/optimizers.h"

#include <cmath>
#include <cstddef>
#include <iterator>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "strida/tensor/autograd/grad.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/eval.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/primitives.h"
#include "strida/tensor/ops/arithmetic.h"
#include "strida/tensor/ops/creation.h"
#include "strida/tensor/ops/dtypes.h"
#include "strida/tensor/ops/internal/operands.h"
#include "strida/tensor/ops/internal/promotion.h"
#include "strida/tensor/ops/manipulation.h"
#include "strida/tensor/ops/reduction.h"
#include "strida/tensor/ops/transcendental.h"
#include "strida/tensor/optim/parameters.h"
#include "strida/tensor/tensor.h"

namespace strida::optim {
namespace {

using internal::Describe;
using internal::Invalid;
using internal::Widen;
using Updates = std::vector<Assignment>;

absl::Status About(std::string_view name, const absl::Status& status) {
  return internal::Annotate(
      absl::StrCat("'", absl::Utf8SafeCHexEscape(name), "'"), status);
}

// The state of that name, which starts as `initial`.
absl::StatusOr<TensorMut<>> State(Parameters& parameters, std::string_view name,
                                  const Expr& initial) {
  const std::string key = absl::StrCat(Parameters::kStatePrefix, name);
  if (!parameters.entries().contains(key)) {
    STRIDA_RETURN_IF_ERROR(
        parameters.Add(key, initial, /*requires_grad=*/false));
  }
  STRIDA_ASSIGN_OR_RETURN(TensorMut<> state, parameters.Mut(key));
  if (state.shape() != initial.shape() || state.dtype() != initial.dtype()) {
    return About(
        key, Invalid("it is ", Describe(state), ", not ", Describe(initial)));
  }
  return state;
}

// Counts have an axis, since some formats have no tensors of rank 0.
absl::StatusOr<TensorMut<>> Steps(Parameters& parameters) {
  if (parameters.entries().empty()) return Invalid("there are no parameters");
  const Device& device = parameters.entries().begin()->second.value.device();
  return State(parameters, "step", Zeros(1, DType::kI64, device));
}

// One parameter's part of a step. The numbers are f32 or f64.
struct Update {
  // Gives the state `kind` the value that `next` makes of it, and returns that.
  Expr Advance(std::string_view kind, const Shape& shape,
               absl::FunctionRef<Expr(const Expr&)> next) const {
    STRIDA_ASSIGN_OR_RETURN(const TensorMut<> state,
                            State(parameters, absl::StrCat(kind, ".", name),
                                  Zeros(shape, value.dtype(), value.device())));
    return updates.emplace_back(Assignment{state, next(state)}).value;
  }

  Parameters& parameters;
  Updates& updates;
  std::string_view name;
  Expr value, gradient, rate;
};

// `rule` gives a parameter's next value.
absl::StatusOr<Updates> Step(Parameters& parameters, const Gradients& gradients,
                             const Expr& rate,
                             absl::FunctionRef<Expr(const Update&)> rule) {
  if (gradients.empty()) {
    return Invalid("no parameter requires a gradient: see SetRequiresGrad");
  }
  STRIDA_RETURN_IF_ERROR(rate.status());
  const std::optional<Scalar> number = graph::AsScalar(rate);
  if (rate.shape().num_elements() != 1 || IsComplex(rate.dtype()) ||
      (number && !(number->real() >= 0))) {
    return Invalid("the learning rate ", Describe(rate),
                   " is not one number of 0 or more");
  }
  Updates updates;
  for (const auto& [name, gradient] : gradients) {
    STRIDA_RETURN_IF_ERROR(gradient.status());
    STRIDA_ASSIGN_OR_RETURN(const TensorMut<> parameter, parameters.Mut(name));
    const Expr value = Widen(parameter);
    if (gradient.shape() != value.shape() || !IsFloat(value.dtype()) ||
        !IsFloat(gradient.dtype())) {
      return About(name, Invalid(Describe(gradient), " is no gradient of ",
                                 Describe(parameter)));
    }
    const Expr next =
        rule({parameters, updates, name, value, AsType(gradient, value.dtype()),
              Reshape(AsType(rate, value.dtype()), {})});
    STRIDA_RETURN_IF_ERROR(About(name, next.status()));
    updates.push_back({parameter, next});
  }
  STRIDA_ASSIGN_OR_RETURN(const TensorMut<> steps, Steps(parameters));
  updates.push_back({steps, steps + 1});
  return updates;
}

// `value` is from 0 up to, but not including, `limit`.
struct Bounded {
  std::string_view name;
  double value;
  double limit = INFINITY;
};

absl::StatusOr<Updates> Checked(
    std::string_view name, absl::Span<const Bounded> options,
    absl::FunctionRef<absl::StatusOr<Updates>()> build) {
  return internal::Operation(name, {}, [&]() -> absl::StatusOr<Updates> {
    for (const auto& [option, value, limit] : options) {
      if (value >= 0 && value < limit) continue;
      return Invalid(option, " is ", value, ", not in [0, ", limit, ")");
    }
    return build();
  });
}

}  // namespace

Gradients GradientsOf(const Expr& loss, const Parameters& parameters) {
  Gradients gradients;
  std::vector<Expr> inputs;
  for (const auto& [name, entry] : parameters.entries()) {
    if (entry.requires_grad) gradients[name] = inputs.emplace_back(entry.value);
  }
  std::vector<Expr> found = Grad(loss, inputs);
  // If only some parameter's not being used is at fault, say which.
  if (!found.empty() && !found[0].ok() &&
      Grad(loss, inputs, {.allow_unused = true})[0].ok()) {
    const auto is_used = [&](const Expr& last) {
      return Grad(loss, {inputs.data(),
                         static_cast<size_t>(&last + 1 - inputs.data())})[0]
          .ok();
    };
    const auto unused = absl::c_partition_point(inputs, is_used);
    const absl::Status status = Grad(loss, {*unused})[0].status();
    absl::c_fill(
        found,
        About(std::next(gradients.begin(), unused - inputs.begin())->first,
              Invalid(status.message(),
                      "; to leave it as it is, call SetRequiresGrad")));
  }
  auto next = found.begin();
  for (auto& [name, gradient] : gradients) gradient = *next++;
  return gradients;
}

Expr GlobalNorm(const Gradients& gradients) {
  std::vector<Expr> sums;
  sums.reserve(gradients.size());
  for (const auto& [name, gradient] : gradients) {
    sums.push_back(Sum(Square(Widen(gradient))));
  }
  return sums.empty() ? Expr(0.0) : Sqrt(Sum(Stack(sums)));
}

Gradients ClipByNorm(Gradients gradients, double max_norm) {
  const Expr factor =
      max_norm > 0 ? Minimum(max_norm / (GlobalNorm(gradients) + 1e-6), 1)
                   : Expr(Invalid("ClipByNorm: max_norm is ", max_norm,
                                  ", not above 0"));
  for (auto& [name, gradient] : gradients) {
    const Expr wide = Widen(gradient);
    gradient = wide * AsType(factor, wide.dtype());
  }
  return gradients;
}

absl::StatusOr<StoredGradients> Store(const Gradients& gradients) {
  StoredGradients stored;
  for (const auto& [name, gradient] : gradients) {
    STRIDA_RETURN_IF_ERROR(gradient.status());
    STRIDA_ASSIGN_OR_RETURN(Tensor<> tensor, Eval(ZerosLike(gradient)));
    stored.tensors.push_back(tensor.Mut());
    stored.updates.push_back({tensor.Mut(), gradient});
    stored.gradients[name] = tensor;
  }
  return stored;
}

Expr StepCount(Parameters& parameters) {
  return Reshape(Steps(parameters), {});
}

absl::StatusOr<Updates> Sgd(Parameters& parameters, const Gradients& gradients,
                            const SgdOptions& options) {
  const auto rule = [&](const Update& update) {
    Expr g = update.gradient;
    if (options.weight_decay > 0) g = g + options.weight_decay * update.value;
    if (options.momentum > 0) {
      const Expr velocity = update.Advance(
          "momentum_buffer", g.shape(),
          [&](const Expr& old) { return options.momentum * old + g; });
      g = options.nesterov ? g + options.momentum * velocity : velocity;
    }
    return update.value - update.rate * g;
  };
  return Checked(
      "Sgd",
      {{"momentum", options.momentum}, {"weight_decay", options.weight_decay}},
      [&] { return Step(parameters, gradients, options.learning_rate, rule); });
}

absl::StatusOr<Updates> AdamW(Parameters& parameters,
                              const Gradients& gradients,
                              const AdamWOptions& options) {
  const auto rule = [&](const Update& update) {
    const Expr& g = update.gradient;
    // Its own count, since a parameter may join the training late.
    const Expr count = Reshape(
        update.Advance("steps", 1, [](const Expr& old) { return old + 1; }),
        {});
    const auto bias = [&](double beta) {
      return -Expm1(count * std::log(beta));
    };
    const Expr mean = update.Advance(
        "exp_avg", g.shape(),
        [&](const Expr& old) { return old + (g - old) * (1 - options.beta1); });
    const Expr square =
        update.Advance("exp_avg_sq", g.shape(), [&](const Expr& old) {
          return old * options.beta2 + g * g * (1 - options.beta2);
        });
    return update.value * (1 - update.rate * options.weight_decay) -
           update.rate / bias(options.beta1) * mean /
               (Sqrt(square) * (1 / Sqrt(bias(options.beta2))) +
                options.epsilon);
  };
  return Checked(
      "AdamW",
      {{"beta1", options.beta1, 1},
       {"beta2", options.beta2, 1},
       {"epsilon", options.epsilon},
       {"weight_decay", options.weight_decay}},
      [&] { return Step(parameters, gradients, options.learning_rate, rule); });
}

}  // namespace strida::optim
