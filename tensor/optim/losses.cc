#include "strida/tensor/optim/losses.h"

#include <cmath>
#include <cstdint>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/ops/arithmetic.h"
#include "strida/tensor/ops/creation.h"
#include "strida/tensor/ops/dtypes.h"
#include "strida/tensor/ops/indexing.h"
#include "strida/tensor/ops/internal/operands.h"
#include "strida/tensor/ops/internal/promotion.h"
#include "strida/tensor/ops/logic.h"
#include "strida/tensor/ops/manipulation.h"
#include "strida/tensor/ops/nn.h"
#include "strida/tensor/ops/reduction.h"
#include "strida/tensor/ops/transcendental.h"

namespace strida::optim {
namespace {

using internal::Describe;
using internal::Invalid;

Expr Reduced(const Expr& losses, Reduction reduction) {
  if (reduction == Reduction::kNone) return losses;
  return reduction == Reduction::kSum ? Sum(losses) : Mean(losses);
}

// `x` in the dtype that losses compute in.
Expr Wide(const Expr& x) {
  STRIDA_ASSIGN_OR_RETURN(const DType dtype, internal::FloatDType({x}));
  return AsType(x, internal::WideDType(dtype));
}

// The reduction of `loss`, which gets both operands in one dtype and shape.
Expr Compared(std::string_view name, const Expr& x, const Expr& targets,
              Reduction reduction,
              absl::FunctionRef<Expr(const Expr&, const Expr&)> loss) {
  return internal::Operation(name, {x, targets}, [&]() -> Expr {
    if (targets.shape() != x.shape() || IsComplex(targets.dtype())) {
      return Invalid("the targets ", Describe(targets), " do not match ",
                     Describe(x));
    }
    const Expr wide = Wide(x);
    return Reduced(loss(wide, AsType(targets, wide.dtype())), reduction);
  });
}

// The sum of shares * logarithms, in which a class that cannot occur is 0.
Expr Expected(const Expr& shares, const Expr& logarithms) {
  return Sum(shares * Where((shares == 0) & IsInf(logarithms), 0, logarithms),
             -1);
}

Expr OverLabels(const Expr& logarithms, const Expr& targets,
                const Expr& weights, const CrossEntropyOptions& options) {
  const int64_t classes = logarithms.shape().dims().back();
  const Expr labels = AsType(
      targets, targets.dtype() == DType::kI32 ? DType::kI32 : DType::kI64);
  const Expr counts = options.ignore_index ? labels != *options.ignore_index
                                           : OnesLike(labels, DType::kBool);
  // A negative index would count from the end.
  const Expr index = Where(counts, Where(labels < 0, classes, labels), 0);
  const Expr weight = options.weights ? Take(weights, index) : weights;
  Expr losses =
      -Squeeze(TakeAlongAxis(logarithms, ExpandDims(index, -1)), -1) * weight;
  if (const double spread = options.label_smoothing; spread > 0) {
    losses = losses * (1 - spread) - Mean(logarithms * weights, -1) * spread;
  }
  losses = Where(counts, losses, 0);
  if (options.reduction != Reduction::kMean ||
      (!options.weights && !options.ignore_index)) {
    return Reduced(losses, options.reduction);
  }
  return Sum(losses) / Sum(Where(counts, weight, 0));
}

}  // namespace

Expr CrossEntropy(const Expr& logits, const Expr& targets,
                  const CrossEntropyOptions& options) {
  return internal::Operation(
      "CrossEntropy", {logits, targets, options.weights}, [&]() -> Expr {
        STRIDA_RETURN_IF_ERROR(internal::CheckRankAtLeast(logits, 1));
        const double spread = options.label_smoothing;
        if (std::isnan(spread) || spread < 0 || spread > 1) {
          return Invalid("label_smoothing is ", spread, ", not from 0 to 1");
        }
        const int64_t classes = logits.shape().dims().back();
        if (options.weights && options.weights->shape() != Shape(classes)) {
          return Invalid("the weights ", Describe(*options.weights),
                         " are not one for each of ", classes, " classes");
        }
        const bool are_labels = IsInteger(targets.dtype());
        Dims wanted = logits.shape().dims();
        if (are_labels) wanted.pop_back();
        if (targets.shape() != Shape(wanted) ||
            (!are_labels && !IsFloat(targets.dtype()))) {
          return Invalid("the targets ", Describe(targets),
                         " are neither labels nor probabilities for ",
                         Describe(logits));
        }
        const Expr logarithms = LogSoftmax(Wide(logits));
        const Expr weights =
            AsType(options.weights.value_or(1), logarithms.dtype());
        if (are_labels)
          return OverLabels(logarithms, targets, weights, options);
        const Expr shares = AsType(targets, logarithms.dtype()) * (1 - spread) +
                            spread / static_cast<double>(classes);
        return Reduced(-Expected(shares * weights, logarithms),
                       options.reduction);
      });
}

Expr BinaryCrossEntropy(const Expr& logits, const Expr& targets,
                        Reduction reduction) {
  return Compared("BinaryCrossEntropy", logits, targets, reduction,
                  [](const Expr& x, const Expr& t) {
                    return t * LogAddExp(-x, 0) + (1 - t) * LogAddExp(x, 0);
                  });
}

Expr KlDivergence(const Expr& logits, const Expr& targets,
                  Reduction reduction) {
  return Compared("KlDivergence", logits, targets, reduction,
                  [](const Expr& x, const Expr& t) {
                    return Expected(t,
                                    Log(Where(t == 0, 1, t)) - LogSoftmax(x));
                  });
}

Expr SquaredError(const Expr& x, const Expr& targets, Reduction reduction) {
  return Compared("SquaredError", x, targets, reduction,
                  [](const Expr& y, const Expr& t) { return Square(y - t); });
}

Expr AbsoluteError(const Expr& x, const Expr& targets, Reduction reduction) {
  return Compared("AbsoluteError", x, targets, reduction,
                  [](const Expr& y, const Expr& t) { return Abs(y - t); });
}

Expr HuberLoss(const Expr& x, const Expr& targets, double delta,
               Reduction reduction) {
  return Compared("HuberLoss", x, targets, reduction,
                  [&](const Expr& y, const Expr& t) -> Expr {
                    if (!(delta > 0))
                      return Invalid("delta is ", delta, ", not above 0");
                    const Expr error = y - t, near = Clip(error, -delta, delta);
                    return near * (error - near / 2);
                  });
}

}  // namespace strida::optim
