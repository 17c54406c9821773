#include "strida/device/testing/compare.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "strida/device/testing/array.h"
#include "strida/tensor/core/dtype.h"

namespace strida::conformance {
namespace {

bool IsFlushed(double actual, double expected, double bound, DType dtype) {
  return IsFloat(dtype) && dtype != DType::kF16 && actual == 0 &&
         std::abs(expected) - bound <= SmallestNormal(dtype);
}

bool Matches(double actual, const Array& expected, size_t i) {
  const double exact = expected.values[i];
  const double rounded = Rounded(exact, expected.dtype);
  if (std::isnan(actual) || std::isnan(exact)) {
    return std::isnan(actual) && std::isnan(exact);
  }
  if (actual == rounded) {
    return !expected.signed_zeros ||
           std::signbit(actual) == std::signbit(rounded);
  }
  if (expected.bounds.empty()) return false;
  // An overflow counts as the largest number.
  const double finite = std::isinf(actual)
                            ? std::copysign(Largest(expected.dtype), actual)
                            : actual;
  return std::abs(finite - exact) <= expected.bounds[i];
}

std::string Search(size_t count, const Inputs& inputs,
                   absl::FunctionRef<bool(size_t)> matches,
                   absl::FunctionRef<std::string(size_t)> describe) {
  size_t first = count;
  size_t wrong = 0;
  for (size_t i = 0; i < count; ++i) {
    if (matches(i)) continue;
    first = std::min(first, i);
    ++wrong;
  }
  if (wrong == 0) return "";
  std::string text = absl::StrCat(wrong, " of ", count, " are wrong; element ",
                                  first, " is ", describe(first));
  for (const Words* input : inputs) {
    const uint64_t bits = input->bits[first];
    absl::StrAppendFormat(&text, ", given %v (%#x)", Decode(bits, input->dtype),
                          bits);
  }
  return text;
}

}  // namespace

std::string FirstDifference(const Words& actual, const Array& expected,
                            bool flushes_subnormals, const Inputs& inputs) {
  const auto value = [&](size_t i) {
    return Decode(actual.bits[i], actual.dtype).real();
  };
  const auto bound = [&](size_t i) {
    return expected.bounds.empty() ? 0 : expected.bounds[i];
  };
  return Search(
      actual.bits.size(), inputs,
      [&](size_t i) {
        return Matches(value(i), expected, i) ||
               (flushes_subnormals && expected.values[i] != 0 &&
                IsFlushed(value(i), expected.values[i], bound(i),
                          expected.dtype));
      },
      [&](size_t i) {
        return absl::StrFormat("%.17g instead of %.17g +- %.3g", value(i),
                               expected.values[i], bound(i));
      });
}

std::string FirstDifference(const Words& actual, const Words& expected,
                            bool flushes_subnormals, const Inputs& inputs) {
  return Search(
      actual.bits.size(), inputs,
      [&](size_t i) {
        if (actual.bits[i] == expected.bits[i]) return true;
        if (!IsFloat(expected.dtype)) return false;
        const double got = Decode(actual.bits[i], actual.dtype).real();
        const double wanted = Decode(expected.bits[i], expected.dtype).real();
        return (std::isnan(got) && std::isnan(wanted)) ||
               (flushes_subnormals && wanted != 0 &&
                IsFlushed(got, wanted, 0, expected.dtype));
      },
      [&](size_t i) {
        return absl::StrFormat(
            "%v (%#x) instead of %v (%#x)",
            Decode(actual.bits[i], actual.dtype), actual.bits[i],
            Decode(expected.bits[i], expected.dtype), expected.bits[i]);
      });
}

}  // namespace strida::conformance
