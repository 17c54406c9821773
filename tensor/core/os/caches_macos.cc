#include "strida/tensor/core/os/caches.h"

#include <sys/sysctl.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>

namespace strida::os {

// On Apple silicon, the names without a perflevel describe the slowest cores.
int64_t CacheSize(int level) {
  int64_t largest = 0;
  for (const char* cores : {"hw.l", "hw.perflevel0.l"}) {
    const std::string name = cores + std::to_string(level) + "cachesize";
    int64_t bytes = 0;  // Some have 32 bits, which fill the low half.
    size_t size = sizeof(bytes);
    if (sysctlbyname(name.c_str(), &bytes, &size, nullptr, 0) == 0) {
      largest = std::max(largest, bytes);
    }
  }
  return largest;
}

}  // namespace strida::os
