#ifndef STRIDA_TOOLS_GPU_KIT_CONFORMANCE_H_
#define STRIDA_TOOLS_GPU_KIT_CONFORMANCE_H_

#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "strida/tensor/backend/device.h"

namespace strida::gpu_kit {

// Runs the tests that a GoogleTest `filter` picks, but starts none after
// `until`. Gives their counts, as an error unless all that ran passed. Call it
// once.
absl::StatusOr<std::string> RunConformance(const Device& device,
                                           const std::string& filter,
                                           absl::Time until);

}  // namespace strida::gpu_kit

#endif  // STRIDA_TOOLS_GPU_KIT_CONFORMANCE_H_
