#include "strida/tensor/autograd/grad.h"

#include <cstddef>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/tensor/autograd/marks.h"
#include "strida/tensor/autograd/sweep.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/build.h"
#include "strida/tensor/graph/primitives.h"
#include "strida/tensor/ops/creation.h"
#include "strida/tensor/ops/internal/operands.h"
#include "strida/tensor/ops/internal/promotion.h"

namespace strida {
namespace {

using autograd::IsDifferentiable;
using autograd::Marked;
using graph::IsPair;
using internal::Cast;
using internal::Describe;
using internal::Invalid;

absl::Status CheckInexact(std::string_view role, size_t index, const Expr& x) {
  if (IsDifferentiable(graph::PartDType(x.dtype())) &&
      x.dtype() != DType::kC32) {
    return absl::OkStatus();
  }
  return Invalid(role, " ", index, " is ", Describe(x),
                 ", which has no gradient");
}

absl::StatusOr<std::vector<Expr>> Differentiate(
    absl::Span<const Expr> outputs, absl::Span<const Expr> cotangents,
    absl::Span<const Expr> inputs, const GradOptions& options) {
  if (outputs.size() != cotangents.size()) {
    return Invalid(outputs.size(), " outputs have ", cotangents.size(),
                   " cotangents");
  }
  std::vector<autograd::Seed> seeds;
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Expr& y = outputs[i];
    STRIDA_RETURN_IF_ERROR(CheckInexact("output", i, y));
    STRIDA_RETURN_IF_ERROR(
        internal::CheckBroadcasts("the cotangent", cotangents[i], y.shape()));
    STRIDA_RETURN_IF_ERROR(internal::CheckKindFits(cotangents[i], y));
    const Expr g =
        graph::Fill(Cast(cotangents[i], y.dtype()), y.shape(), y.device());
    if (IsPair(y.dtype())) {
      seeds.push_back({graph::RealPart(y), graph::RealPart(g)});
      seeds.push_back({graph::ImagPart(y), graph::ImagPart(g)});
    } else {
      seeds.push_back({y, g});
    }
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    STRIDA_RETURN_IF_ERROR(CheckInexact("input", i, inputs[i]));
  }
  STRIDA_ASSIGN_OR_RETURN(const std::vector<std::optional<Expr>> found,
                          autograd::Sweep(seeds, inputs));
  std::vector<Expr> gradients;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!found[i] && !options.allow_unused) {
      if (const auto why = autograd::WhyUnreached(seeds, inputs[i])) {
        return Invalid("input ", i, ", ", Describe(inputs[i]), ", ", *why);
      }
    }
    gradients.push_back(found[i].value_or(ZerosLike(inputs[i])));
    STRIDA_RETURN_IF_ERROR(gradients.back().status());
  }
  return gradients;
}

// The results of `build`, or else its error as often as there are `inputs`.
std::vector<Expr> Checked(
    std::string_view name, absl::Span<const Expr> outputs,
    absl::Span<const Expr> cotangents, absl::Span<const Expr> inputs,
    absl::FunctionRef<absl::StatusOr<std::vector<Expr>>()> build) {
  std::vector<Expr> all(outputs.begin(), outputs.end());
  all.insert(all.end(), cotangents.begin(), cotangents.end());
  all.insert(all.end(), inputs.begin(), inputs.end());
  const absl::StatusOr<std::vector<Expr>> gradients =
      internal::Operation(name, absl::MakeConstSpan(all), build);
  return gradients.ok() ? *gradients
                        : std::vector<Expr>(inputs.size(), gradients.status());
}

absl::Status CheckRealFloat(std::string_view role, const Expr& x) {
  if (IsDifferentiable(x.dtype())) return absl::OkStatus();
  return Invalid(role, " ", Describe(x), " is not of real floats");
}

}  // namespace

std::vector<Expr> Grad(const Expr& loss, absl::Span<const Expr> inputs,
                       const GradOptions& options) {
  return Checked(
      "Grad", {loss}, {}, inputs, [&]() -> absl::StatusOr<std::vector<Expr>> {
        if (!IsDifferentiable(loss.dtype()) ||
            loss.shape().num_elements() != 1) {
          return Invalid("the loss is ", Describe(loss),
                         ", not one real float");
        }
        return Differentiate({loss}, {graph::Literal(1, loss.dtype())}, inputs,
                             options);
      });
}

std::vector<Expr> Vjp(absl::Span<const Expr> outputs,
                      absl::Span<const Expr> cotangents,
                      absl::Span<const Expr> inputs,
                      const GradOptions& options) {
  return Checked("Vjp", outputs, cotangents, inputs, [&] {
    return Differentiate(outputs, cotangents, inputs, options);
  });
}

Expr StopGradient(const Expr& x) {
  if (!x.ok() || graph::AsScalar(x)) return x;
  if (!IsPair(x.dtype())) return Marked(autograd::kStopGradient, {x});
  return graph::MakeComplex(StopGradient(graph::RealPart(x)),
                            StopGradient(graph::ImagPart(x)));
}

Expr CustomGradient(
    const Expr& value, absl::Span<const Expr> inputs,
    absl::FunctionRef<std::vector<Expr>(const Expr& cotangent)> backward) {
  return internal::Operation(
      "CustomGradient", {inputs, {value}}, [&]() -> Expr {
        STRIDA_RETURN_IF_ERROR(CheckRealFloat("the value", value));
        const Expr result = Cast(value, value.dtype());
        const Expr cotangent = Marked(autograd::kArgument, {result});
        const std::vector<Expr> gradients = backward(cotangent);
        if (gradients.size() != inputs.size()) {
          return Invalid(gradients.size(), " gradients do not suit ",
                         inputs.size(), " inputs");
        }
        graph::Operands operands = {cotangent};
        for (size_t i = 0; i < inputs.size(); ++i) {
          STRIDA_RETURN_IF_ERROR(CheckRealFloat("the input", inputs[i]));
          STRIDA_RETURN_IF_ERROR(gradients[i].status());
          if (gradients[i].shape() != inputs[i].shape()) {
            return Invalid("gradient ", i, " is ", Describe(gradients[i]),
                           ", and its input ", Describe(inputs[i]));
          }
          const DType dtype = inputs[i].dtype();
          operands.insert(operands.end(),
                          {Cast(inputs[i], dtype), Cast(gradients[i], dtype)});
        }
        return Marked(autograd::kCustomGradient, std::move(operands));
      });
}

Expr Recompute(absl::FunctionRef<Expr(const Expr& x)> block, const Expr& x) {
  if (!x.ok()) return x;
  const auto refuse = [](const Expr& z) {
    return Invalid("Recompute: ", Describe(z), " is not real");
  };
  if (IsComplex(x.dtype())) return refuse(x);
  const Expr argument = Marked(autograd::kArgument, {Cast(x, x.dtype())});
  Expr y = block(argument);
  if (!y.ok() || x.shape().num_elements() == 0 || graph::AsScalar(y)) return y;
  if (IsComplex(y.dtype())) return refuse(y);
  return Marked(autograd::kRecompute, {y, argument});
}

}  // namespace strida
