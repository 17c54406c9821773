// The optional Softmax and Normalize kernels, or what stands in for them.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "strida/device/testing/arrangement.h"
#include "strida/device/testing/array.h"
#include "strida/device/testing/harness.h"
#include "strida/device/testing/tests.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/ops.h"

namespace strida::conformance {
namespace {

using enum Arrangement;
using enum DType;

constexpr int64_t kColumns[] = {1, 3, 16, 33, 257, 1025, 9001};

// `roundings` errors of the dtype that computes, each relative to `magnitude`,
// and one of the dtype that stores `value`.
double Bound(DType dtype, double value, double magnitude, double roundings) {
  const DType computed = dtype == kF64 ? kF64 : kF32;
  return roundings * Epsilon(computed) * magnitude + SmallestNormal(computed) +
         Ulp(value, dtype) / 2;
}

void CheckSoftmax(Harness& h, const Array& data, int64_t axis,
                  Arrangement arrangement = kContiguous) {
  const Operand x = h.Upload(data, arrangement);
  Array plain = x.host;
  plain.bounds.resize(plain.size());
  Array logarithm = plain;
  for (const std::vector<int64_t>& lane : Lanes(data.shape, {axis})) {
    double most = -INFINITY;
    for (const int64_t i : lane) most = std::max(most, x.host.values[i]);
    double sum = 0;
    for (const int64_t i : lane) sum += std::exp(x.host.values[i] - most);
    for (const int64_t i : lane) {
      const double log = x.host.values[i] - most - std::log(sum);
      const double value = std::exp(x.host.values[i] - most) / sum;
      const double size = std::isfinite(log) ? std::abs(log) : 0;
      logarithm.values[i] = log;
      logarithm.bounds[i] = Bound(data.dtype, log, 4 + size, 4);
      plain.values[i] = value;
      plain.bounds[i] = Bound(data.dtype, value, value, 16 + size);
    }
  }
  const std::string label = Label("Softmax", data, arrangement);
  h.ExpectAssigned(label, Softmax(x.tensor, axis), plain,
                   ForOutput(arrangement));
  h.ExpectAssigned("Log" + label, LogSoftmax(x.tensor, axis), logarithm,
                   ForOutput(arrangement));
}

void SoftmaxSizesAndLayouts(Harness& h) {
  for (const int64_t columns : kColumns) {
    CheckSoftmax(h, h.Uniform(kF32, {5, columns}, -8, 8), 1);
  }
  CheckSoftmax(h, h.Uniform(kF32, {70'001, 2}, -8, 8), 1);
  for (const Arrangement arrangement : {kOffset, kTransposed, kPadded}) {
    CheckSoftmax(h, h.Uniform(kF32, {9, 70}, -8, 8), 1, arrangement);
  }
  CheckSoftmax(h, h.Uniform(kF32, {3, 40, 7}, -8, 8), 1);
}

void SoftmaxOfExtremes(Harness& h) {
  constexpr int64_t kLength = 70;
  for (const DType dtype : h.Supported(kFloats)) {
    Array data = h.Uniform(dtype, {8, kLength}, -8, 8);
    const auto row = [&](int64_t i) { return &data.values[i * kLength]; };
    row(1)[69] = NAN;
    row(2)[0] = INFINITY;
    row(3)[0] = row(3)[40] = -INFINITY;
    for (int64_t i = 0; i < kLength; ++i) {
      row(4)[i] = -INFINITY;
      row(5)[i] += 30'000;
      row(6)[i] -= 30'000;
      row(7)[i] *= 100;
    }
    CheckSoftmax(h, data, 1);
  }
}

struct Normalization {
  bool centered, has_scale, has_bias;
};

void CheckNormalize(Harness& h, const Array& data, Normalization form,
                    Arrangement arrangement = kContiguous) {
  constexpr double kEpsilon = 1e-3;
  const DType dtype = data.dtype;
  const int64_t columns = data.shape[1];
  const Operand x = h.Upload(data, arrangement);
  const Operand scale = h.Upload(h.Uniform(dtype, columns, -2, 2), kOffset);
  const Operand bias = h.Upload(h.Uniform(dtype, columns, -2, 2));
  Array expected = x.host;
  for (const std::vector<int64_t>& lane : Lanes(data.shape, {1})) {
    double sum = 0;
    for (const int64_t i : lane) sum += x.host.values[i];
    const double mean = form.centered ? sum / static_cast<double>(columns) : 0;
    double squares = 0;
    for (const int64_t i : lane) {
      squares += std::pow(x.host.values[i] - mean, 2);
    }
    const double deviation =
        std::sqrt(squares / static_cast<double>(columns) + kEpsilon);
    for (const int64_t i : lane) {
      const double factor = form.has_scale ? scale.host.values[i % columns] : 1;
      const double term = form.has_bias ? bias.host.values[i % columns] : 0;
      const double value =
          (x.host.values[i] - mean) / deviation * factor + term;
      const double magnitude =
          (std::abs(x.host.values[i]) / deviation + 1) * std::abs(factor) +
          std::abs(term);
      expected.values[i] = value;
      expected.bounds.push_back(Bound(dtype, value, magnitude, 16));
    }
  }
  const auto optional = [](bool present, const Operand& operand) {
    return present ? std::optional<Expr>(operand.tensor) : std::nullopt;
  };
  h.ExpectAssigned(
      Label(form.centered ? "LayerNorm" : "RmsNorm", data, arrangement),
      form.centered
          ? LayerNorm(x.tensor, optional(form.has_scale, scale),
                      optional(form.has_bias, bias), {.epsilon = kEpsilon})
          : RmsNorm(x.tensor, optional(form.has_scale, scale),
                    {.epsilon = kEpsilon}),
      expected, ForOutput(arrangement));
}

void NormalizeSizesAndLayouts(Harness& h) {
  constexpr Normalization kFull = {true, true, true};
  for (const int64_t columns : kColumns) {
    CheckNormalize(h, h.Uniform(kF32, {5, columns}, -3, 5), kFull);
  }
  CheckNormalize(h, h.Uniform(kF32, {70'001, 3}, -3, 5), kFull);
  for (const Arrangement arrangement : {kOffset, kTransposed}) {
    CheckNormalize(h, h.Uniform(kF32, {9, 70}, -3, 5), kFull, arrangement);
  }
  // The mean of squares less the squared mean would lose every digit here.
  CheckNormalize(h, h.Uniform(kF32, {5, 300}, 1000, 1001), kFull);
}

void NormalizeFormsAndDTypes(Harness& h) {
  for (const Normalization form :
       {Normalization{true, false, false}, Normalization{true, false, true},
        Normalization{true, true, false}, Normalization{false, false, false}}) {
    CheckNormalize(h, h.Uniform(kF32, {5, 70}, -3, 5), form);
  }
  for (const DType dtype : h.Supported(kFloats)) {
    // The squares are past f16's range.
    const Array data = h.Uniform(dtype, {5, 70}, -300, 500);
    CheckNormalize(h, data, {true, true, true});
    CheckNormalize(h, data, {false, true, false});
  }
}

}  // namespace

std::vector<Test> RowTests() {
  return {
      {"SoftmaxSizesAndLayouts", SoftmaxSizesAndLayouts},
      {"SoftmaxOfExtremes", SoftmaxOfExtremes},
      {"NormalizeSizesAndLayouts", NormalizeSizesAndLayouts},
      {"NormalizeFormsAndDTypes", NormalizeFormsAndDTypes},
  };
}

}  // namespace strida::conformance
