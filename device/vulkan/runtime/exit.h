#ifndef STRIDA_DEVICE_VULKAN_RUNTIME_EXIT_H_
#define STRIDA_DEVICE_VULKAN_RUNTIME_EXIT_H_

// Drivers tear themselves down during exit(), perhaps before static tensors are
// destroyed. So an exit handler first lets each open device finish its work,
// and from then on nothing may call Vulkan: what is left is the system's to
// free.

#include "strida/tensor/backend/backend.h"

namespace strida::vulkan::internal {

void AddOpenBackend(backend::Backend* backend);
void RemoveOpenBackend(backend::Backend* backend);
bool IsOpenBackend(backend::Backend* backend);

bool IsExiting();

}  // namespace strida::vulkan::internal

#endif  // STRIDA_DEVICE_VULKAN_RUNTIME_EXIT_H_
