// The optional Convolution kernel, or what stands in for it.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "strida/device/testing/arrangement.h"
#include "strida/device/testing/array.h"
#include "strida/device/testing/factors.h"
#include "strida/device/testing/harness.h"
#include "strida/device/testing/tests.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/plan.h"

namespace strida::conformance {
namespace {

using enum Arrangement;
using enum DType;

struct Axis {
  int64_t OutputSize() const {
    return (size + before + after - (window - 1) * dilation - 1) / stride + 1;
  }

  int64_t size, window;
  int64_t before = 0, after = 0, stride = 1, dilation = 1;
};

struct Geometry {
  Dims Each(int64_t Axis::* field, Dims dims = {}) const {
    for (const Axis& axis : axes) dims.push_back(axis.*field);
    return dims;
  }
  Shape Input() const { return Each(&Axis::size, {batch, groups * inputs}); }
  Shape Weights() const {
    return Each(&Axis::window, {groups * outputs, inputs});
  }
  Shape Output() const {
    Dims dims = {batch, groups * outputs};
    for (const Axis& axis : axes) dims.push_back(axis.OutputSize());
    return dims;
  }
  ConvOptions Options() const {
    return {.stride = Each(&Axis::stride),
            .padding = Each(&Axis::before),
            .padding_after = Each(&Axis::after),
            .dilation = Each(&Axis::dilation),
            .groups = groups};
  }

