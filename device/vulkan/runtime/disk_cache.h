#ifndef STRIDA_DEVICE_VULKAN_RUNTIME_DISK_CACHE_H_
#define STRIDA_DEVICE_VULKAN_RUNTIME_DISK_CACHE_H_

#include <atomic>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "strida/device/vulkan/options.h"

namespace strida::vulkan::internal {

// Values kept between runs, a file for each key. A file holds a checksum and
// its whole key, so one that is damaged, stale or another's is a miss; a
// failure to write is ignored. Any number of threads and processes may share a
// folder.
//
// Past `max_bytes` the least recently used entries are deleted, and no other
// file. That is checked at the first Insert, and then after every sixteenth of
// `max_bytes`.
class DiskCache {
 public:
  explicit DiskCache(const Options& options, int64_t max_bytes = 256 << 20);

  std::optional<std::string> Find(std::string_view key) const;
  void Insert(std::string_view key, std::string_view value);

 private:
  std::string directory_;  // Either may be empty, for none.
  std::string shipped_directory_;
  int64_t max_bytes_;
  std::atomic<int64_t> bytes_until_check_ = 0;
};

}  // namespace strida::vulkan::internal

#endif  // STRIDA_DEVICE_VULKAN_RUNTIME_DISK_CACHE_H_
