#include "element.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>

#include "absl/numeric/int128.h"
#include "strida/tensor/backend/program.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/narrow_float.h"

namespace app {
namespace {

using absl::int128;
using strida::DType;
using strida::backend::Op;

int Width(DType dtype) { return static_cast<int>(8 * SizeOf(dtype)); }
bool IsSigned(DType dtype) {
  return KindOf(dtype) == strida::DTypeKind::kSigned;
}

// 128 bits hold every integer dtype's values, so one function serves them all.
int128 ToInteger(Element x) {
  if (!IsSigned(x.dtype)) return x.bits;
  const int unused = 64 - Width(x.dtype);
  return static_cast<int64_t>(x.bits << unused) >> unused;
}

Element Wrap(int128 value, DType dtype) {
  const uint64_t mask =
      dtype == DType::kBool ? 1 : UINT64_MAX >> (64 - Width(dtype));
  return {dtype, static_cast<uint64_t>(value) & mask};
}

Element Saturate(double value, DType dtype) {
  if (std::isnan(value)) return {dtype, 0};
  const int128 end = int128{1} << (Width(dtype) - IsSigned(dtype));
  const int128 whole(std::clamp(value, -0x1p64, 0x1p64));
  return Wrap(std::clamp(whole, IsSigned(dtype) ? -end : 0, end - 1), dtype);
}

uint64_t Power(int128 base, int128 exponent) {
  if (exponent < 0 && base != 1 && base != -1) return 0;
  uint64_t result = 1;
  auto square = static_cast<uint64_t>(base);
  for (auto bits = static_cast<uint64_t>(exponent); bits != 0; bits >>= 1) {
    if (bits & 1) result *= square;
    square *= square;
  }
  return result;
}

int128 IntegerOp(Op op, int128 x, int128 y, int width) {
  const int count = y < 0 || y > width ? width : static_cast<int>(y);
  // clang-format off
  switch (op) {
    case Op::kNegate: return -x;
    case Op::kAbs: return x < 0 ? -x : x;
    case Op::kNot: return ~x;
    case Op::kAdd: return x + y;
    case Op::kSubtract: return x - y;
    case Op::kMultiply: return static_cast<uint64_t>(x) * static_cast<uint64_t>(y);
    case Op::kDivide: return y == 0 ? 0 : x / y;
    case Op::kRemainder: return y == 0 ? 0 : x % y;
    case Op::kPow: return Power(x, y);
    case Op::kMinimum: return std::min(x, y);
    case Op::kMaximum: return std::max(x, y);
    case Op::kAnd: return x & y;
    case Op::kOr: return x | y;
    case Op::kXor: return x ^ y;
    case Op::kShiftLeft: return x << count;
    default: return x >> count;
  }
  // clang-format on
}

// Rounding a double's sum, product, quotient or root to f32 gives f32's own.
double FloatOp(Op op, double x, double y) {
  // clang-format off
  switch (op) {
    case Op::kNegate: return -x;
    case Op::kAbs: return std::abs(x);
    case Op::kFloor: return std::floor(x);
    case Op::kCeil: return std::ceil(x);
    case Op::kRound: return std::nearbyint(x);
    case Op::kTrunc: return std::trunc(x);
    case Op::kSqrt: return std::sqrt(x);
    case Op::kExp: return std::exp(x);
    case Op::kExpm1: return std::expm1(x);
    case Op::kLog: return std::log(x);
    case Op::kLog1p: return std::log1p(x);
    case Op::kLog2: return std::log2(x);
    case Op::kLog10: return std::log10(x);
    case Op::kSin: return std::sin(x);
    case Op::kCos: return std::cos(x);
    case Op::kTan: return std::tan(x);
    case Op::kTanh: return std::tanh(x);
    case Op::kErf: return std::erf(x);
    case Op::kAdd: return x + y;
    case Op::kSubtract: return x - y;
    case Op::kMultiply: return x * y;
    case Op::kDivide: return x / y;
    case Op::kRemainder: return std::fmod(x, y);
    case Op::kPow: return std::pow(x, y);
    case Op::kAtan2: return std::atan2(x, y);
    case Op::kMinimum: return x < y || std::isnan(x) ? x : y;
    default: return x > y || std::isnan(x) ? x : y;
  }
  // clang-format on
}

template <typename T>
bool Compare(Op op, T x, T y) {
  if (op == Op::kEqual) return x == y;
  if (op == Op::kNotEqual) return x != y;
  return op == Op::kLess ? x < y : x <= y;
}

}  // namespace

double ToDouble(Element x) {
  const auto half = static_cast<uint16_t>(x.bits);
  switch (x.dtype) {
    case DType::kF16:
      return static_cast<double>(strida::Half::FromBits(half));
    case DType::kBF16:
      return static_cast<double>(strida::BFloat16::FromBits(half));
    case DType::kF32:
      return std::bit_cast<float>(static_cast<uint32_t>(x.bits));
    default:
      return std::bit_cast<double>(x.bits);
  }
}

Element FromDouble(double value, DType dtype) {
  switch (dtype) {
    case DType::kF16:
      return {dtype, strida::Half(value).bits()};
    case DType::kBF16:
      return {dtype, strida::BFloat16(value).bits()};
    case DType::kF32:
      return {dtype, std::bit_cast<uint32_t>(static_cast<float>(value))};
    default:
      return {dtype, std::bit_cast<uint64_t>(value)};
  }
}

Element Cast(Element x, DType dtype) {
  if (IsFloat(x.dtype)) {
    const double value = ToDouble(x);
    if (dtype == DType::kBool) return {dtype, value != 0};
    return IsFloat(dtype) ? FromDouble(value, dtype) : Saturate(value, dtype);
  }
  const int128 value = ToInteger(x);
  if (dtype == DType::kBool) return {dtype, value != 0};
  // By way of a double, a large integer would round twice.
  if (dtype == DType::kF32) return FromDouble(static_cast<float>(value), dtype);
  return IsFloat(dtype) ? FromDouble(static_cast<double>(value), dtype)
                        : Wrap(value, dtype);
}

Element Apply(Op op, Element x, Element y) {
  const DType dtype = x.dtype;
  if (IsComparison(op)) {
    return {DType::kBool, IsFloat(dtype)
                              ? Compare(op, ToDouble(x), ToDouble(y))
                              : Compare(op, ToInteger(x), ToInteger(y))};
  }
  return IsFloat(dtype)
             ? FromDouble(FloatOp(op, ToDouble(x), ToDouble(y)), dtype)
             : Wrap(IntegerOp(op, ToInteger(x), ToInteger(y), Width(dtype)),
                    dtype);
}

bool IsNan(Element x) { return IsFloat(x.dtype) && std::isnan(ToDouble(x)); }

bool IsBefore(Element x, Element y) {
  return IsNan(y) ? !IsNan(x) : Apply(Op::kLess, x, y).bits != 0;
}

}  // namespace app
