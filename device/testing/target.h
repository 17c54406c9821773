#ifndef STRIDA_DEVICE_TESTING_TARGET_H_
#define STRIDA_DEVICE_TESTING_TARGET_H_

#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/core/dtype.h"

namespace strida {

// A device to test, and what it is excused.
struct ConformanceTarget {
  // The GoogleTest suite's name. One binary may register several targets.
  std::string name = {};
  // Called before the suite's first test. The device is dropped after its last.
  std::function<absl::StatusOr<Device>()> open = {};
  // What the device cannot compute in. It must answer Unimplemented with a
  // message that holds the dtype's name, and is not tested on it otherwise.
  std::vector<DType> refused_dtypes = {};

  // Whether subnormal operands and results may be taken as zero.
  bool flushes_subnormals = false;
  // Whether division and square roots may be off by 3 ULP, as Vulkan allows.
  bool approximate_division = false;
  // Leaves out the tests on tens of millions of elements and more, one of which
  // takes 2 GiB on a host device.
  bool skip_large = false;
};

}  // namespace strida

#endif  // STRIDA_DEVICE_TESTING_TARGET_H_
