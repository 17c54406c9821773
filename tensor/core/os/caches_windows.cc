#include "strida/tensor/core/os/caches.h"

#include <algorithm>
#include <cstdint>
#include <vector>

#include "strida/tensor/core/os/api_windows.h"

namespace strida::os {

// This covers the calling thread's processor group, with an entry for each
// cache.
int64_t CacheSize(int level) {
  using Entry = SYSTEM_LOGICAL_PROCESSOR_INFORMATION;
  DWORD size = 0;
  GetLogicalProcessorInformation(nullptr, &size);
  std::vector<Entry> entries(size / sizeof(Entry));
  if (!GetLogicalProcessorInformation(entries.data(), &size)) return 0;
  int64_t largest = 0;
  for (const Entry& entry : entries) {
    if (entry.Relationship != RelationCache || entry.Cache.Level != level)
      continue;
    largest = std::max<int64_t>(largest, entry.Cache.Size);
  }
  return largest;
}

}  // namespace strida::os
