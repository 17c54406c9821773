#ifndef STRIDA_DEVICE_TESTING_COMPARE_H_
#define STRIDA_DEVICE_TESTING_COMPARE_H_

// Each function describes the first wrong element, and gives "" if none is.

#include <string>

#include "strida/device/testing/array.h"

namespace strida::conformance {

// With `flushes_subnormals`, zero also stands for an expected subnormal number.
std::string FirstDifference(const Words& actual, const Array& expected,
                            bool flushes_subnormals, const Inputs& inputs);

// Any NaN stands for a NaN.
std::string FirstDifference(const Words& actual, const Words& expected,
                            bool flushes_subnormals, const Inputs& inputs);

}  // namespace strida::conformance

#endif  // STRIDA_DEVICE_TESTING_COMPARE_H_
