#ifndef STRIDA_TENSOR_CORE_OS_CPU_QUOTA_H_
#define STRIDA_TENSOR_CORE_OS_CPU_QUOTA_H_

#include <cstdint>
#include <optional>
#include <string>

namespace strida::os {

// How many processors' time Linux's control groups allow this process, rounded
// up: the least quota of its group and of the visible ones above it, in cgroup
// v1 or v2. Nothing if there is none. `root` is put before every path.
std::optional<int64_t> CpuQuota(const std::string& root = "");

}  // namespace strida::os

#endif  // STRIDA_TENSOR_CORE_OS_CPU_QUOTA_H_
