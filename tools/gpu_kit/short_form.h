#ifndef STRIDA_TOOLS_GPU_KIT_SHORT_FORM_H_
#define STRIDA_TOOLS_GPU_KIT_SHORT_FORM_H_

#include "absl/status/statusor.h"
#include "strida/tensor/backend/device.h"
#include "strida/tools/gpu_kit/report.h"

namespace strida::gpu_kit {

// `strida devices --test`: checks and times the main kernels, and finishes the
// report. Gives whether no result was wrong; or if none was but a kernel could
// not run, its error.
absl::StatusOr<bool> RunShortForm(const Device& device, Report& report);

}  // namespace strida::gpu_kit

#endif  // STRIDA_TOOLS_GPU_KIT_SHORT_FORM_H_
