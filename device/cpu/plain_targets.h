#ifndef STRIDA_DEVICE_CPU_PLAIN_TARGETS_H_
#define STRIDA_DEVICE_CPU_PLAIN_TARGETS_H_

#include <string>
#include <vector>

#include "strida/device/cpu/cpu_device.h"

namespace strida {

// CpuSimdTargets() without those that only add dot products of bytes or bf16 to
// another, for tests that reach no such loop.
inline std::vector<std::string> PlainSimdTargets() {
  std::vector<std::string> targets = CpuSimdTargets();
  std::erase_if(targets, [](const std::string& target) {
    return target.starts_with("AVX3_") || target == "NEON_BF16";
  });
  return targets;
}

}  // namespace strida

#endif  // STRIDA_DEVICE_CPU_PLAIN_TARGETS_H_
