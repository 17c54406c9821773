#ifndef STRIDA_TOOLS_CHECKS_FUZZ_CAPPED_DEVICE_H_
#define STRIDA_TOOLS_CHECKS_FUZZ_CAPPED_DEVICE_H_

#include <cstdint>

#include "strida/tensor/backend/device.h"

namespace strida::fuzz {

// The CPU on one thread. A buffer of more than `max_bytes`, or a kernel of more
// than that many steps, is ResourceExhausted. Each buffer is an allocation of
// its exact size, so that AddressSanitizer sees every overrun.
Device CappedDevice(int64_t max_bytes);

}  // namespace strida::fuzz

#endif  // STRIDA_TOOLS_CHECKS_FUZZ_CAPPED_DEVICE_H_
