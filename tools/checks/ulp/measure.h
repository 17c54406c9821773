#ifndef STRIDA_TOOLS_CHECKS_ULP_MEASURE_H_
#define STRIDA_TOOLS_CHECKS_ULP_MEASURE_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "strida/tensor/backend/device.h"
#include "strida/tools/checks/ulp/functions.h"

namespace strida::ulp {

// How far `actual` is from `exact`, in gaps between the numbers of `T` there.
// Infinite if only one of them is NaN, or if `exact` is infinite and `actual`
// is not. With `flushes_subnormals`, 0 is right for a subnormal number.
template <typename T>
double ErrorInUlps(T actual, long double exact, bool flushes_subnormals);

struct WorstError {
  double ulps = 0;
  double x = 0;
  double y = 0;
};

// Tries `count` operands of type `T`, float or double, against long double:
// half spread evenly over all bit patterns, and half where results vary most.
template <typename T>
absl::StatusOr<WorstError> Measure(const Function& function,
                                   const Device& device, int64_t count,
                                   bool flushes_subnormals);

}  // namespace strida::ulp

#endif  // STRIDA_TOOLS_CHECKS_ULP_MEASURE_H_
