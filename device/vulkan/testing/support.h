#ifndef STRIDA_DEVICE_VULKAN_TESTING_SUPPORT_H_
#define STRIDA_DEVICE_VULKAN_TESTING_SUPPORT_H_

#include <string>
#include <string_view>
#include <utility>

#include "absl/log/absl_check.h"
#include "absl/status/statusor.h"
#include "strida/device/vulkan/counters.h"
#include "strida/device/vulkan/testing/validated.h"
#include "strida/device/vulkan/vulkan_device.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/eval.h"
#include "strida/tensor/ops.h"

namespace strida::vulkan {

// The value of what has to succeed for the test to go on.
template <typename T>
T Must(absl::StatusOr<T> result) {
  ABSL_CHECK_OK(result.status());
  return *std::move(result);
}

inline Device OpenValidated(const Options& options = {}) {
  return Must(Open(Validated(options)));
}

inline Counters CountersOf(const Device& device) {
  return Must(GetCounters(device));
}

// 0, 1, 2, ... in row-major order, uploaded rather than computed.
Tensor<float> Ramp(const Shape& shape, const Device& device);

// A new, empty folder.
std::string ScratchDirectory(std::string_view name);

}  // namespace strida::vulkan

#endif  // STRIDA_DEVICE_VULKAN_TESTING_SUPPORT_H_
