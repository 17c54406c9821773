#ifndef STRIDA_DEVICE_TESTING_SPECIAL_VALUES_H_
#define STRIDA_DEVICE_TESTING_SPECIAL_VALUES_H_

#include <cstdint>
#include <vector>

#include "strida/device/testing/array.h"
#include "strida/device/testing/harness.h"
#include "strida/tensor/core/dtype.h"

namespace strida::conformance {

// The bits of the values at which implementations of a real `dtype` go wrong:
// its limits, zeros, ties, and the limits of other dtypes.
std::vector<uint64_t> SpecialValues(const Harness& harness, DType dtype);

// The bits of one value, drawn so that every magnitude comes up.
uint64_t RandomValue(Harness& harness, DType dtype);

// Every pair of special values, and then random pairs.
struct OperandPairs {
  Words x;
  Words y;
};
OperandPairs MakePairs(Harness& harness, DType dtype);

}  // namespace strida::conformance

#endif  // STRIDA_DEVICE_TESTING_SPECIAL_VALUES_H_
