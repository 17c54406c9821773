// Windows has no fork().

#include "strida/tensor/core/os/fork.h"

#include <cstdint>

namespace strida::os {

uint64_t ForkCount() { return 0; }
void ForkDelay::Enter() {}
void ForkDelay::Leave() {}

}  // namespace strida::os
