#include "strida/tensor/ops/internal/promotion.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>

#include "absl/numeric/int128.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/scalar.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/primitives.h"
#include "strida/tensor/ops/internal/operands.h"

namespace strida::internal {
namespace {

DType ComplexDType(DType real) {
  return real == DType::kF64 ? DType::kC128 : DType::kC64;
}

// What `dtype` becomes beside a C++ number of a later kind.
DType WithScalar(DType dtype, DTypeKind scalar) {
  if (scalar == DTypeKind::kComplex && !IsComplex(dtype)) {
    return IsFloat(dtype) ? ComplexDType(dtype) : DType::kC128;
  }
  if (scalar == DTypeKind::kFloat && IsIntegral(dtype)) return DType::kF64;
  if (scalar != DTypeKind::kBool && dtype == DType::kBool) return DType::kI64;
  return dtype;
}

}  // namespace

DType Promote(DType a, DType b) {
  if (a == b) return a;
  if (KindOf(a) > KindOf(b)) std::swap(a, b);
  if (a == DType::kBool) return b;
  if (IsComplex(b)) return ComplexDType(Promote(PartDType(a), PartDType(b)));
  if (IsFloat(b) && IsInteger(a)) {
    return SizeOf(a) == 1 ? b : Promote(ToFloat(a), b);
  }
  if (KindOf(a) == KindOf(b)) {
    if (SizeOf(a) == SizeOf(b)) return DType::kF32;  // f16 with bf16.
    return SizeOf(a) > SizeOf(b) ? a : b;
  }
  // Unsigned with signed.
  if (a == DType::kU64) return DType::kF64;
  return IntegerDType(std::max(2 * SizeOf(a), SizeOf(b)), /*is_signed=*/true);
}

absl::StatusOr<DType> CommonDType(const Operands& operands) {
  if (operands.empty()) return Invalid("needs at least one operand");
  std::optional<DType> tensors;
  std::optional<DType> scalars;
  for (const Expr* operand : operands) {
    const DType dtype = operand->dtype();
    std::optional<DType>& common =
        graph::AsScalar(*operand) ? scalars : tensors;
    if (!common || *common == dtype) {
      common = dtype;
    } else if (IsStorageOnly(*common) || IsStorageOnly(dtype)) {
      return Invalid(*common, " does not promote with ", dtype,
                     "; cast one with AsType");
    } else if (&common == &scalars && IsInteger(*common) && IsInteger(dtype)) {
      common = DType::kU64;  // One of the numbers needs it.
    } else {
      common = Promote(*common, dtype);
    }
  }
  if (!tensors) return scalars.value_or(DType::kF64);
  if (!scalars || IsStorageOnly(*tensors)) return *tensors;
  return WithScalar(*tensors, KindOf(*scalars));
}

absl::StatusOr<DType> ArithmeticDType(const Operands& operands) {
  for (const Expr* operand : operands) {
    if (IsStorageOnly(operand->dtype())) {
      return Invalid(Describe(*operand),
                     " has a storage-only dtype; cast it with AsType first");
    }
  }
  return CommonDType(operands);
}

absl::StatusOr<DType> RealDType(const Operands& operands) {
  STRIDA_ASSIGN_OR_RETURN(const DType dtype, ArithmeticDType(operands));
  if (!IsComplex(dtype)) return dtype;
  return Invalid("needs real numbers, not ", Describe(operands));
}

absl::StatusOr<DType> FloatDType(const Operands& operands) {
  STRIDA_ASSIGN_OR_RETURN(const DType dtype, RealDType(operands));
  return ToFloat(dtype);
}

DType ToFloat(DType dtype) {
  if (!IsIntegral(dtype)) return dtype;
  if (SizeOf(dtype) == 1) return DType::kF16;
  return SizeOf(dtype) == 2 ? DType::kF32 : DType::kF64;
}

DType WideDType(DType dtype) {
  if (SizeOf(dtype) >= 4) return dtype;
  return IsIntegral(dtype) ? DType::kI32 : DType::kF32;
}

absl::Status CheckKindFits(const Expr& x, const Expr& target) {
  if (KindOf(x.dtype()) <= KindOf(target.dtype()) ||
      (IsInteger(x.dtype()) && IsInteger(target.dtype()))) {
    return absl::OkStatus();
  }
  return Invalid("the dtype of ", Describe(target), " cannot hold ",
                 Describe(x), "; cast one with AsType");
}

Expr Cast(const Expr& x, DType dtype) {
  if (!x.ok()) return x;
  if (const std::optional<Scalar> scalar = graph::AsScalar(x)) {
    return CastScalar(*scalar, dtype);
  }
  return x.dtype() == dtype ? x : graph::Convert(x, dtype);
}

Expr CastScalar(const Scalar& value, DType dtype) {
  if (!value.FitsIn(dtype)) return Invalid(value, " does not fit in ", dtype);
  if (!IsStorageOnly(dtype)) return graph::Constant(value, dtype);
  // Through f32 where that is exact, since not every GPU has f64.
  const bool is_single = value.kind() != DTypeKind::kComplex &&
                         static_cast<float>(value.real()) == value.real();
  return graph::Convert(
      graph::Constant(value, is_single ? DType::kF32 : Expr(value).dtype()),
      dtype);
}

Expr Widen(const Expr& x) { return Cast(x, WideDType(x.dtype())); }

Expr Truth(const Expr& x) { return Cast(x, DType::kBool); }

absl::int128 IntegerValue(const Scalar& value) {
  const uint64_t bits = value.BitsAs(DType::kU64);
  if (value.real() < 0) return static_cast<int64_t>(bits);
  return bits;
}

bool Holds(DType dtype, absl::int128 value) {
  const absl::int128 count = absl::int128(1) << BitWidth(dtype);
  const absl::int128 lowest =
      KindOf(dtype) == DTypeKind::kSigned ? -count / 2 : 0;
  return value >= lowest && value < lowest + count;
}

}  // namespace strida::internal