  int64_t batch, groups;
  int64_t inputs, outputs;  // Channels in one group.
  std::vector<Axis> axes;
};

// Positions within one channel of the output, the weights and the input.
struct Tap {
  int64_t output, weight, input;
};

std::vector<Tap> Taps(const Geometry& geometry) {
  std::vector<Tap> taps = {{0, 0, 0}};
  for (const Axis& axis : geometry.axes) {
    std::vector<Tap> longer;
    for (const Tap& tap : taps) {
      for (int64_t out = 0; out < axis.OutputSize(); ++out) {
        for (int64_t w = 0; w < axis.window; ++w) {
          const int64_t in =
              out * axis.stride + w * axis.dilation - axis.before;
          if (in < 0 || in >= axis.size) continue;
          longer.push_back({tap.output * axis.OutputSize() + out,
                            tap.weight * axis.window + w,
                            tap.input * axis.size + in});
        }
      }
    }
    taps.swap(longer);
  }
  return taps;
}

Array Reference(const Geometry& geometry, const Array& x,
                const Array& weights) {
  Array result = Array::Zeros(x.dtype, geometry.Output());
  const auto plane = [](auto& array, int64_t first, int64_t second) {
    const int64_t size = array.size() / array.shape[0] / array.shape[1];
    return &array.values[(first * array.shape[1] + second) * size];
  };
  const std::vector<Tap> taps = Taps(geometry);
  for (int64_t image = 0; image < geometry.batch; ++image) {
    for (int64_t out = 0; out < result.shape[1]; ++out) {
      for (int64_t in = 0; in < geometry.inputs; ++in) {
        double* sums = plane(result, image, out);
        const double* window = plane(weights, out, in);
        const double* source =
            plane(x, image, out / geometry.outputs * geometry.inputs + in);
        for (const Tap& tap : taps) {
          sums[tap.output] += window[tap.weight] * source[tap.input];
        }
      }
    }
  }
  return result;
}

// A backend may transform its operands, as Winograd's method does, so even
// whole numbers need not sum exactly. One wrong term is still far outside this.
void AllowRounding(Array& expected) {
  for (const double value : expected.values) {
    expected.bounds.push_back((expected.dtype == kF64 ? 1e-10 : 1e-2) +
                              Ulp(value, expected.dtype) / 2);
  }
}

void CheckConv(Harness& h, DType dtype, const Geometry& geometry,
               Arrangement arrangement = kContiguous) {
  const Operand x =
      h.Upload(h.Whole(dtype, geometry.Input(), -3, 3), arrangement);
  const Operand weights =
      h.Upload(h.Whole(dtype, geometry.Weights(), -3, 3), arrangement);
  Array expected = Reference(geometry, x.host, weights.host);
  AllowRounding(expected);
  h.ExpectAssigned(absl::StrCat(Label("Conv", x.host, arrangement), " by ",
                                geometry.Weights()),
                   Conv(x.tensor, weights.tensor, geometry.Options()), expected,
                   ForOutput(arrangement));
}

Geometry Common() { return {2, 1, 17, 35, {{13, 3, 1, 1}, {18, 3, 1, 1}}}; }
Geometry Depthwise() { return {2, 19, 1, 1, {{9, 3, 1, 1}, {37, 3, 1, 1}}}; }
Geometry Pointwise() { return {2, 1, 300, 21, {{7, 1}, {9, 1}}}; }

std::vector<Geometry> Geometries() {
  return {
      Common(),
      Depthwise(),
      Pointwise(),
      {1, 1, 1, 1, {{1, 1}}},
      {3, 1, 2, 5, {{300, 5, 2, 0}}},
      {2, 2, 3, 4, {{41, 4, 3, 5, 3, 2}}},
      {1, 1, 3, 20, {{33, 7, 3, 3, 2}, {35, 7, 3, 3, 2}}},
      {1, 1, 9, 10, {{9, 1, 0, 0, 2}, {10, 1, 0, 0, 2}}},
      {1, 1, 4, 4, {{5, 1, 2, 1}, {6, 1, 0, 3}}},
      {1, 1, 70, 66, {{7, 3, 1, 1}, {7, 3, 1, 1}}},
      {1, 1, 32, 32, {{30, 3}, {31, 3}}},
      {2, 3, 4, 5, {{11, 2, 0, 1, 1, 3}, {20, 5, 4, 0, 2}}},
      {1, 6, 1, 2, {{17, 5, 2, 2, 2}, {40, 5, 2, 2, 2}}},
      {1, 5, 1, 1, {{17, 3, 2, 2, 1, 2}, {40, 3, 0, 1, 2, 2}}},
      {2, 1, 3, 4, {{2, 5, 2, 2}, {3, 3}}},
      {2, 2, 2, 3, {{5, 3, 1, 1}, {6, 2, 0, 1, 2}, {9, 3, 2, 0, 1, 2}}},
      {1, 4, 1, 1, {{4, 3, 1, 1}, {5, 3, 1, 1}, {6, 3, 1, 1}}},
  };
}

void ConvolutionGeometries(Harness& h) {
  for (const Geometry& geometry : Geometries()) CheckConv(h, kF32, geometry);
}

void ConvolutionDTypesAndLayouts(Harness& h) {
  for (const Geometry& geometry : {Common(), Depthwise()}) {
    for (const DType dtype : h.Supported({kF16, kBF16, kF64})) {
      CheckConv(h, dtype, geometry);
    }
    for (const Arrangement arrangement : {kOffset, kTransposed}) {
      CheckConv(h, kF32, geometry, arrangement);
    }
  }
}

// The padding is zeros like any others, so an infinite weight makes NaN of it.
void ConvolutionInfinities(Harness& h) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  for (const Geometry& geometry :
       {Common(), Depthwise(),
        Geometry{3, 1, 8, 64, {{13, 3, 1, 1}, {14, 3, 1, 1}}},
        Geometry{3, 1, 32, 64, {{13, 3, 1, 1}, {14, 3, 1, 1}}}}) {
    Array x = h.Whole(kF32, geometry.Input(), 1, 3);
    Array weights = h.Whole(kF32, geometry.Weights(), 1, 3);
    x.values[x.size() / 2 + 40] = kInfinity;
    weights.values[0] = kInfinity;
    Array expected = Reference(geometry, x, weights);
    const int64_t width = expected.shape[3];
    const int64_t image = expected.size() / geometry.batch;
    for (int64_t i = 0; i < expected.size(); ++i) {
      const int64_t at = i % image;
      if (at < width || (at % width == 0 && at / width < expected.shape[2])) {
        expected.values[i] = std::numeric_limits<double>::quiet_NaN();
      }
    }
    for (const double value : expected.values) {
      expected.bounds.push_back(std::isfinite(value) ? 1e-2 : 0);
    }
    h.Expect(
        Label("infinite", weights),
        Conv(h.Upload(x).tensor, h.Upload(weights).tensor, geometry.Options()),
        expected);
  }
}

// With constant weights in a Plan, and then in place.
void ConvolutionEpilogues(Harness& h) {
  for (const Geometry& geometry : {Common(), Depthwise(), Pointwise()}) {
    const Shape shape = geometry.Output();
    const Operand x = h.Upload(h.Whole(kF32, geometry.Input(), -3, 3));
    const Operand weights = h.Upload(h.Whole(kF32, geometry.Weights(), -3, 3));
    const Operand bias = h.Upload(h.Whole(kF32, {shape[1], 1, 1}, -9, 9));
    const Operand residual = h.Upload(h.Whole(kF32, shape, -9, 9));
    Array expected = Reference(geometry, x.host, weights.host);
    const Array biases = Broadcast(bias.host, shape);
    for (int64_t i = 0; i < expected.size(); ++i) {
      expected.values[i] = std::max(
          expected.values[i] + biases.values[i] + residual.host.values[i], 0.0);
    }
    AllowRounding(expected);
    const auto block = [&](const Expr& input) {
      ConvOptions options = geometry.Options();
      options.bias = Reshape(bias.tensor, -1);
      return Relu(Conv(input, weights.tensor, options) + residual.tensor);
    };

    const Expr input = Placeholder(x.host.shape, kF32, h.device());
    const absl::StatusOr<Plan> plan = Compile({input}, {block(input)});
    const Operand out = h.Upload(Array::Zeros(kF32, shape));
    if (h.ExpectOk("Compile", plan.status()) &&
        h.ExpectOk("Run", plan->Run({x.tensor}, {out.tensor}))) {
      h.ExpectHolds(Label("planned", weights.host), out, expected);
    }
    h.ExpectOk("Assign", Assign(residual.tensor, block(x.tensor)));
    h.ExpectHolds(Label("in place", weights.host), residual, expected);
  }
}

// One for each output channel.
Shape Channels(const Geometry& geometry, int rank) {
  Dims dims(rank, 1);
  dims[0] = geometry.groups * geometry.outputs;
  return dims;
}

// Twelve turns meet every pair of signs and of kinds of zero point.
void CheckByteConv(Harness& h, const Geometry& geometry, int turn,
                   Arrangement arrangement = kContiguous) {
  const std::optional<Shape> zeros[] = {
      Shape(), Channels(geometry, geometry.Weights().rank()), {}};
  const Factor x =
      Centered(h, AnyBytes(h, turn % 4 < 2 ? kU8 : kI8, geometry.Input()),
               zeros[turn % 12 < 9 ? 0 : 2], {arrangement});
  const Factor weights =
      Centered(h, AnyBytes(h, turn % 2 == 0 ? kI8 : kU8, geometry.Weights()),
               zeros[turn % 3], {arrangement});
  h.ExpectAssigned(absl::StrCat("Conv", x.label, " by ", weights.label),
                   Conv(x.expr, weights.expr, geometry.Options()),
                   Reference(geometry, x.values, weights.values),
                   ForOutput(arrangement));
}

void ByteConvolutionGeometries(Harness& h) {
  int turn = 0;
  for (const Geometry& geometry : Geometries()) {
    CheckByteConv(h, geometry, turn++);
  }
}

void ByteConvolutionSignsAndZeroPoints(Harness& h) {
  for (const int turn : {1, 2, 7, 11}) {
    CheckByteConv(h, {1, 2, 5, 19, {{6, 3, 1, 1}, {7, 3, 1, 1}}}, turn,
                  turn == 1 ? kOffset : kContiguous);
    CheckByteConv(h, Depthwise(), turn + 1);
  }
}

// Two such products overflow 16 bits, and their sum is past what f32 counts.
void ByteConvolutionOfExtremes(Harness& h) {
  for (const Geometry& geometry :
       {Geometry{1, 1, 67, 5, {{4, 3, 1, 1}, {5, 3, 1, 1}}}, Depthwise()}) {
    for (const int weight : {-128, 255}) {
      const Factor x = Centered(h, FilledBytes(255, geometry.Input()), {});
      const Factor weights =
          Centered(h, FilledBytes(weight, geometry.Weights()), {});
      h.Expect("Conv by " + weights.label,
               Conv(x.expr, weights.expr, geometry.Options()),
               Reference(geometry, x.values, weights.values));
    }
  }
}

// With constant weights in a Plan.
void ByteConvolutionRequantizes(Harness& h) {
  for (const Geometry& geometry : {Common(), Depthwise(), Pointwise()}) {
    const Operand x = h.Upload(AnyBytes(h, kU8, geometry.Input()));
    const Operand zero = h.Upload({kU8, {}, {120}});
    const Factor weights =
        Centered(h, AnyBytes(h, kI8, geometry.Weights()), {});
    const Expr input = Placeholder(x.host.shape, kU8, h.device());
    ExpectRequantized(
        h, "Conv by " + weights.label, input, x,
        Conv(AsType(input, kI32) - AsType(zero.tensor, kI32), weights.expr,
             geometry.Options()),
        Reference(geometry, Less(x.host, zero.host), weights.values),
        Channels(geometry, 3));
  }
}

}  // namespace

std::vector<Test> ConvolutionTests() {
  return {
      {"ConvolutionGeometries", ConvolutionGeometries},
      {"ConvolutionDTypesAndLayouts", ConvolutionDTypesAndLayouts},
      {"ConvolutionInfinities", ConvolutionInfinities},
      {"ConvolutionEpilogues", ConvolutionEpilogues},
      {"ByteConvolutionGeometries", ByteConvolutionGeometries},
      {"ByteConvolutionSignsAndZeroPoints", ByteConvolutionSignsAndZeroPoints},
      {"ByteConvolutionOfExtremes", ByteConvolutionOfExtremes},
      {"ByteConvolutionRequantizes", ByteConvolutionRequantizes},
  };
}

}  // namespace strida::conformance
