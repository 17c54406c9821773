// Products by quantized matrices, and their rows.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "strida/device/testing/arrangement.h"
#include "strida/device/testing/array.h"
#include "strida/device/testing/factors.h"
#include "strida/device/testing/harness.h"
#include "strida/device/testing/tests.h"
#include "strida/tensor/backend/block_format.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/index.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/quantized/quantized_ops.h"
#include "strida/tensor/quantized/quantized_tensor.h"

namespace strida::conformance {
namespace {

using enum Arrangement;
using enum DType;

constexpr int64_t kWholeRow = 1 << 20;
constexpr int64_t kRoundedBlock = 32;
constexpr std::array<int8_t, 16> kLevels = {
    -128, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 127};

struct Scheme {
  BlockFormat format;
  DType scale_dtype = kF16;
  bool zero_points = false;
  bool offsets = false;
};

// The first ones are GGUF's and ONNX's.
constexpr Scheme kSchemes[] = {
    {{.bits = 4, .zero_point = 8}},
    {{.bits = 8, .zero_point = 128}},
    {.format = {.bits = 4, .group = 8}, .offsets = true},
    {{.bits = 6, .block = 16, .group = 16, .zero_point = 32}},
    {{.bits = 5, .zero_point = 16}},
    {.format = {.bits = 5}, .offsets = true},
    {.format = {.bits = 2, .block = 16, .group = 16}, .offsets = true},
    {{.bits = 3, .block = 16, .group = 16, .zero_point = 4}},
    {{.bits = 4, .levels = kLevels}, kBF16},
    {{.bits = 4, .block = 64}, kF32, /*zero_points=*/true},
    {{.bits = 8, .block = kWholeRow}, kF32, /*zero_points=*/true},
    {.format = {.bits = 8, .block = 16, .zero_point = 255},
     .scale_dtype = kBF16,
     .zero_points = true,
     .offsets = true},
    {.format = {.bits = 4,
                .block = 96,
                .group = 2,
                .zero_point = 3,
                .levels = kLevels},
     .scale_dtype = kF32,
     .zero_points = true,
     .offsets = true},
};

// A matrix of k by n, in blocks along k.
struct Weights {
  std::string label;
  Expr expr;
  Array values;
  // Of the terms of each value, which a kernel may sum apart.
  Array magnitudes;
};

// Its scales have few enough bits that every value is exact in f32.
Weights MakeWeights(Harness& h, const Scheme& scheme, int64_t k, int64_t n) {
  const BlockFormat& format = scheme.format;
  const int64_t group = format.block * format.group;
  const Shape blocks = {(k - 1) / format.block + 1, n};
  const auto scales_like = [&] {
    Array scales =
        h.Whole(scheme.scale_dtype, {(k - 1) / group + 1, n}, -40, 40);
    for (double& scale : scales.values) scale /= 64;
    return scales;
  };
  const double top = (1 << format.bits) - 1;
  const Array codes = h.Whole(kU8, {k, n}, 0, top);
  const Array scales = scales_like();
  const Array offsets = scales_like();
  const Array zero_points = h.Whole(kU8, blocks, 0, top);
  const Array scale_factors = AnyBytes(h, kI8, blocks);
  const Array offset_factors = AnyBytes(h, kI8, blocks);

  const bool has_factors = format.group > 1;
  QuantizedParts parts{h.Upload(codes).tensor, h.Upload(scales).tensor};
  if (scheme.zero_points) parts.zero_points = h.Upload(zero_points).tensor;
  if (scheme.offsets) parts.offsets = h.Upload(offsets).tensor;
  if (has_factors) parts.scale_factors = h.Upload(scale_factors).tensor;
  if (has_factors && scheme.offsets) {
    parts.offset_factors = h.Upload(offset_factors).tensor;
  }
  const absl::StatusOr<QuantizedTensor> packed =
      QuantizedTensor::FromParts(format, parts, 0);
  Weights weights{
      absl::StrCat(codes.shape, " of ", format.bits, " bits in ", format.group,
                   " x ", format.block, " with ", scheme.scale_dtype),
      packed.ok() ? Dequantize(*packed) : Expr(packed.status()),
      {kF32, codes.shape},
      {kF32, codes.shape}};
  for (int64_t i = 0; i < k * n; ++i) {
    const int64_t in_blocks = i / n / format.block * n + i % n;
    const int64_t in_groups = i / n / group * n + i % n;
    double level = codes.values[i];
    if (format.levels) level = (*format.levels)[static_cast<int>(level)];
    double zero = format.zero_point;
    if (scheme.zero_points) zero += zero_points.values[in_blocks];
    double scale = scales.values[in_groups];
    double offset = scheme.offsets ? offsets.values[in_groups] : 0;
    if (has_factors) {
      scale *= scale_factors.values[in_blocks];
      offset *= offset_factors.values[in_blocks];
    }
    weights.values.values.push_back(scale * (level - zero) + offset);
    weights.magnitudes.values.push_back(
        std::abs(scale) * (std::abs(level) + zero) + std::abs(offset));
  }
  return weights;
}

// Each block that RoundToInt8 sees has a step of its own, a power of two, so
// that a value's rounding does not hang on that of a quotient.
Array Activations(Harness& h, const Shape& shape) {
  Array a = h.Uniform(kF32, shape, -127, 127);
  const int64_t k = shape.dims().back();
  double step = 1;
  for (int64_t i = 0; i < a.size(); ++i) {
    double& value = a.values[i];
    if (i % 5 == 0 && !h.target().approximate_division) {
      value = std::floor(value) + 0.5;
    } else if (std::abs(value - std::round(value)) > 0.49) {
      value = std::round(value);
    }
    const int64_t column = i % k;
    if (column % kRoundedBlock == 0) step = 0x1p-7 * (1 << h.RandomBits() % 3);
    if (column % kRoundedBlock == i / k % kRoundedBlock || column == k - 1) {
      value = std::copysign(127, value);
    }
    value *= step;
  }
  return a;
}

Array RoundedToInt8(Array a) {
  const int64_t k = a.shape.dims().back();
  for (int64_t start = 0, end = 0; start < a.size(); start = end) {
    end = start + std::min(kRoundedBlock, k - start % k);
    double peak = 0;
    for (int64_t i = start; i < end; ++i) {
      peak = std::isfinite(a.values[i]) ? std::max(peak, std::abs(a.values[i]))
                                        : NAN;
    }
    for (int64_t i = start; i < end; ++i) {
      const double step = peak / 127;
      a.values[i] =
          peak < 0x1p-120 ? 0 : std::nearbyint(a.values[i] / step) * step;
    }
  }
  return a;
}

Array BoundedProduct(Array a, const Weights& b) {
  Array sums = Product(a, b.values);
  for (double& value : a.values) value = 8 * Epsilon(kF32) * std::abs(value);
  sums.bounds = Product(a, b.magnitudes).values;
  return sums;
}

// `a @ b`, and the same with `a` rounded.
std::array<Check, 2> Products(const Harness& h, const Array& a,
                              const Weights& b,
                              Arrangement arrangement = kContiguous) {
  const Operand x = h.Upload(a, arrangement);
  const std::string label =
      absl::StrCat(Label("MatMul", a, arrangement), " by ", b.label);
  return {{{label, MatMul(x.tensor, b.expr), BoundedProduct(x.host, b)},
           {"rounded " + label, MatMul(RoundToInt8(x.tensor), b.expr),
            BoundedProduct(RoundedToInt8(x.host), b)}}};
}

void CheckProducts(const Harness& h, const Array& a, const Weights& b,
                   Arrangement arrangement = kContiguous) {
  for (const Check& check : Products(h, a, b, arrangement)) {
    h.ExpectAssigned(check.label, check.actual, std::get<Array>(check.expected),
                     ForOutput(arrangement));
  }
}

void QuantizedMatMulFormats(Harness& h) {
  constexpr int64_t kDepth = 301;
  for (const Scheme& scheme : kSchemes) {
    const Weights b = MakeWeights(h, scheme, kDepth, 37);
    for (const int64_t m : {1, 3, 21}) {
      CheckProducts(h, Activations(h, {m, kDepth}), b);
    }
  }
}

void QuantizedMatMulSizes(Harness& h) {
  int turn = 0;
  for (const auto& [m, n, k] :
       std::vector<std::array<int64_t, 3>>{{1, 1, 1},
                                           {2, 16, 32},
                                           {5, 1, 70},
                                           {7, 64, 256},
                                           {1, 150, 512},
                                           {8, 20, 17},
                                           {1, 33, 4200},
                                           {13, 17, 2100},
                                           {135, 83, 96},
                                           {4, 530, 64}}) {
    CheckProducts(h, Activations(h, {m, k}),
                  MakeWeights(h, kSchemes[turn++], k, n));
  }
}

void QuantizedMatMulLayoutsAndBatches(Harness& h) {
  constexpr int64_t kDepth = 77;
  const Weights b = MakeWeights(h, kSchemes[0], kDepth, 50);
  for (const int64_t m : {2, 19}) {
    for (const Arrangement arrangement :
         {kOffset, kTransposed, kReversed, kPadded, kStepped}) {
      CheckProducts(h, Activations(h, {m, kDepth}), b, arrangement);
    }
    CheckProducts(h, Activations(h, {3, m, kDepth}), b);
    CheckProducts(h, Activations(h, {3, m, kDepth}), b, kPadded);

    const Operand a = h.Upload(Activations(h, {m, kDepth}));
    const Expr left = Transpose(b.expr);
    h.Expect({{"on the left", Transpose(MatMul(left, Transpose(a.tensor))),
               BoundedProduct(a.host, b)},
              {"rounded on the left",
               Transpose(MatMul(left, Transpose(RoundToInt8(a.tensor)))),
               BoundedProduct(RoundedToInt8(a.host), b)},
              {"in slices",
               Concat({MatMul(a.tensor, Slice(b.expr, {kAll, Range(0, 16)})),
                       MatMul(a.tensor, Slice(b.expr, {kAll, Range(16, 45)})),
                       MatMul(a.tensor, Slice(b.expr, {kAll, Range(45, 50)}))},
                      1),
               BoundedProduct(a.host, b)}});
  }
}

// The sums are f32 all the same.
void QuantizedMatMulOfNarrowRows(Harness& h) {
  constexpr int64_t kDepth = 100;
  const Weights b = MakeWeights(h, kSchemes[2], kDepth, 21);
  for (const DType dtype : h.Supported({kF16, kBF16})) {
    for (const int64_t m : {2, 19}) {
      const Operand a = h.Upload(h.Uniform(dtype, {m, kDepth}, -100, 100));
      Array wide = a.host;
      wide.dtype = kF32;
      h.Expect(absl::StrCat(m, " rows of ", dtype, " by ", b.label),
               MatMul(a.tensor, b.expr), BoundedProduct(wide, b));
    }
  }
}

// A NaN stays in its row, and a block of zeros has no step to divide by.
void QuantizedMatMulOfSpecialValues(Harness& h) {
  constexpr int64_t kDepth = 70;
  const Weights b = MakeWeights(h, kSchemes[0], kDepth, 19);
  for (const int64_t m : {3, 19}) {
    Array a = Activations(h, {m, kDepth});
    std::fill_n(a.values.begin(), kRoundedBlock, 0);
    std::fill_n(a.values.begin() + kRoundedBlock, kRoundedBlock, 0x1p-125);
    a.values[kDepth + 1] = NAN;
    CheckProducts(h, a, b);
    a.values[kDepth + 1] = INFINITY;
    h.Expect({Products(h, a, b)[1]});
  }
}

void QuantizedMatMulEpilogues(Harness& h) {
  constexpr int64_t kDepth = 1100, kColumns = 35;
  const Weights b = MakeWeights(h, kSchemes[5], kDepth, kColumns);
  const Operand bias = h.Upload(h.Whole(kF32, kColumns, -9, 9));
  for (const int64_t m : {1, 19}) {
    for (const Check& product : Products(h, Activations(h, {m, kDepth}), b)) {
      const Operand c = h.Upload(h.Whole(kF32, {m, kColumns}, -9, 9));
      Array expected = std::get<Array>(product.expected);
      for (int64_t i = 0; i < expected.size(); ++i) {
        double& sum = expected.values[i];
        sum = std::max(sum + bias.host.values[i % kColumns], 0.0) +
              c.host.values[i];
      }
      h.ExpectOk("Assign", Assign(c.tensor, Relu(product.actual + bias.tensor) +
                                                c.tensor));
      h.ExpectHolds(product.label, c, expected);
    }
  }
}

// Every element of a row normalizes to 1/2 or -1/2, exactly.
void QuantizedMatMulOfNormalizedRows(Harness& h) {
  constexpr int64_t kDepth = 300;
  const Weights b = MakeWeights(h, kSchemes[2], kDepth, 21);
  const Operand scale = h.Upload(Activations(h, kDepth), kReversed);
  for (const int64_t m : {2, 19}) {
    Array a{kF32, {m, kDepth}};
    Array normalized = a;
    for (int64_t i = 0; i < m * kDepth; ++i) {
      a.values.push_back(h.RandomBits() % 2 == 0 ? 2 : -2);
      normalized.values.push_back(a.values[i] / 4 *
                                  scale.host.values[i % kDepth]);
    }
    const Expr x = RmsNorm(h.Upload(a).tensor, scale.tensor, {.epsilon = 12});
    h.Expect({{"normalized", MatMul(x, b.expr), BoundedProduct(normalized, b)},
              {"normalized and rounded", MatMul(RoundToInt8(x), b.expr),
               BoundedProduct(RoundedToInt8(normalized), b)}});
  }
}

void QuantizedRows(Harness& h) {
  constexpr int64_t kLength = 301, kRows = 37;
  const Array picks{kI32, {2, 2}, {36, 0, -20, 0}};
  const Expr indices = h.Upload(picks).tensor;
  for (const Scheme& scheme : kSchemes) {
    const Weights b = MakeWeights(h, scheme, kLength, kRows);
    Array rows{kF32, {2, 2, kLength}};
    for (const double pick : picks.values) {
      const int64_t row = (static_cast<int64_t>(pick) + kRows) % kRows;
      for (int64_t i = 0; i < kLength; ++i) {
        rows.values.push_back(b.values.values[i * kRows + row]);
      }
    }
    h.Expect("rows of " + b.label, Take(Transpose(b.expr), indices, 0), rows);
    h.Expect("all of " + b.label, b.expr, b.values);
  }
}

}  // namespace

std::vector<Test> QuantizedTests() {
  return {
      {"QuantizedMatMulFormats", QuantizedMatMulFormats},
      {"QuantizedMatMulSizes", QuantizedMatMulSizes},
      {"QuantizedMatMulLayoutsAndBatches", QuantizedMatMulLayoutsAndBatches},
      {"QuantizedMatMulOfNarrowRows", QuantizedMatMulOfNarrowRows},
      {"QuantizedMatMulOfSpecialValues", QuantizedMatMulOfSpecialValues},
      {"QuantizedMatMulEpilogues", QuantizedMatMulEpilogues},
      {"QuantizedMatMulOfNormalizedRows", QuantizedMatMulOfNormalizedRows},
      {"QuantizedRows", QuantizedRows},
  };
}

}  // namespace strida::conformance
