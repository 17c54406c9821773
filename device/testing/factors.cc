#include "strida/device/testing/factors.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "strida/device/testing/array.h"
#include "strida/device/testing/harness.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/plan.h"

namespace strida::conformance {

using enum DType;

Factor Stored(const Harness& h, Array array, const Storage& storage) {
  Operand x = h.Upload(std::move(array), storage.arrangement);
  return {
      Label(storage.prepacked ? "prepacked" : "", x.host, storage.arrangement),
      storage.prepacked ? Prepack(x.tensor) : Expr(x.tensor),
      std::move(x.host)};
}

Array AnyBytes(Harness& h, DType dtype, const Shape& shape) {
  return h.Whole(dtype, shape, INT8_MIN, dtype == kI8 ? INT8_MAX : UINT8_MAX);
}

Array FilledBytes(int value, const Shape& shape) {
  Array bytes = Array::Zeros(value > INT8_MAX ? kU8 : kI8, shape);
  std::ranges::fill(bytes.values, value);
  return bytes;
}

Array Less(const Array& x, const Array& zero) {
  Array result = Broadcast(zero, x.shape);
  result.dtype = kI32;
  for (int64_t i = 0; i < x.size(); ++i) {
    result.values[i] = x.values[i] - result.values[i];
  }
  return result;
}

Factor Centered(Harness& h, Array bytes, const std::optional<Shape>& zeros,
                const Storage& storage) {
  Factor factor = Stored(h, std::move(bytes), storage);
  factor.expr = AsType(factor.expr, kI32);
  if (zeros) {
    const Operand zero = h.Upload(AnyBytes(h, factor.values.dtype, *zeros));
    absl::StrAppend(&factor.label, " less ", *zeros);
    factor.expr = factor.expr - AsType(zero.tensor, kI32);
    factor.values = Less(factor.values, zero.host);
  }
  factor.values.dtype = kI32;
  return factor;
}

void ExpectRequantized(Harness& h, std::string_view label, const Expr& input,
                       const Operand& x, const Expr& sums, Array expected,
                       const Shape& channels) {
  constexpr int kZero = 100;
  const Array bias = h.Whole(kI32, channels, -9999, 9999);
  // Powers of two, so that only Round rounds.
  Array scale = h.Whole(kF32, channels, -12, -8);
  for (double& value : scale.values) value = std::exp2(value);
  const Array biases = Broadcast(bias, expected.shape);
  const Array scales = Broadcast(scale, expected.shape);
  expected.dtype = kU8;
  for (int64_t i = 0; i < expected.size(); ++i) {
    double& sum = expected.values[i];
    sum = std::nearbyint((sum + biases.values[i]) * scales.values[i]);
    sum = std::clamp(sum + kZero, 0.0, 255.0);
  }
  const Expr scaled =
      AsType(sums + h.Upload(bias).tensor, kF32) * h.Upload(scale).tensor;
  const absl::StatusOr<Plan> plan =
      Compile({input}, {AsType(Clip(Round(scaled) + kZero, 0, 255), kU8)});
  const Operand out = h.Upload(Array::Zeros(kU8, expected.shape));
  if (h.ExpectOk("Compile", plan.status()) &&
      h.ExpectOk("Run", plan->Run({x.tensor}, {out.tensor}))) {
    h.ExpectHolds(label, out, expected);
  }
}

}  // namespace strida::conformance
