// ScaledDotProductAttention of nn.h.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>

#include "absl/status/statusor.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/matrices.h"
#include "strida/tensor/graph/primitives.h"
#include "strida/tensor/ops/arithmetic.h"
#include "strida/tensor/ops/creation.h"
#include "strida/tensor/ops/internal/operands.h"
#include "strida/tensor/ops/internal/promotion.h"
#include "strida/tensor/ops/internal/real_math.h"
#include "strida/tensor/ops/internal/views.h"
#include "strida/tensor/ops/logic.h"
#include "strida/tensor/ops/manipulation.h"
#include "strida/tensor/ops/nn.h"
#include "strida/tensor/ops/reduction.h"
#include "strida/tensor/ops/transcendental.h"

namespace strida {
namespace {

using formula::kInfinity;
using graph::Batch;
using graph::Columns;
using graph::Rows;
using graph::Stacked;
using internal::Cast;
using internal::CastScalar;
using internal::CheckBroadcasts;
using internal::CheckRankAtLeast;
using internal::Describe;
using internal::FloatDType;
using internal::Invalid;
using internal::Operands;
using internal::Operation;
using internal::Positions;
using internal::Widen;
using internal::WithExtent;

int64_t Heads(const Expr& x) {
  return x.rank() < 3 ? 1 : x.shape()[x.rank() - 3];
}

// Operands of one float dtype, whose leading axes broadcast to `batch`.
struct Attention {
  Expr query;
  Expr key;
  Expr value;
  std::optional<Expr> mask;
  Shape batch;
  double scale;
  bool causal;
};

Expr ByKernel(const Attention& a) {
  const auto whole = [&](const Expr& x) {
    return graph::Broadcast(x, Stacked(a.batch, Rows(x), Columns(x)));
  };
  return graph::Attend(whole(a.query), whole(a.key), whole(a.value), a.mask,
                       a.scale, a.causal);
}

Expr ByProducts(const Attention& a) {
  const Device& device = a.query.device();
  Expr scores = graph::Product(a.query, MatrixTranspose(a.key)) * a.scale;
  if (a.mask) scores = scores + Widen(*a.mask);
  if (a.causal) {
    scores = Where(Positions(Rows(a.key), device) <=
                       Positions(Rows(a.query), device, /*trailing=*/1),
                   scores, -kInfinity);
  }
  const Expr peak = Max(scores, -1, /*keepdims=*/true);
  const Expr sees_nothing = peak == -kInfinity;
  const Expr weights = Exp(scores - Where(sees_nothing, 0, peak));
  const Expr total = Sum(weights, -1, /*keepdims=*/true);
  return Where(sees_nothing, 0,
               graph::Product(weights, Widen(a.value)) / total);
}

Expr Attend(const Attention& a) {
  const Shape shape = Stacked(a.batch, Rows(a.query), Columns(a.value));
  STRIDA_RETURN_IF_ERROR(shape.Validate());
  if (Rows(a.key) == 0 || shape.num_elements() == 0) {
    return Zeros(shape, a.query.dtype(), a.query.device());
  }
  const int64_t width = std::max(Columns(a.key), Columns(a.value));
  if (Columns(a.key) > 0 &&
      graph::Offers(graph::Composite::kAttention, a.query, width)) {
    return ByKernel(a);
  }
  return Cast(ByProducts(a), a.query.dtype());
}

// Splits the heads of every operand into `groups` and what shares each, so that
// a key head reaches its queries by broadcasting.
Expr AttendInGroups(Attention a, int64_t groups) {
  const Shape shape = Stacked(a.batch, Rows(a.query), Columns(a.value));
  const auto split = [&](const Shape& whole, int from_end) -> Shape {
    if (whole.rank() < from_end) return whole;
    Dims dims = whole.dims();
    const auto heads = dims.end() - from_end;
    const int64_t outer = *heads == 1 ? 1 : groups;
    *heads /= outer;
    dims.insert(heads, outer);
    return dims;
  };
  a.batch = split(a.batch, 1);
  for (Expr* x : {&a.query, &a.key, &a.value, a.mask ? &*a.mask : nullptr}) {
    if (x == nullptr) continue;
    *x = graph::Reshape(*x, split(x->shape(), 3));
    STRIDA_RETURN_IF_ERROR(x->status());
  }
  return graph::Reshape(Attend(a), shape);
}

// What `mask` adds to the scores.
Expr AdditiveMask(const Expr& mask, DType dtype, const Device& device) {
  Expr result = mask.dtype() == DType::kBool
                    ? Where(mask, CastScalar(0, dtype), -kInfinity)
                    : Cast(mask, dtype);
  return result.device() ? result : graph::Fill(result, result.shape(), device);
}

}  // namespace

Expr ScaledDotProductAttention(const Expr& query, const Expr& key,
                               const Expr& value,
                               const AttentionOptions& options) {
  const auto build = [&]() -> Expr {
    const Operands operands = {query, key, value};
    STRIDA_ASSIGN_OR_RETURN(const DType dtype, FloatDType(operands));
    for (const Expr* x : operands)
      STRIDA_RETURN_IF_ERROR(CheckRankAtLeast(*x, 2));
    if (Columns(query) != Columns(key)) {
      return Invalid("query ", Describe(query), " and key ", Describe(key),
                     " differ in features");
    }
    if (Rows(key) != Rows(value)) {
      return Invalid("key ", Describe(key), " and value ", Describe(value),
                     " differ in length");
    }
    absl::StatusOr<Shape> batch = BroadcastShapes(Batch(key), Batch(value));
    const int64_t groups = std::max(Heads(key), Heads(value));
    const bool grouped = batch.ok() && groups > 1 && Heads(query) > groups &&
                         Heads(query) % groups == 0;
    if (grouped) batch = WithExtent(*batch, batch->rank() - 1, 1);
    if (batch.ok()) batch = BroadcastShapes(*batch, Batch(query));
    if (!batch.ok()) {
      return Invalid("cannot broadcast the batch axes of ", Describe(operands));
    }
    const auto features =
        static_cast<double>(std::max<int64_t>(Columns(key), 1));
    Attention attention{
        .query = Cast(query, dtype),
        .key = Cast(key, dtype),
        .value = Cast(value, dtype),
        .batch = *batch,
        .scale = options.scale.value_or(1 / std::sqrt(features)),
        .causal = options.causal};
    STRIDA_RETURN_IF_ERROR(attention.query.status());
    STRIDA_RETURN_IF_ERROR(attention.key.status());
    STRIDA_RETURN_IF_ERROR(attention.value.status());
    if (const std::optional<Expr>& mask = options.mask) {
      if (mask->dtype() != DType::kBool && !IsFloat(mask->dtype())) {
        return Invalid("mask ", Describe(*mask), " is neither bool nor float");
      }
      STRIDA_RETURN_IF_ERROR(CheckBroadcasts(
          "mask", *mask, Stacked(*batch, Rows(query), Rows(key))));
      attention.mask = AdditiveMask(*mask, dtype, query.device());
      STRIDA_RETURN_IF_ERROR(attention.mask->status());
    }
    return grouped ? AttendInGroups(attention, groups) : Attend(attention);
  };
  return Operation("ScaledDotProductAttention",
                   {query, key, value, options.mask}, build);
}

}  // namespace strida
