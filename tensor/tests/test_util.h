#ifndef STRIDA_TENSOR_TESTS_TEST_UTIL_H_
#define STRIDA_TENSOR_TESTS_TEST_UTIL_H_

// What the tests of this package and those below it share.

#include <cstdint>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "strida/tensor/array/untyped.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/ops.h"

namespace strida {

// The device under test, which each test binary links one definition of.
Device TestDevice();

// The value of a step that a test relies on. An error ends the test binary.
template <typename T>
T Must(absl::StatusOr<T> result) {
  internal::CheckOkOrDie(result.status());
  return *std::move(result);
}

// 0, 1, 2, ... in row-major order.
template <typename T = float>
Tensor<T> Counting(const Shape& shape) {
  return Must(Eval<T>(
      Reshape(Arange(shape.num_elements(), kDTypeOf<T>, TestDevice()), shape)));
}

// The message of a Status, or of whatever has one.
template <typename T>
std::string ErrorOf(const T& result) {
  if constexpr (requires { result.status(); }) {
    return std::string(result.status().message());
  } else {
    return std::string(result.message());
  }
}

}  // namespace strida

#endif  // STRIDA_TENSOR_TESTS_TEST_UTIL_H_
