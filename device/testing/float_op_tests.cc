// Every elementwise instruction on floats.

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "strida/device/testing/array.h"
#include "strida/device/testing/harness.h"
#include "strida/device/testing/special_values.h"
#include "strida/device/testing/tests.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/ops.h"

namespace strida::conformance {
namespace {

// docs/accuracy.md states these.
constexpr double kTranscendentalUlps = 4;
constexpr double kApproximateDivisionUlps = 3;

enum class Accuracy : uint8_t {
  kExact,
  kExactButForZeroSign,
  kDivision,
  kTranscendental,
  kBoolean,
};
using enum Accuracy;

struct UnaryOp {
  const char* name;
  Expr (*build)(const Expr&);
  double (*reference)(double);
  Accuracy accuracy = kTranscendental;
};

struct BinaryOp {
  const char* name;
  Expr (*build)(const Expr&, const Expr&);
  double (*reference)(double, double);
  Accuracy accuracy = kTranscendental;
};

constexpr UnaryOp kUnaryOps[] = {
    {"Negative", Negative, [](double x) { return -x; }, kExact},
    {"Abs", Abs, [](double x) { return std::abs(x); }, kExact},
    {"Floor", Floor, [](double x) { return std::floor(x); }, kExact},
    {"Ceil", Ceil, [](double x) { return std::ceil(x); }, kExact},
    {"Round", Round, [](double x) { return std::nearbyint(x); }, kExact},
    {"Trunc", Trunc, [](double x) { return std::trunc(x); }, kExact},
    {"Sqrt", Sqrt, [](double x) { return std::sqrt(x); }, kDivision},
    {"Exp", Exp, [](double x) { return std::exp(x); }},
    {"Expm1", Expm1, [](double x) { return std::expm1(x); }},
    {"Log", Log, [](double x) { return std::log(x); }},
    {"Log1p", Log1p, [](double x) { return std::log1p(x); }},
    {"Log2", Log2, [](double x) { return std::log2(x); }},
    {"Log10", Log10, [](double x) { return std::log10(x); }},
    {"Sin", Sin, [](double x) { return std::sin(x); }},
    {"Cos", Cos, [](double x) { return std::cos(x); }},
    {"Tan", Tan, [](double x) { return std::tan(x); }},
    {"Tanh", Tanh, [](double x) { return std::tanh(x); }},
    {"Erf", Erf, [](double x) { return std::erf(x); }},
};

constexpr BinaryOp kBinaryOps[] = {
    {"Add", Add, [](double x, double y) { return x + y; }, kExact},
    {"Subtract", Subtract, [](double x, double y) { return x - y; }, kExact},
    {"Multiply", Multiply, [](double x, double y) { return x * y; }, kExact},
    {"Divide", Divide, [](double x, double y) { return x / y; }, kDivision},
    {"Fmod", Fmod, [](double x, double y) { return std::fmod(x, y); }, kExact},
    {"Pow", Pow, [](double x, double y) { return std::pow(x, y); }},
    {"Atan2", Atan2, [](double y, double x) { return std::atan2(y, x); }},
    {"Minimum", Minimum,
     [](double x, double y) { return x < y || std::isnan(x) ? x : y; },
     kExactButForZeroSign},
    {"Maximum", Maximum,
     [](double x, double y) { return x > y || std::isnan(x) ? x : y; },
     kExactButForZeroSign},
    {"Equal", Equal, [](double x, double y) -> double { return x == y; },
     kBoolean},
    {"NotEqual", NotEqual, [](double x, double y) -> double { return x != y; },
     kBoolean},
    {"Less", Less, [](double x, double y) -> double { return x < y; },
     kBoolean},
    {"LessEqual", LessEqual,
     [](double x, double y) -> double { return x <= y; }, kBoolean},
};

double AllowedUlps(const Harness& h, Accuracy accuracy, DType dtype) {
  const bool approximate =
      accuracy == kTranscendental ||
      (accuracy == kDivision && h.target().approximate_division);
  if (!approximate) return 0;
  if (SizeOf(dtype) == 2) return 1;  // Computed in f32, and rounded.
  const double ulps =
      accuracy == kDivision ? kApproximateDivisionUlps : kTranscendentalUlps;
  return dtype == DType::kF64 ? ulps + 1 : ulps;  // The reference's own error.
}

Array Expectation(const Harness& h, Accuracy accuracy, DType dtype,
                  std::vector<double> values) {
  Array expected{.dtype = accuracy == kBoolean ? DType::kBool : dtype,
                 .shape = values.size(),
                 .values = std::move(values),
                 .signed_zeros = accuracy != kExactButForZeroSign};
  if (const double ulps = AllowedUlps(h, accuracy, dtype); ulps > 0) {
    for (const double value : expected.values) {
      expected.bounds.push_back(ulps * Ulp(value, dtype));
    }
  }
  return expected;
}

void CheckFloatOps(Harness& h, DType dtype) {
  if (!h.Supports(dtype)) return h.Skip("the device refuses the dtype");
  const OperandPairs pairs = MakePairs(h, dtype);
  const Tensor<> x = h.Upload(pairs.x);
  const Tensor<> y = h.Upload(pairs.y);
  const auto element = [&](const Words& words, size_t i) {
    return Decode(words.bits[i], dtype).real();
  };
  std::vector<double> values(pairs.x.bits.size());
  std::vector<Check> checks;
  for (const UnaryOp& op : kUnaryOps) {
    for (size_t i = 0; i < values.size(); ++i) {
      values[i] = op.reference(element(pairs.x, i));
    }
    checks.push_back({op.name,
                      op.build(x),
                      Expectation(h, op.accuracy, dtype, values),
                      {&pairs.x}});
  }
  for (const BinaryOp& op : kBinaryOps) {
    for (size_t i = 0; i < values.size(); ++i) {
      values[i] = op.reference(element(pairs.x, i), element(pairs.y, i));
    }
    checks.push_back({op.name,
                      op.build(x, y),
                      Expectation(h, op.accuracy, dtype, values),
                      {&pairs.x, &pairs.y}});
  }
  h.Expect(checks);
}

void F16Ops(Harness& h) { CheckFloatOps(h, DType::kF16); }
void BF16Ops(Harness& h) { CheckFloatOps(h, DType::kBF16); }
void F32Ops(Harness& h) { CheckFloatOps(h, DType::kF32); }
void F64Ops(Harness& h) { CheckFloatOps(h, DType::kF64); }

// A compiler that assumes real-number algebra folds each of these.
void FloatsAreNotSimplified(Harness& h) {
  for (const DType dtype : h.Supported({DType::kF32, DType::kF64})) {
    const double big = 4 / Epsilon(dtype);
    const Operand x = h.Upload({dtype, 4, {1, -0.0, INFINITY, NAN}});
    const Expr same = x.tensor;
    const auto exactly = [&](std::vector<double> values) {
      return Expectation(h, kExact, dtype, std::move(values));
    };
    h.Expect({
        {"x - x", x.tensor - same, exactly({0, 0, NAN, NAN})},
        {"x * 0", x.tensor * 0, exactly({0, -0.0, NAN, NAN})},
        {"x + 0", x.tensor + 0, exactly({1, 0, INFINITY, NAN})},
        {"x + big - big", x.tensor + big - big, exactly({0, 0, INFINITY, NAN})},
        {"x == x", x.tensor == same, Array{DType::kBool, 4, {1, 1, 1, 0}}},
        {"not x < 2", LogicalNot(x.tensor < 2),
         Array{DType::kBool, 4, {0, 0, 1, 1}}},
    });
  }
}

}  // namespace

std::vector<Test> FloatOpTests() {
  return {
      {"F16Ops", F16Ops},
      {"BF16Ops", BF16Ops},
      {"F32Ops", F32Ops},
      {"F64Ops", F64Ops},
      {"FloatsAreNotSimplified", FloatsAreNotSimplified},
  };
}

}  // namespace strida::conformance
