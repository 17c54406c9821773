#include "strida/tensor/linalg/factor.h"

#include <algorithm>
#include <cstdint>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/build.h"
#include "strida/tensor/graph/matrices.h"
#include "strida/tensor/graph/primitives.h"
#include "strida/tensor/linalg/call.h"
#include "strida/tensor/linalg/factor_routines.h"
#include "strida/tensor/ops/creation.h"
#include "strida/tensor/ops/internal/operands.h"
#include "strida/tensor/ops/internal/promotion.h"
#include "strida/tensor/ops/internal/views.h"

namespace strida::linalg {
namespace {

namespace own = internal::linalg;
using graph::Batch;
using graph::Columns;
using graph::Rows;
using graph::Stacked;
using internal::Cast;
using internal::Chain;
using internal::Describe;
using internal::Invalid;
using Results = std::vector<Expr>;

bool IsEmpty(const Expr& x) { return x.shape().num_elements() == 0; }

Expr Filled(int value, DType dtype, const Shape& shape, const Expr& like) {
  return Full(shape, value, dtype, like.device());
}

// The `count` results that `build` makes of `a`, once that is checked and
// promoted. An error in any is in all.
Results OfMatrices(const own::Definition& definition, const Expr& a,
                   absl::Status (*check)(const Expr&), int count,
                   absl::FunctionRef<Results(const Expr&)> build) {
  const absl::StatusOr<Results> results = internal::Operation(
      definition.operation.name, {a}, [&]() -> absl::StatusOr<Results> {
        STRIDA_RETURN_IF_ERROR(check(a));
        STRIDA_ASSIGN_OR_RETURN(const DType dtype, own::InexactDType({a}));
        const Expr promoted = Cast(a, dtype);
        STRIDA_RETURN_IF_ERROR(promoted.status());
        Results built = build(promoted);
        STRIDA_RETURN_IF_ERROR(graph::CheckOperands(built));
        return built;
      });
  return results.ok() ? *results : Results(count, results.status());
}

// For `b` of the common batch. Where one matrix of `a` serves several of `b`,
// these are set side by side, so that it is factored once.
Expr SolveBatches(const own::Definition& definition, const Expr& a,
                  const Expr& b, const Dims& attributes) {
  const int rank = b.rank() - 2;
  const int missing = b.rank() - a.rank();
  Dims kept, shared;
  for (int axis = 0; axis < rank; ++axis) {
    const bool is_kept =
        axis >= missing && a.shape()[axis - missing] == b.shape()[axis];
    (is_kept ? kept : shared).push_back(axis);
  }
  if (shared.empty()) {
    return Call(definition, {a, b}, {{b.dtype(), b.shape()}}, attributes)[0];
  }
  const Dims order = Chain({kept, {rank}, shared, {rank + 1}});
  const Shape wide =
      Stacked(Batch(a), Rows(b), internal::CountAlong(b, shared) * Columns(b));
  const Expr x =
      Call(definition, {a, graph::Reshape(internal::Arrange(b, order), wide)},
           {{b.dtype(), wide}}, attributes)[0];
  Dims inverse(order.size());
  for (int axis = 0; axis < b.rank(); ++axis) inverse[order[axis]] = axis;
  return internal::Arrange(graph::Reshape(x, internal::Extents(b, order)),
                           inverse);
}

Expr SolveWith(const own::Definition& definition, const Expr& a, const Expr& b,
               const Dims& attributes) {
  return internal::Operation(definition.operation.name, {a, b}, [&]() -> Expr {
    STRIDA_RETURN_IF_ERROR(own::CheckSquare(a));
    STRIDA_RETURN_IF_ERROR(internal::CheckRankAtLeast(b, 1));
    STRIDA_ASSIGN_OR_RETURN(const DType dtype, own::InexactDType({a, b}));
    const bool is_vector = b.rank() == 1;
    const Expr right = is_vector ? graph::Reshape(b, {Columns(b), 1}) : b;
    if (Rows(right) != Rows(a)) {
      return Invalid("the right-hand side ", Describe(b), " needs the ",
                     Rows(a), " rows of ", Describe(a));
    }
    STRIDA_ASSIGN_OR_RETURN(const Shape batch, own::CommonBatch(a, right));
    const Expr spread = graph::Broadcast(
        Cast(right, dtype), Stacked(batch, Rows(a), Columns(right)));
    STRIDA_RETURN_IF_ERROR(spread.status());
    const Expr x = IsEmpty(spread) ? Filled(0, dtype, spread.shape(), a)
                                   : SolveBatches(definition, Cast(a, dtype),
                                                  spread, attributes);
    return is_vector ? graph::Reshape(x, Chain({batch.dims(), {Rows(a)}})) : x;
  });
}

// For a routine that gives one matrix like the square one that it takes.
Expr SquareOfSquare(const own::Definition& definition, const Expr& a,
                    bool transposes) {
  return OfMatrices(definition, a, own::CheckSquare, 1, [&](const Expr& x) {
    if (IsEmpty(x)) return Results{x};
    const auto turn = [&](const Expr& y) {
      return transposes ? graph::Transposed(y) : y;
    };
    return Results{
        turn(Call(definition, {turn(x)}, {{x.dtype(), x.shape()}})[0])};
  })[0];
}

absl::Status CheckRowsCanBeNumbered(const Expr& a) {
  STRIDA_RETURN_IF_ERROR(own::CheckMatrices(a));
  if (Rows(a) <= INT32_MAX) return absl::OkStatus();
  return Invalid(Describe(a), " has more than ", INT32_MAX, " rows");
}

}  // namespace

Expr Solve(const Expr& a, const Expr& b) {
  return SolveWith(own::kSolve, a, b, {});
}

Expr SolveTriangular(const Expr& a, const Expr& b,
                     const TriangularOptions& options) {
  return SolveWith(own::kSolveTriangular, a, b,
                   {options.upper ? 1 : 0, options.unit_diagonal ? 1 : 0});
}

Expr Inv(const Expr& a) { return SquareOfSquare(own::kInv, a, false); }

// If a^T = l l^H, then a = u^H u for u = l^T.
Expr Cholesky(const Expr& a, const CholeskyOptions& options) {
  return SquareOfSquare(own::kCholesky, a, options.upper);
}

Expr Det(const Expr& a) {
  return OfMatrices(own::kDet, a, own::CheckSquare, 1, [](const Expr& x) {
    if (IsEmpty(x)) return Results{Filled(1, x.dtype(), Batch(x), x)};
    return Call(own::kDet, {x}, {{x.dtype(), Batch(x)}});
  })[0];
}

SlogDetResult SlogDet(const Expr& a) {
  const Results results =
      OfMatrices(own::kSlogDet, a, own::CheckSquare, 2, [](const Expr& x) {
        const DType real = internal::PartDType(x.dtype());
        const Shape batch = Batch(x);
        if (IsEmpty(x)) {
          return Results{Filled(1, x.dtype(), batch, x),
                         Filled(0, real, batch, x)};
        }
        return Call(own::kSlogDet, {x}, {{x.dtype(), batch}, {real, batch}});
      });
  return {results[0], results[1]};
}

LuResult Lu(const Expr& a) {
  const Results results =
      OfMatrices(own::kLu, a, CheckRowsCanBeNumbered, 3, [](const Expr& x) {
        const DType dtype = x.dtype();
        const int64_t m = Rows(x), k = std::min(m, Columns(x));
        const Shape l = Stacked(Batch(x), m, k);
        const Shape u = Stacked(Batch(x), k, Columns(x));
        const Shape rows = Chain({Batch(x).dims(), {m}});
        if (IsEmpty(x)) {
          return Results{
              Filled(0, dtype, l, x), Filled(0, dtype, u, x),
              graph::Broadcast(internal::Positions(m, x.device()), rows)};
        }
        Results parts =
            Call(own::kLu, {x}, {{dtype, l}, {dtype, u}, {DType::kI32, rows}});
        parts[2] = Cast(parts[2], DType::kI64);
        return parts;
      });
  return {results[2], results[0], results[1]};
}

QrResult Qr(const Expr& a, QrMode mode) {
  const Results results =
      OfMatrices(own::kQr, a, own::CheckMatrices, 2, [&](const Expr& x) {
        const DType dtype = x.dtype();
        const int64_t m = Rows(x);
        const int64_t k =
            mode == QrMode::kComplete ? m : std::min(m, Columns(x));
        const Shape q = Stacked(Batch(x), m, k);
        const Shape r = Stacked(Batch(x), k, Columns(x));
        if (IsEmpty(x)) {
          return Results{graph::Broadcast(Eye(m, k, 0, dtype, x.device()), q),
                         Filled(0, dtype, r, x)};
        }
        return Call(own::kQr, {x}, {{dtype, q}, {dtype, r}});
      });
  return {results[0], results[1]};
}

}  // namespace strida::linalg
