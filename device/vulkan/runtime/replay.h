#ifndef STRIDA_DEVICE_VULKAN_RUNTIME_REPLAY_H_
#define STRIDA_DEVICE_VULKAN_RUNTIME_REPLAY_H_

#include <memory>

#include "strida/device/vulkan/runtime/error_tracker.h"
#include "strida/device/vulkan/runtime/launcher.h"
#include "strida/tensor/backend/backend.h"

namespace strida::vulkan::internal {

// Records the sequence at its first launch, and from then on only rewrites the
// addresses that have changed. The arguments outlive the result.
std::unique_ptr<backend::Replay> MakeReplay(const backend::Sequence& sequence,
                                            Launcher& launcher,
                                            ErrorTracker& errors);

}  // namespace strida::vulkan::internal

#endif  // STRIDA_DEVICE_VULKAN_RUNTIME_REPLAY_H_
