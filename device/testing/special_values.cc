#include "strida/device/testing/special_values.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numbers>
#include <vector>

#include "strida/device/testing/array.h"
#include "strida/device/testing/harness.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/scalar.h"

namespace strida::conformance {
namespace {

bool IsUsable(const Harness& harness, uint64_t bits, DType dtype) {
  if (!IsFloat(dtype) || dtype == DType::kF16) return true;
  const double magnitude = std::abs(Decode(bits, dtype).real());
  return !harness.target().flushes_subnormals ||
         !(magnitude > 0 && magnitude < SmallestNormal(dtype));
}

std::vector<uint64_t> SpecialFloats(DType dtype) {
  using Limits = std::numeric_limits<double>;
  constexpr double kPi = std::numbers::pi;
  const double epsilon = Epsilon(dtype);
  const double tiny = SmallestNormal(dtype);
  std::vector<uint64_t> values;
  for (const double magnitude :
       {0.0, 1.0, 2.0, 3.0, 10.0, Limits::infinity(), Limits::quiet_NaN(),
        // The dtype's own limits.
        tiny * epsilon, tiny * 0.75, tiny, Largest(dtype), 1 - epsilon / 2,
        1 + epsilon, 1 / epsilon + 1, 0.5 / epsilon + 0.5,
        // Ties of rounding.
        0.5, 0.5 - epsilon / 4, 1.5, 2.5, 0x1p24 + 0.5, 0x1p32 + 1.5,
        // Where Exp overflows and underflows, and arguments hard to reduce.
        88.7, 89.0, 103.0, 709.7, 710.0, 744.0, 1e-10, kPi / 2, kPi, 1e5 * kPi,
        1e22}) {
    values.push_back(Encode(magnitude, dtype));
    values.push_back(Encode(-magnitude, dtype));
  }
  return values;
}

std::vector<uint64_t> SpecialIntegers(DType dtype) {
  const uint64_t width = BitWidth(dtype);
  const uint64_t top = uint64_t{1} << (width - 1);
  const uint64_t half = uint64_t{1} << (width / 2);
  std::vector<uint64_t> values;
  for (const uint64_t magnitude :
       std::vector<uint64_t>{0, 1, 2, 3, 7, width - 1, width, width + 1, 64,
                             256, half - 1, half, half + 1, top - 1, top}) {
    values.push_back(Scalar(magnitude).BitsAs(dtype));
    values.push_back(Scalar(0 - magnitude).BitsAs(dtype));
  }
  return values;
}

}  // namespace

std::vector<uint64_t> SpecialValues(const Harness& harness, DType dtype) {
  if (dtype == DType::kBool) return {0, 1};
  std::vector<uint64_t> values =
      IsFloat(dtype) ? SpecialFloats(dtype) : SpecialIntegers(dtype);
  std::erase_if(values,
                [&](uint64_t bits) { return !IsUsable(harness, bits, dtype); });
  std::ranges::sort(values);
  values.erase(std::unique(values.begin(), values.end()), values.end());
  return values;
}

uint64_t RandomValue(Harness& harness, DType dtype) {
  const uint64_t bits = harness.RandomBits();
  const uint64_t choice = harness.RandomBits();
  if (dtype == DType::kBool) return bits & 1;
  const uint64_t any = bits >> (64 - BitWidth(dtype));
  if (IsInteger(dtype)) {
    const uint64_t shorter = any >> (choice / 2 % BitWidth(dtype));
    return Scalar(choice % 2 == 0 ? shorter : 0 - shorter).BitsAs(dtype);
  }
  if (choice % 4 == 0 && IsUsable(harness, any, dtype)) return any;
  const double unit = static_cast<double>(static_cast<int64_t>(bits)) * 0x1p-63;
  return Encode(std::ldexp(unit, static_cast<int>(choice / 4 % 12) - 4), dtype);
}

OperandPairs MakePairs(Harness& harness, DType dtype) {
  OperandPairs pairs{{dtype}, {dtype}};
  const std::vector<uint64_t> specials = SpecialValues(harness, dtype);
  for (const uint64_t x : specials) {
    for (const uint64_t y : specials) {
      pairs.x.bits.push_back(x);
      pairs.y.bits.push_back(y);
    }
  }
  for (int i = 0; i < 2001; ++i) {
    pairs.x.bits.push_back(RandomValue(harness, dtype));
    pairs.y.bits.push_back(RandomValue(harness, dtype));
  }
  return pairs;
}

}  // namespace strida::conformance
