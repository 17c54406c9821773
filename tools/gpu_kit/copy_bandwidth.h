#ifndef STRIDA_TOOLS_GPU_KIT_COPY_BANDWIDTH_H_
#define STRIDA_TOOLS_GPU_KIT_COPY_BANDWIDTH_H_

#include "absl/status/statusor.h"
#include "strida/tools/gpu_kit/workload.h"

namespace strida::gpu_kit {

// The bytes a second that the driver's own copy command reads and writes,
// within the memory that tensors get.
absl::StatusOr<double> CopyBandwidth(int device_index, Size size);

}  // namespace strida::gpu_kit

#endif  // STRIDA_TOOLS_GPU_KIT_COPY_BANDWIDTH_H_
