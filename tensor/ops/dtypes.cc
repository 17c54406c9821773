#include "strida/tensor/ops/dtypes.h"

#include <cfloat>
#include <cstdint>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/strings/escaping.h"
#include "absl/types/span.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/primitives.h"
#include "strida/tensor/ops/internal/operands.h"
#include "strida/tensor/ops/internal/promotion.h"

namespace strida {
namespace {

using internal::Cast;
using internal::CommonDType;
using internal::Describe;
using internal::Invalid;
using internal::Operation;
using internal::PartDType;
using internal::Promote;

constexpr FloatInfo FloatLimits(DType dtype, int bits, double eps, double max,
                                double smallest_normal) {
  return {bits, eps, max, -max, smallest_normal, dtype};
}

constexpr FloatInfo kFloats[] = {
    FloatLimits(DType::kF16, 16, 0x1p-10, 0x1.ffcp15, 0x1p-14),
    FloatLimits(DType::kBF16, 16, 0x1p-7, 0x1.fep127, 0x1p-126),
    FloatLimits(DType::kF32, 32, FLT_EPSILON, FLT_MAX, FLT_MIN),
    FloatLimits(DType::kF64, 64, DBL_EPSILON, DBL_MAX, DBL_MIN),
};

struct KindRange {
  std::string_view name;
  DTypeKind first;
  DTypeKind last;
};
constexpr KindRange kKinds[] = {
    {"bool", DTypeKind::kBool, DTypeKind::kBool},
    {"signed integer", DTypeKind::kSigned, DTypeKind::kSigned},
    {"unsigned integer", DTypeKind::kUnsigned, DTypeKind::kUnsigned},
    {"integral", DTypeKind::kUnsigned, DTypeKind::kSigned},
    {"real floating", DTypeKind::kFloat, DTypeKind::kFloat},
    {"complex floating", DTypeKind::kComplex, DTypeKind::kComplex},
    {"numeric", DTypeKind::kUnsigned, DTypeKind::kComplex},
};

}  // namespace

Expr AsType(const Expr& x, DType dtype) {
  return Operation("AsType", {x}, [&] { return Cast(x, dtype); });
}

Expr Reinterpret(const Expr& x, DType dtype) {
  return Operation("Reinterpret", {x}, [&]() -> Expr {
    const auto has_plain_bits = [](DType type) {
      return type != DType::kBool && PartDType(type) == type;
    };
    if (SizeOf(dtype) != SizeOf(x.dtype()) || !has_plain_bits(dtype) ||
        !has_plain_bits(x.dtype())) {
      return Invalid("cannot read the bits of ", Describe(x), " as ", dtype);
    }
    return graph::Bitcast(Cast(x, x.dtype()), dtype);
  });
}

absl::StatusOr<DType> ResultType(DType a, DType b) {
  if (a != b && (IsStorageOnly(a) || IsStorageOnly(b))) {
    return Invalid("ResultType: ", a, " does not promote with ", b);
  }
  return Promote(a, b);
}

absl::StatusOr<DType> ResultType(absl::Span<const Expr> operands) {
  return Operation("ResultType", operands,
                   [&] { return CommonDType(operands); });
}

bool CanCast(DType from, DType to) {
  const absl::StatusOr<DType> common = ResultType(from, to);
  return common.ok() && *common == to;
}

absl::StatusOr<bool> IsDType(DType dtype, std::string_view kind) {
  for (const KindRange& range : kKinds) {
    if (range.name == kind) {
      return KindOf(dtype) >= range.first && KindOf(dtype) <= range.last;
    }
  }
  return Invalid("IsDType: \"", absl::CEscape(kind),
                 "\" is not a kind of dtype");
}

absl::StatusOr<FloatInfo> FInfo(DType dtype) {
  for (const FloatInfo& info : kFloats) {
    if (info.dtype == PartDType(dtype)) return info;
  }
  return Invalid("FInfo: ", dtype, " is not a float that computes");
}

absl::StatusOr<IntegerInfo> IInfo(DType dtype) {
  if (!IsInteger(dtype)) return Invalid("IInfo: ", dtype, " is not an integer");
  const int bits = BitWidth(dtype);
  const uint64_t ones = UINT64_MAX >> (64 - bits);
  if (KindOf(dtype) == DTypeKind::kUnsigned) {
    return IntegerInfo{bits, ones, 0, dtype};
  }
  return IntegerInfo{bits, ones / 2, INT64_MIN >> (64 - bits), dtype};
}

}  // namespace strida
