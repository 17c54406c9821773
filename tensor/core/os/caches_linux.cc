#include "strida/tensor/core/os/caches.h"

#include <cstdint>
#include <fstream>
#include <string>

namespace strida::os {

// sysconf would give a whole socket's cache, of which a core may reach a part.
int64_t CacheSize(int level) {
  for (int index = 0;; ++index) {
    const std::string folder =
        "/sys/devices/system/cpu/cpu0/cache/index" + std::to_string(index);
    int found = 0;
    if (!(std::ifstream(folder + "/level") >> found)) return 0;
    if (found != level) continue;
    int64_t kibibytes = 0;
    std::ifstream(folder + "/size") >> kibibytes;
    return kibibytes << 10;
  }
}

}  // namespace strida::os
