// ScaledDotProductAttention of nn.h. graph/attention.cc has its decomposition.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/index.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/composites.h"
#include "strida/tensor/graph/matrices.h"
#include "strida/tensor/graph/primitives.h"
#include "strida/tensor/ops/arithmetic.h"
#include "strida/tensor/ops/creation.h"
#include "strida/tensor/ops/internal/operands.h"
#include "strida/tensor/ops/internal/promotion.h"
#include "strida/tensor/ops/internal/real_math.h"
#include "strida/tensor/ops/internal/views.h"
#include "strida/tensor/ops/logic.h"
#include "strida/tensor/ops/nn.h"

namespace strida {
namespace {

using graph::Attention;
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
using internal::WithExtent;

int64_t Heads(const Expr& x) {
  return x.rank() < 3 ? 1 : x.shape()[x.rank() - 3];
}

// The operands have one float dtype, and leading axes that broadcast to
// `batch`.
Expr AttendOver(const Shape& batch, Attention a) {
  const Shape shape = Stacked(batch, Rows(a.query), Columns(a.value));
  STRIDA_RETURN_IF_ERROR(shape.Validate());
  if (Rows(a.key) == 0 || shape.num_elements() == 0) {
    return Zeros(shape, a.query.dtype(), a.query.device());
  }
  for (Expr* x : {&a.query, &a.key, &a.value}) {
    *x = graph::Broadcast(*x, Stacked(batch, Rows(*x), Columns(*x)));
  }
  return graph::Attend(a);
}

// Splits the heads of every operand into `groups` and what shares each, so that
// a key head reaches its queries by broadcasting.
Expr AttendInGroups(const Shape& batch, Attention a, int64_t groups) {
  const auto split = [&](const Shape& whole, int from_end) -> Shape {
    if (whole.rank() < from_end) return whole;
    Dims dims = whole.dims();
    const auto heads = dims.end() - from_end;
    const int64_t outer = *heads == 1 ? 1 : groups;
    *heads /= outer;
    dims.insert(heads, outer);
    return dims;
  };
  for (Expr* x : {&a.query, &a.key, &a.value, a.mask ? &*a.mask : nullptr}) {
    if (x == nullptr) continue;
    *x = graph::Reshape(*x, split(x->shape(), 3));
    STRIDA_RETURN_IF_ERROR(x->status());
  }
  for (std::optional<Expr>* x : {&a.key_length, &a.causal_offset}) {
    if (*x) *x = graph::Reshape(**x, split((*x)->shape(), 1));
  }
  return graph::Reshape(AttendOver(split(batch, 1), a),
                        Stacked(batch, Rows(a.query), Columns(a.value)));
}

// What `mask` adds to the scores.
Expr AdditiveMask(const Expr& mask, DType dtype) {
  return mask.dtype() == DType::kBool
             ? Where(mask, CastScalar(0, dtype), -formula::kInfinity)
             : Cast(mask, dtype);
}

// A size as an i32. The planner cannot know that two scalars are equal, and
// would have each layer of a model bound the same length anew. A literal would
// be compiled in.
Expr Size(int64_t size) {
  if (size == 0) return graph::Literal(0, DType::kI32);
  const Expr last = internal::SliceAxis(graph::Iota(size, DType::kI32, {}), 0,
                                        Range(size - 1, size));
  return graph::Reshape(last, {}) + graph::Literal(1, DType::kI32);
}

// The integers `x` as i32, and no farther out than `low` <= 0 and `high`.
Expr Bounded(std::string_view role, const Expr& x, const Shape& batch,
             int64_t low, int64_t high) {
  if (!IsInteger(x.dtype()) || IsStorageOnly(x.dtype())) {
    return Invalid(role, " ", Describe(x), " is not of integers");
  }
  STRIDA_RETURN_IF_ERROR(CheckBroadcasts(role, x, batch));
  if (high - low > INT32_MAX) {
    return Invalid(role, " takes at most ", INT32_MAX, " keys and queries");
  }
  return Cast(Clip(Cast(x, x.dtype()), -Size(-low), Size(high)), DType::kI32);
}

absl::Status SetKeyRange(const AttentionOptions& options, const Shape& batch,
                         Attention& a) {
  const int64_t queries = Rows(a.query);
  const int64_t keys = Rows(a.key);
  if (options.causal_offset && !options.causal) {
    return Invalid("causal_offset needs causal");
  }
  if (options.key_length) {
    a.key_length = Bounded("key_length", *options.key_length, batch, 0, keys);
    STRIDA_RETURN_IF_ERROR(a.key_length->status());
  }
  if (options.causal_offset) {
    a.causal_offset =
        Bounded("causal_offset", *options.causal_offset, batch, -queries, keys);
    STRIDA_RETURN_IF_ERROR(a.causal_offset->status());
  } else if (options.causal && a.key_length) {
    a.causal_offset = *a.key_length - Size(queries);
  }
  // For one query, the last key that it sees is just a length.
  if (queries == 1 && a.causal_offset) {
    if (options.causal_offset) {
      a.key_length = Minimum(*a.causal_offset + Size(1),
                             a.key_length.value_or(Size(keys)));
    }
    a.causal = false;
    a.causal_offset.reset();
  }
  return absl::OkStatus();
}

}  // namespace

Expr ScaledDotProductAttention(const Expr& query, const Expr& key,
                               const Expr& value,
                               const AttentionOptions& options) {
  const auto build = [&]() -> Expr {
    const Operands operands = {query, key, value};
    STRIDA_ASSIGN_OR_RETURN(const DType result, FloatDType(operands));
    // Rounding a mask to f16 could turn a large number into an infinity.
    const bool has_other_floats = options.mask &&
                                  IsFloat(options.mask->dtype()) &&
                                  options.mask->dtype() != result;
    const DType dtype =
        has_other_floats ? internal::ComputeDType(result) : result;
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
      attention.mask = AdditiveMask(*mask, dtype);
      STRIDA_RETURN_IF_ERROR(attention.mask->status());
    }
    STRIDA_RETURN_IF_ERROR(SetKeyRange(options, *batch, attention));
    return Cast(grouped ? AttendInGroups(*batch, attention, groups)
                        : AttendOver(*batch, attention),
                result);
  };
  return Operation("ScaledDotProductAttention",
                   {query, key, value, options.mask, options.key_length,
                    options.causal_offset},
                   build);
}

}  // namespace strida
