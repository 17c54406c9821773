#ifndef STRIDA_DEVICE_TESTING_CONFORMANCE_H_
#define STRIDA_DEVICE_TESTING_CONFORMANCE_H_

// The tests that every device must pass. A backend's test binary links
// gtest_main and says:
//
//   const bool kRegistered = strida::RegisterConformanceTests(
//       {.name = "MyDevice", .open = OpenMyDevice});
//
// Each result is compared, element by element, with a float64 or exact integer
// reference. docs/accuracy.md gives the bounds.

#include "strida/device/testing/target.h"  // IWYU pragma: export

namespace strida {

// Call it before RUN_ALL_TESTS. Returns true.
bool RegisterConformanceTests(ConformanceTarget target);

}  // namespace strida

#endif  // STRIDA_DEVICE_TESTING_CONFORMANCE_H_
