// Products of floats of two dtypes, of bytes, and by prepacked matrices.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "strida/device/testing/arrangement.h"
#include "strida/device/testing/array.h"
#include "strida/device/testing/factors.h"
#include "strida/device/testing/harness.h"
#include "strida/device/testing/tests.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/ops.h"

namespace strida::conformance {
namespace {

using enum Arrangement;
using enum DType;

constexpr DType kSummedInF32[] = {kF32, kF16, kBF16};
constexpr DType kBytes[] = {kU8, kI8};

struct Size {
  int64_t m, n, k;
};

// One row, a few and many, and one column.
constexpr Size kSizes[] = {
    {1, 131, 301}, {3, 70, 77}, {37, 67, 133}, {70, 1, 45}};

Factor Floats(Harness& h, DType dtype, const Shape& shape,
              const Storage& storage = {}) {
  return Stored(h, h.Whole(dtype, shape, -9, 9), storage);
}

Check ProductOf(const Factor& a, const Factor& b) {
  Array sums = Product(a.values, b.values);
  if (a.values.dtype != b.values.dtype) sums.dtype = kF32;
  return {absl::StrCat("MatMul", a.label, " by ", b.label),
          MatMul(a.expr, b.expr), std::move(sums)};
}

void CheckProduct(const Harness& h, const Factor& a, const Factor& b,
                  Arrangement out = kContiguous) {
  const Check check = ProductOf(a, b);
  h.ExpectAssigned(check.label, check.actual, std::get<Array>(check.expected),
                   out);
}

void MixedMatMulDTypes(Harness& h) {
  for (const DType left : h.Supported(kSummedInF32)) {
    for (const DType right : h.Supported(kSummedInF32)) {
      for (const auto [m, n, k] : kSizes) {
        const Factor a = Floats(h, left, {m, k});
        CheckProduct(h, a, Floats(h, right, {k, n}, {kTransposed, true}));
        if (left == right) continue;
        CheckProduct(h, a, Floats(h, right, {k, n}));
        CheckProduct(h, a, Floats(h, right, {k, n}, {kTransposed}));
      }
    }
  }
}

void MixedMatMulLayoutsAndBatches(Harness& h) {
  for (const Arrangement arrangement : kInputArrangements) {
    for (const int64_t m : {1, 19}) {
      CheckProduct(h, Floats(h, kF32, {m, 45}, {arrangement}),
                   Floats(h, kBF16, {45, 35}, {arrangement}),
                   ForOutput(arrangement));
    }
  }
  CheckProduct(h, Floats(h, kF32, {3, 9, 33}), Floats(h, kF16, {3, 33, 20}));
  CheckProduct(h, Floats(h, kF16, {9, 33}), Floats(h, kF32, {3, 33, 20}));
  for (const DType left : h.Supported({kF32, kBF16})) {
    CheckProduct(h, Floats(h, left, {3, 5, 33}, {kPadded}),
                 Floats(h, kBF16, {33, 70}, {.prepacked = true}), kPadded);
    for (const int64_t m : {2, 20}) {
      CheckProduct(h, Floats(h, left, {m, 2101}),
                   Floats(h, kBF16, {2101, 35}, {.prepacked = true}));
    }
  }
}

// Neither operand may be rounded to the other's dtype.
void MixedMatMulKeepsItsPrecision(Harness& h) {
  constexpr int64_t kDepth = 130;
  for (const auto& [left, right] :
       {std::pair(kF32, kBF16), {kF32, kF16}, {kBF16, kF16}, {kF16, kF32}}) {
    for (const auto& [m, prepacked] :
         {std::pair(1, true), {20, true}, {20, false}}) {
      Check check = ProductOf(Stored(h, h.Uniform(left, {m, kDepth}, 0, 1), {}),
                              Stored(h, h.Uniform(right, {kDepth, 35}, 0, 1),
                                     {.prepacked = prepacked}));
      auto& sums = std::get<Array>(check.expected);
      for (const double sum : sums.values) {
        sums.bounds.push_back(std::sqrt(kDepth) * Epsilon(kF32) * sum);
      }
      h.Expect({check});
    }
  }
}

// Nothing may leak into another row or column, or out of a tile's padding.
void MixedMatMulOfSpecialValues(Harness& h) {
  for (const DType dtype : h.Supported({kF16, kBF16})) {
    for (const int64_t m : {2, 19}) {
      Array a = h.Whole(kF32, {m, 21}, -2, 2);
      Array b = h.Whole(dtype, {21, 37}, -2, 2);
      a.values[21] = INFINITY;
      b.values[20 * 37 + 36] = NAN;
      b.values[37] = -INFINITY;
      CheckProduct(h, Stored(h, a, {}), Stored(h, b, {.prepacked = true}));
    }
  }
}

void MixedMatMulEpilogues(Harness& h) {
  for (const auto [m, n, k] : {Size{1, 90, 600}, Size{21, 35, 1100}}) {
    for (const bool prepacked : {false, true}) {
      const Check product =
          ProductOf(Floats(h, kF32, {m, k}),
                    Floats(h, kBF16, {k, n}, {kTransposed, prepacked}));
      const Operand bias = h.Upload(h.Whole(kF32, n, -9, 9));
      const Operand c = h.Upload(h.Whole(kF32, {m, n}, -9, 9));
      Array expected = std::get<Array>(product.expected);
      for (int64_t i = 0; i < expected.size(); ++i) {
        double& sum = expected.values[i];
        sum = std::max(sum + bias.host.values[i % n], 0.0) + c.host.values[i];
      }
      h.ExpectOk("Assign", Assign(c.tensor, Relu(product.actual + bias.tensor) +
                                                c.tensor));
      h.ExpectHolds(product.label, c, expected);
    }
  }
}

void TakeFromPrepacked(Harness& h) {
  constexpr int64_t kRows = 71, kColumns = 83;
  const Array picks{kI32, 5, {70, 0, -3, 33, 33}};
  const Expr indices = h.Upload(picks).tensor;
  for (const DType dtype : h.Supported({kF32, kF16, kBF16, kI8, kU8})) {
    const Factor x = Stored(h, h.Whole(dtype, {kRows, kColumns}, -99, 99),
                            {.prepacked = true});
    Array rows{dtype, {picks.size(), kColumns}};
    Array columns{dtype, {picks.size(), kRows}};
    for (const double pick : picks.values) {
      const auto at = [&](int64_t size) {
        return (static_cast<int64_t>(pick) + size) % size;
      };
      for (int64_t i = 0; i < kColumns; ++i) {
        rows.values.push_back(x.values.values[at(kRows) * kColumns + i]);
      }
      for (int64_t i = 0; i < kRows; ++i) {
        columns.values.push_back(x.values.values[i * kColumns + at(kColumns)]);
      }
    }
    h.Expect({{"rows of " + x.label, Take(x.expr, indices, 0), rows},
              {"columns of " + x.label, Take(Transpose(x.expr), indices, 0),
               columns},
              {"all of " + x.label, x.expr, x.values}});
  }
}

void ByteMatMulSignsAndZeroPoints(Harness& h) {
  int turn = 0;
  for (const DType left : kBytes) {
    for (const DType right : kBytes) {
      for (const auto [m, n, k] : kSizes) {
        const std::optional<Shape> of_a[] = {{}, Shape(), Shape{m, 1}};
        const std::optional<Shape> of_b[] = {{}, Shape(), Shape{n}};
        // Each storage meets all nine pairs of zero points in turn.
        int pair = turn++;
        for (const Storage& storage :
             {Storage{}, {kTransposed}, {.prepacked = true}}) {
          CheckProduct(h,
                       Centered(h, AnyBytes(h, left, {m, k}), of_a[pair % 3]),
                       Centered(h, AnyBytes(h, right, {k, n}),
                                of_b[pair / 3 % 3], storage));
          pair += 4;
        }
      }
    }
  }
}

void ByteMatMulLayoutsAndBatches(Harness& h) {
  const auto bytes = [&](DType dtype, const Shape& shape, const Shape& zeros,
                         const Storage& storage = {}) {
    return Centered(h, AnyBytes(h, dtype, shape), zeros, storage);
  };
  for (const Arrangement arrangement : kInputArrangements) {
    for (const int64_t m : {1, 19}) {
      CheckProduct(h, bytes(kU8, {m, 45}, {m, 1}, {arrangement}),
                   bytes(kI8, {45, 35}, {35}, {arrangement}),
                   ForOutput(arrangement));
    }
  }
  CheckProduct(h, bytes(kU8, {3, 9, 33}, {3, 9, 1}),
               bytes(kU8, {3, 33, 20}, {3, 1, 20}));
  CheckProduct(h, bytes(kI8, {9, 33}, {9, 1}), bytes(kI8, {3, 33, 20}, {20}));
  CheckProduct(h, bytes(kU8, {3, 9, 33}, {3, 1, 1}, {kPadded}),
               bytes(kI8, {33, 20}, {20}, {.prepacked = true}));
}

// Two such products overflow 16 bits, and their sum is past what f32 counts.
void ByteMatMulOfExtremes(Harness& h) {
  constexpr int64_t kDepth = 2103;
  const auto filled = [&](int value, const Shape& shape, bool prepacked) {
    return Centered(h, FilledBytes(value, shape), {}, {.prepacked = prepacked});
  };
  for (const auto& [left, right] : {std::pair(255, -128),
                                    {255, 127},
                                    {255, 255},
                                    {-128, -128},
                                    {-128, 255}}) {
    for (const int64_t m : {1, 9}) {
      CheckProduct(h, filled(left, {m, kDepth}, false),
                   filled(right, {kDepth, 17}, left == 255));
    }
  }
  // A zero point need not be a byte, and sums wrap.
  const Operand zero = h.Upload(h.Whole(kI32, {5, 1}, -1e7, 1e7));
  Factor a = Centered(h, AnyBytes(h, kU8, {5, 77}), {});
  a.expr = a.expr - zero.tensor;
  a.values = Less(a.values, zero.host);
  CheckProduct(h, a, Centered(h, AnyBytes(h, kI8, {77, 19}), Shape{19}));
}

// With constant weights in a Plan.
void ByteMatMulRequantizes(Harness& h) {
  for (const auto [m, n, k] : {Size{1, 90, 600}, Size{21, 35, 1100}}) {
    for (const bool prepacked : {false, true}) {
      const Operand a = h.Upload(AnyBytes(h, kU8, {m, k}));
      const Factor b = Centered(h, h.Whole(kI8, {k, n}, -127, 127), {},
                                {.prepacked = prepacked});
      const Expr input = Placeholder({m, k}, kU8, h.device());
      ExpectRequantized(h, "MatMul by " + b.label, input, a,
                        MatMul(AsType(input, kI32) - 120, b.expr),
                        Product(Less(a.host, {kU8, {}, {120}}), b.values), n);
    }
  }
}

}  // namespace

std::vector<Test> NarrowMatMulTests() {
  return {
      {"MixedMatMulDTypes", MixedMatMulDTypes},
      {"MixedMatMulLayoutsAndBatches", MixedMatMulLayoutsAndBatches},
      {"MixedMatMulKeepsItsPrecision", MixedMatMulKeepsItsPrecision},
      {"MixedMatMulOfSpecialValues", MixedMatMulOfSpecialValues},
      {"MixedMatMulEpilogues", MixedMatMulEpilogues},
      {"TakeFromPrepacked", TakeFromPrepacked},
      {"ByteMatMulSignsAndZeroPoints", ByteMatMulSignsAndZeroPoints},
      {"ByteMatMulLayoutsAndBatches", ByteMatMulLayoutsAndBatches},
      {"ByteMatMulOfExtremes", ByteMatMulOfExtremes},
      {"ByteMatMulRequantizes", ByteMatMulRequantizes},
  };
}

}  // namespace strida::conformance
