#include "strida/device/testing/bytes.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <string>
#include <utility>

#include "strida/device/testing/array.h"
#include "strida/device/testing/harness.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/ops.h"

namespace strida::conformance {

using enum DType;

Array AnyBytes(Harness& h, DType dtype, const Shape& shape) {
  return h.Whole(dtype, shape, INT8_MIN, dtype == kI8 ? INT8_MAX : UINT8_MAX);
}

Array Less(const Array& x, const Array& zero) {
  Array result = Broadcast(zero, x.shape);
  result.dtype = kI32;
  for (int64_t i = 0; i < x.size(); ++i) {
    result.values[i] = x.values[i] - result.values[i];
  }
  return result;
}

Check Requantized(Harness& h, std::string label, const Expr& sums,
                  Array expected, const Shape& channels) {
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
  return {std::move(label), AsType(Clip(Round(scaled) + kZero, 0, 255), kU8),
          std::move(expected)};
}

}  // namespace strida::conformance
