#ifndef STRIDA_DEVICE_VULKAN_KERNELS_TEAMS_H_
#define STRIDA_DEVICE_VULKAN_KERNELS_TEAMS_H_

// The host's side of team.glsl, and of the ops that teams fold with.

#include <cstdint>

#include "strida/device/vulkan/kernels/capabilities.h"
#include "strida/device/vulkan/kernels/shader.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/core/dtype.h"

namespace strida::vulkan::internal {

// How many threads should share each of `jobs` walks over `length` elements.
// `adjacent` says whether a walk's elements are neighbours in memory, rather
// than those of neighbouring walks.
int64_t TeamSize(const Capabilities& capabilities, int64_t jobs, int64_t length,
                 bool adjacent);

// Declares what team.glsl needs. Returns the groups that `teams` teams take.
int64_t DeclareTeams(Shader& shader, const Capabilities& capabilities,
                     int64_t teams, int64_t size, bool adjacent);

// Defines COMBINE and its IDENTITY, and PRECEDES if it gives an index.
void DefineReduction(Shader& shader, backend::Reduction reduction, DType dtype);

}  // namespace strida::vulkan::internal

#endif  // STRIDA_DEVICE_VULKAN_KERNELS_TEAMS_H_
