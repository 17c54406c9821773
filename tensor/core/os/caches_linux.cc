#include "strida/tensor/core/os/caches.h"

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <string>

namespace strida::internal {

// sysconf would give a whole socket's cache, of which a core may reach a part.
int64_t LastLevelCacheSize() {
  int64_t largest = 0;
  for (int index = 0;; ++index) {
    std::ifstream file("/sys/devices/system/cpu/cpu0/cache/index" +
                       std::to_string(index) + "/size");
    int64_t kibibytes = 0;
    if (!(file >> kibibytes)) return largest;
    largest = std::max(largest, kibibytes << 10);
  }
}

}  // namespace strida::internal
