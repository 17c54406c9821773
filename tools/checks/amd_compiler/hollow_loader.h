#ifndef STRIDA_TOOLS_CHECKS_AMD_COMPILER_HOLLOW_LOADER_H_
#define STRIDA_TOOLS_CHECKS_AMD_COMPILER_HOLLOW_LOADER_H_

#include "absl/status/statusor.h"
#include "vulkan/vulkan_core.h"

namespace strida::amd_compiler {

// The system's loader, with stand-ins for what RADV lacks without a card and
// the backend needs in order to open: heaps, buffers and a semaphore. Its
// devices also report on their pipelines. No work may be queued on them.
absl::StatusOr<PFN_vkGetInstanceProcAddr> HollowLoader();

}  // namespace strida::amd_compiler

#endif  // STRIDA_TOOLS_CHECKS_AMD_COMPILER_HOLLOW_LOADER_H_
