#include "strida/tensor/ops/creation.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "absl/numeric/int128.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/scalar.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/formula.h"
#include "strida/tensor/graph/primitives.h"
#include "strida/tensor/memory.h"
#include "strida/tensor/ops/arithmetic.h"
#include "strida/tensor/ops/internal/operands.h"
#include "strida/tensor/ops/internal/promotion.h"
#include "strida/tensor/ops/internal/views.h"
#include "strida/tensor/ops/logic.h"
#include "strida/tensor/tensor.h"

namespace strida {
namespace {

using formula::Term;
using internal::Arrange;
using internal::Cast;
using internal::CastScalar;
using internal::CheckNewTensor;
using internal::CheckRankAtLeast;
using internal::Describe;
using internal::Holds;
using internal::IntegerValue;
using internal::Invalid;
using internal::kUnitAxis;
using internal::Operation;
using internal::Positions;

Expr Filled(const Shape& shape, const Scalar& value, DType dtype,
            const Device& device) {
  STRIDA_RETURN_IF_ERROR(CheckNewTensor(shape, dtype, device));
  return graph::Fill(CastScalar(value, dtype), shape, device);
}

Expr FilledLike(std::string_view name, const Expr& x, const Scalar& value,
                std::optional<DType> dtype) {
  return Operation(name, {x}, [&] {
    return Filled(x.shape(), value, dtype.value_or(x.dtype()), x.device());
  });
}

// start + i * step for each i below `count`, wrapping if `dtype` is an integer.
Term Progression(const Scalar& start, const Scalar& step, int64_t count,
                 DType dtype, const Device& device) {
  return Term(graph::Constant(start, dtype)) +
         As(Term(Positions(count, device)), dtype) *
             Term(graph::Constant(step, dtype));
}

Expr IntegerRange(const Scalar& start, const Scalar& stop, const Scalar& step,
                  DType dtype, const Device& device) {
  const absl::int128 first = IntegerValue(start);
  const absl::int128 stride = IntegerValue(step);
  const absl::int128 count = std::max<absl::int128>(
      (IntegerValue(stop) - first + stride - (stride > 0 ? 1 : -1)) / stride,
      0);
  if (count > INT64_MAX) return Invalid("the range has too many elements");
  const auto size = static_cast<int64_t>(count);
  STRIDA_RETURN_IF_ERROR(CheckNewTensor(size, dtype, device));
  const auto fits = [&](DType type) {
    return size == 0 ||
           (Holds(type, first) && Holds(type, first + (count - 1) * stride));
  };
  const DType exact = fits(DType::kI64) ? DType::kI64 : DType::kU64;
  if (!fits(IsInteger(dtype) ? dtype : exact)) {
    return Invalid("the range from ", start, " to ", stop, " does not fit in ",
                   IsInteger(dtype) ? dtype : exact);
  }
  return Cast(Progression(start, step, size, exact, device), dtype);
}

Expr RealRange(double start, double stop, double step, DType dtype,
               const Device& device) {
  const double count = std::ceil((stop - start) / step);
  if (!std::isfinite(start) || !std::isfinite(step) || !(count < 0x1p63)) {
    return Invalid("cannot count from ", start, " to ", stop, " by ", step);
  }
  const auto size = static_cast<int64_t>(std::max(count, 0.0));
  STRIDA_RETURN_IF_ERROR(CheckNewTensor(size, dtype, device));
  return Cast(Progression(start, step, size, DType::kF64, device), dtype);
}

// The f64 elements of a real Linspace.
Term EvenlySpaced(double start, double stop, int64_t count, bool endpoint,
                  const Device& device) {
  const auto intervals =
      static_cast<double>(std::max<int64_t>(count - (endpoint ? 1 : 0), 1));
  // Works in halves if the distance overflows.
  const double unit = std::isinf(stop - start) ? 2 : 1;
  Term values =
      Progression(start / unit, (stop / unit - start / unit) / intervals, count,
                  DType::kF64, device) *
      unit;
  if (!endpoint || count < 2) return values;
  return Select(Term(Positions(count, device) == count - 1),
                Term(graph::Constant(stop, DType::kF64)), values);
}

// Column minus row, for each element of a matrix.
Expr DiagonalNumbers(int64_t rows, int64_t columns, const Device& device) {
  const DType dtype =
      std::max(rows, columns) > INT32_MAX ? DType::kI64 : DType::kI32;
  return graph::Iota(columns, dtype, device) -
         Arrange(graph::Iota(rows, dtype, device), {0, kUnitAxis});
}

Expr Triangle(std::string_view name, const Expr& x, int64_t k, bool lower) {
  return Operation(name, {x}, [&]() -> Expr {
    STRIDA_RETURN_IF_ERROR(CheckRankAtLeast(x, 2));
    const Expr diagonal = DiagonalNumbers(x.shape()[x.rank() - 2],
                                          x.shape()[x.rank() - 1], x.device());
    return graph::Select(lower ? diagonal <= k : diagonal >= k, x,
                         CastScalar(0, x.dtype()));
  });
}

}  // namespace

Expr Full(const Shape& shape, const Scalar& value, DType dtype,
          const Device& device) {
  return Operation("Full", {},
                   [&] { return Filled(shape, value, dtype, device); });
}

Expr Zeros(const Shape& shape, DType dtype, const Device& device) {
  return Operation("Zeros", {},
                   [&] { return Filled(shape, 0, dtype, device); });
}

Expr Ones(const Shape& shape, DType dtype, const Device& device) {
  return Operation("Ones", {}, [&] { return Filled(shape, 1, dtype, device); });
}

Expr FullLike(const Expr& x, const Scalar& value, std::optional<DType> dtype) {
  return FilledLike("FullLike", x, value, dtype);
}

Expr ZerosLike(const Expr& x, std::optional<DType> dtype) {
  return FilledLike("ZerosLike", x, 0, dtype);
}

Expr OnesLike(const Expr& x, std::optional<DType> dtype) {
  return FilledLike("OnesLike", x, 1, dtype);
}

absl::StatusOr<Tensor<>> EmptyLike(const Expr& x, std::optional<DType> dtype) {
  return Operation("EmptyLike", {x}, [&] {
    return Empty(x.shape(), dtype.value_or(x.dtype()), x.device());
  });
}

Expr Arange(const Scalar& start, const Scalar& stop, const Scalar& step,
            DType dtype, const Device& device) {
  return Operation("Arange", {}, [&]() -> Expr {
    const DTypeKind kind = std::max({start.kind(), stop.kind(), step.kind()});
    if (kind == DTypeKind::kComplex) return Invalid("needs real bounds");
    if (step.real() == 0) return Invalid("the step is 0");
    if (kind != DTypeKind::kFloat) {
      return IntegerRange(start, stop, step, dtype, device);
    }
    return RealRange(start.real(), stop.real(), step.real(), dtype, device);
  });
}

Expr Arange(const Scalar& stop, DType dtype, const Device& device) {
  return Arange(0, stop, 1, dtype, device);
}

Expr Linspace(const Scalar& start, const Scalar& stop, int64_t count,
              DType dtype, const Device& device, bool endpoint) {
  return Operation("Linspace", {}, [&]() -> Expr {
    STRIDA_RETURN_IF_ERROR(CheckNewTensor(count, dtype, device));
    const Term real =
        EvenlySpaced(start.real(), stop.real(), count, endpoint, device);
    if (IsComplex(dtype)) {
      const Term imag =
          EvenlySpaced(start.imag(), stop.imag(), count, endpoint, device);
      return Cast(graph::MakeComplex(real, imag), dtype);
    }
    if (start.imag() != 0 || stop.imag() != 0) {
      return Invalid(dtype, " cannot hold ", start, " and ", stop);
    }
    return Cast(IsInteger(dtype) ? Floor(real) : real, dtype);
  });
}

Expr Eye(int64_t size, DType dtype, const Device& device) {
  return Eye(size, size, 0, dtype, device);
}

Expr Eye(int64_t rows, int64_t columns, int64_t k, DType dtype,
         const Device& device) {
  return Operation("Eye", {}, [&]() -> Expr {
    STRIDA_RETURN_IF_ERROR(CheckNewTensor({rows, columns}, dtype, device));
    return Cast(DiagonalNumbers(rows, columns, device) == k, dtype);
  });
}

Expr Tril(const Expr& x, int64_t k) {
  return Triangle("Tril", x, k, /*lower=*/true);
}

Expr Triu(const Expr& x, int64_t k) {
  return Triangle("Triu", x, k, /*lower=*/false);
}

absl::StatusOr<std::vector<Expr>> Meshgrid(absl::Span<const Expr> vectors,
                                           GridIndexing indexing) {
  return Operation(
      "Meshgrid", vectors, [&]() -> absl::StatusOr<std::vector<Expr>> {
        const auto axis_of = [&](size_t i) {
          return indexing == GridIndexing::kXy && vectors.size() > 1 && i < 2
                     ? 1 - i
                     : i;
        };
        Dims grid(vectors.size());
        for (size_t i = 0; i < vectors.size(); ++i) {
          if (vectors[i].rank() != 1) {
            return Invalid("needs vectors, not ", Describe(vectors[i]));
          }
          grid[axis_of(i)] = vectors[i].shape()[0];
        }
        std::vector<Expr> results;
        for (size_t i = 0; i < vectors.size(); ++i) {
          Dims axes(vectors.size(), kUnitAxis);
          axes[axis_of(i)] = 0;
          results.push_back(graph::Broadcast(Arrange(vectors[i], axes), grid));
          STRIDA_RETURN_IF_ERROR(results.back().status());
        }
        return results;
      });
}

}  // namespace strida
