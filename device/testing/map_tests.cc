// The Map kernel: layouts, sizes, sources and fusion.

#include <cmath>
#include <cstdint>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "strida/device/testing/arrangement.h"
#include "strida/device/testing/array.h"
#include "strida/device/testing/harness.h"
#include "strida/device/testing/tests.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/index.h"
#include "strida/tensor/core/layout.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/ops.h"

namespace strida::conformance {
namespace {

using enum Arrangement;
using enum DType;

void CheckMap(Harness& h, DType dtype, const Shape& shape, Arrangement first,
              Arrangement second, Arrangement out) {
  const Operand x = h.Upload(h.Whole(dtype, shape, -9, 9), first);
  const Operand y = h.Upload(h.Whole(dtype, shape, -9, 9), second);
  Array expected = x.host;
  for (int64_t i = 0; i < expected.size(); ++i) {
    expected.values[i] = x.host.values[i] * 3 + y.host.values[i];
  }
  h.ExpectAssigned(
      absl::StrCat(Label("x * 3 + y", x.host, first), " and ", NameOf(second)),
      x.tensor * 3 + y.tensor, expected, out);
}

void MapSizes(Harness& h) {
  for (const DType dtype : h.Supported({kU8, kF16, kF32, kF64})) {
    for (const int64_t size :
         {1,  2,  3,  4,   7,   8,    15,   17,   31,   33,
          63, 64, 65, 255, 257, 1023, 1025, 2049, 4099, 66001}) {
      CheckMap(h, dtype, size, kContiguous, kContiguous, kContiguous);
      CheckMap(h, dtype, size, kOffset, kContiguous, kOffset);
    }
  }
  CheckMap(h, kF32, 600'011, kContiguous, kOffset, kContiguous);
}

void MapLayouts(Harness& h) {
  for (const DType dtype : h.Supported({kI8, kBF16, kF32, kI64})) {
    for (const Arrangement arrangement : kInputArrangements) {
      for (const Shape& shape : {Shape{37, 70}, Shape{300, 3}}) {
        CheckMap(h, dtype, shape, arrangement, kContiguous, kContiguous);
        CheckMap(h, dtype, shape, kContiguous, arrangement,
                 ForOutput(arrangement));
      }
    }
  }
  for (const Arrangement arrangement : kInputArrangements) {
    CheckMap(h, kF32, {2, 3, 4, 5}, arrangement, kPadded, kReversed);
    CheckMap(h, kF32, {3, 130, 259}, arrangement, kContiguous, kContiguous);
  }
}

// Backends special-case plain copies, transposing ones above all.
void CopiesAndFills(Harness& h) {
  for (const DType dtype : h.Supported({kBool, kU8, kI16, kF32, kF64})) {
    for (const Arrangement arrangement : kInputArrangements) {
      const Operand x =
          h.Upload(h.Whole(dtype, {67, 133}, -99, 99), arrangement);
      h.ExpectAssigned(Label("copy", x.host, arrangement), x.tensor, x.host,
                       kContiguous);
    }
    for (const Arrangement arrangement : {kOffset, kPadded, kStepped}) {
      const Array ones = Broadcast({dtype, {}, {1}}, {5, 67});
      h.ExpectAssigned(Label("fill", ones), Ones(ones.shape, dtype, h.device()),
                       ones, arrangement);
    }
  }
}

void MapInPlace(Harness& h) {
  for (const Arrangement arrangement : {kContiguous, kReversed, kPadded}) {
    const Operand x = h.Upload(h.Whole(kF32, {70, 300}, -9, 9), arrangement);
    Array expected = x.host;
    for (double& value : expected.values) value = value * value + value;
    h.ExpectOk("Assign", Assign(x.tensor, x.tensor * x.tensor + x.tensor));
    h.ExpectHolds(Label("in place", x.host, arrangement), x, expected);
  }
}

void Positions(Harness& h) {
  for (const DType dtype : h.Supported({kI32, kI64})) {
    const Expr all = Reshape(Arange(70 * 90, dtype, h.device()), {70, 90});
    const Layout window{{43, 70}, {-2, 90}, 87};
    const std::vector<int64_t> offsets = Offsets(window);
    h.Expect(absl::StrCat("a view of Arange ", dtype),
             Slice(Transpose(all), {Range(87, 1, -2)}),
             {dtype, window.shape, {offsets.begin(), offsets.end()}});
  }
}

// One kernel serves both values, so a value kept from a launch shows.
void ScalarsOfEveryDType(Harness& h) {
  for (const double sign : {1, -1}) {
    std::vector<Check> checks;
    for (const absl::Span<const DType> family :
         {absl::MakeConstSpan(kIntegers), absl::MakeConstSpan(kFloats)}) {
      for (const DType dtype : h.Supported(family)) {
        const uint64_t bits =
            Encode(sign * (std::ldexp(5, BitWidth(dtype) / 2) + 3), dtype);
        checks.push_back({absl::StrCat("Full ", dtype),
                          Full(3, Decode(bits, dtype), dtype, h.device()),
                          Words{dtype, {bits, bits, bits}}});
      }
    }
    h.Expect(checks);
  }
}

void MultiplyAndAddRoundSeparately(Harness& h) {
  for (const DType dtype : h.Supported(kFloats)) {
    const Operand x = h.Upload(h.Uniform(dtype, 999, 1, 2));
    const Operand y = h.Upload(h.Uniform(dtype, 999, -4, -1));
    Array expected = x.host;
    for (int64_t i = 0; i < expected.size(); ++i) {
      const double a = x.host.values[i];
      expected.values[i] = Rounded(a * a, dtype) + y.host.values[i];
    }
    h.Expect(Label("x * x + y", x.host), x.tensor * x.tensor + y.tensor,
             expected);
  }
}

void FusedEqualsUnfused(Harness& h) {
  const Operand x = h.Upload(h.Uniform(kF32, {33, 130}, -3, 3));
  const Operand row = h.Upload(h.Uniform(kF32, 130, 1, 2));
  const auto formula = [&](absl::FunctionRef<Expr(const Expr&)> step) {
    const Expr a = step(step(x.tensor * row.tensor) - 0.3);
    const Expr b = step(step(Exp(a)) / row.tensor);
    const Expr c = step(AsType(step(AsType(b, kI16)), kF32));
    return Where(step(a > 0), step(Tanh(step(b - c))), step(Sqrt(b)));
  };
  const absl::StatusOr<Tensor<float>> unfused =
      Eval<float>(formula([](const Expr& part) -> Expr { return Eval(part); }));
  if (!h.ExpectOk("unfused", unfused.status())) return;
  const absl::StatusOr<std::vector<float>> values = unfused->ToVector();
  if (!h.ExpectOk("reading", values.status())) return;
  h.Expect("fused", formula([](const Expr& part) { return part; }),
           {kF32, x.host.shape, {values->begin(), values->end()}});
}

// More operands, scalars and live values than one kernel may have.
void ProgramsPastTheFusionLimits(Harness& h) {
  Array expected = Array::Zeros(kI32, 700);
  std::vector<Expr> terms;
  for (int term = 0; term < 70; ++term) {
    const Operand x = h.Upload(h.Whole(kI32, 700, -99, 99));
    terms.push_back(x.tensor * term);
    for (int64_t i = 0; i < expected.size(); ++i) {
      expected.values[i] += 2 * x.host.values[i] * term;
    }
  }
  Expr sum = 0;
  for (const Expr& term : terms) sum = sum + term;
  for (const Expr& term : terms) sum = sum + term;
  h.Expect("70 terms, twice", sum, expected);
}

}  // namespace

std::vector<Test> MapTests() {
  return {
      {"MapSizes", MapSizes},
      {"MapLayouts", MapLayouts},
      {"CopiesAndFills", CopiesAndFills},
      {"MapInPlace", MapInPlace},
      {"Positions", Positions},
      {"ScalarsOfEveryDType", ScalarsOfEveryDType},
      {"MultiplyAndAddRoundSeparately", MultiplyAndAddRoundSeparately},
      {"FusedEqualsUnfused", FusedEqualsUnfused},
      {"ProgramsPastTheFusionLimits", ProgramsPastTheFusionLimits},
  };
}

}  // namespace strida::conformance
