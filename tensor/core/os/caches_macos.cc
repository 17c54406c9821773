#include "strida/tensor/core/os/caches.h"

#include <sys/sysctl.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace strida::internal {

// On Apple silicon, the names without a level describe the slowest cores.
int64_t LastLevelCacheSize() {
  int64_t largest = 0;
  for (const char* name :
       {"hw.l2cachesize", "hw.l3cachesize", "hw.perflevel0.l2cachesize",
        "hw.perflevel0.l3cachesize"}) {
    int64_t bytes = 0;  // Some have 32 bits, which fill the low half.
    size_t size = sizeof(bytes);
    if (sysctlbyname(name, &bytes, &size, nullptr, 0) == 0) {
      largest = std::max(largest, bytes);
    }
  }
  return largest;
}

}  // namespace strida::internal
