// Every elementwise instruction on integers and bool.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/numeric/int128.h"
#include "absl/strings/str_cat.h"
#include "strida/device/testing/array.h"
#include "strida/device/testing/harness.h"
#include "strida/device/testing/special_values.h"
#include "strida/device/testing/tests.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/scalar.h"
#include "strida/tensor/ops.h"

namespace strida::conformance {
namespace {

// Holds every operand, and is wrapped to the dtype afterwards.
using Wide = absl::int128;

Wide WrappingProduct(Wide x, Wide y) {
  return static_cast<uint64_t>(x) * static_cast<uint64_t>(y);
}

Wide FlooredQuotient(Wide x, Wide y) {
  if (y == 0) return 0;
  return x / y - (x % y != 0 && (x < 0) != (y < 0) ? 1 : 0);
}

Wide Power(Wide base, Wide exponent) {
  if (exponent < 0 && base != 1 && base != -1) return 0;
  Wide result = 1;
  for (auto bits = static_cast<uint64_t>(exponent); bits != 0; bits /= 2) {
    if (bits % 2 == 1) result = WrappingProduct(result, base);
    base = WrappingProduct(base, base);
  }
  return result;
}

// Shifting by 64 moves every bit of any dtype out.
int ShiftCount(Wide count) {
  return count < 0 || count > 64 ? 64 : static_cast<int>(count);
}

struct IntegerOp {
  const char* name;
  Expr (*build)(const Expr&, const Expr&);
  Wide (*reference)(Wide, Wide);
  bool takes_bool = false;
  bool gives_bool = false;
};

constexpr IntegerOp kOps[] = {
    {"Negative", [](const Expr& x, const Expr&) { return -x; },
     [](Wide x, Wide) { return -x; }},
    {"Abs", [](const Expr& x, const Expr&) { return Abs(x); },
     [](Wide x, Wide) { return x < 0 ? -x : x; }},
    {"Add", Add, [](Wide x, Wide y) { return x + y; }},
    {"Subtract", Subtract, [](Wide x, Wide y) { return x - y; }},
    {"Multiply", Multiply, WrappingProduct},
    {"FloorDivide", FloorDivide, FlooredQuotient},
    {"Remainder", Remainder,
     [](Wide x, Wide y) { return y == 0 ? 0 : x - FlooredQuotient(x, y) * y; }},
    {"Fmod", Fmod, [](Wide x, Wide y) { return y == 0 ? 0 : x % y; }},
    {"Pow", Pow, Power},
    {"Minimum", Minimum, [](Wide x, Wide y) { return std::min(x, y); }},
    {"Maximum", Maximum, [](Wide x, Wide y) { return std::max(x, y); }},
    {"BitwiseLeftShift", BitwiseLeftShift,
     [](Wide x, Wide y) { return Wide(absl::uint128(x) << ShiftCount(y)); }},
    {"BitwiseRightShift", BitwiseRightShift,
     [](Wide x, Wide y) { return x >> ShiftCount(y); }},
    {"BitwiseInvert", [](const Expr& x, const Expr&) { return ~x; },
     [](Wide x, Wide) { return ~x; }, true},
    {"BitwiseAnd", BitwiseAnd, [](Wide x, Wide y) { return x & y; }, true},
    {"BitwiseOr", BitwiseOr, [](Wide x, Wide y) { return x | y; }, true},
    {"BitwiseXor", BitwiseXor, [](Wide x, Wide y) { return x ^ y; }, true},
    {"Equal", Equal, [](Wide x, Wide y) { return Wide(x == y); }, true, true},
    {"NotEqual", NotEqual, [](Wide x, Wide y) { return Wide(x != y); }, true,
     true},
    {"Less", Less, [](Wide x, Wide y) { return Wide(x < y); }, true, true},
    {"LessEqual", LessEqual, [](Wide x, Wide y) { return Wide(x <= y); }, true,
     true},
};

Wide Widen(uint64_t bits, DType dtype) {
  const uint64_t extended = Decode(bits, dtype).BitsAs(DType::kU64);
  if (KindOf(dtype) != DTypeKind::kSigned) return extended;
  return static_cast<int64_t>(extended);
}

uint64_t Wrap(Wide value, DType dtype) {
  const auto bits = static_cast<uint64_t>(value);
  return dtype == DType::kBool ? bits & 1 : Scalar(bits).BitsAs(dtype);
}

void CheckIntegerOps(Harness& h, DType dtype) {
  const OperandPairs pairs = MakePairs(h, dtype);
  const Tensor<> x = h.Upload(pairs.x);
  const Tensor<> y = h.Upload(pairs.y);
  std::vector<Check> checks;
  const auto add = [&](std::string_view name, Expr actual, DType result,
                       absl::FunctionRef<Wide(Wide, Wide)> reference) {
    Words expected{result};
    for (size_t i = 0; i < pairs.x.bits.size(); ++i) {
      expected.bits.push_back(Wrap(reference(Widen(pairs.x.bits[i], dtype),
                                             Widen(pairs.y.bits[i], dtype)),
                                   result));
    }
    checks.push_back({absl::StrCat(name, " ", dtype),
                      std::move(actual),
                      std::move(expected),
                      {&pairs.x, &pairs.y}});
  };
  for (const IntegerOp& op : kOps) {
    if (dtype == DType::kBool && !op.takes_bool) continue;
    add(op.name, op.build(x, y), op.gives_bool ? DType::kBool : dtype,
        op.reference);
  }
  if (dtype != DType::kBool) {
    // A narrow result must wrap before it is used, not only when it is stored.
    add("x + y < x", x + y < x, DType::kBool, [&](Wide a, Wide b) {
      return Wide(Widen(Wrap(a + b, dtype), dtype) < a);
    });
  }
  h.Expect(checks);
}

void IntegerOps(Harness& h) {
  for (const DType dtype : h.Supported(kIntegers)) CheckIntegerOps(h, dtype);
}

void BoolOps(Harness& h) { CheckIntegerOps(h, DType::kBool); }

void AnyNonZeroByteIsTrue(Harness& h) {
  const Tensor<> x = h.Upload(Words{DType::kBool, {0, 1, 2, 128, 255}});
  const Tensor<> y = h.Upload(Words{DType::kBool, {0, 2, 1, 0, 4}});
  h.Expect({
      {"x & y", x & y, Words{DType::kBool, {0, 1, 1, 0, 1}}},
      {"x == y", x == y, Words{DType::kBool, {1, 1, 1, 0, 1}}},
      {"~x", ~x, Words{DType::kBool, {1, 0, 0, 0, 0}}},
      {"as i32", AsType(x, DType::kI32), Words{DType::kI32, {0, 1, 1, 1, 1}}},
  });
}

}  // namespace

std::vector<Test> IntegerOpTests() {
  return {
      {"IntegerOps", IntegerOps},
      {"BoolOps", BoolOps},
      {"AnyNonZeroByteIsTrue", AnyNonZeroByteIsTrue},
  };
}

}  // namespace strida::conformance
