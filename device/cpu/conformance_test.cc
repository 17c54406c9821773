#include "strida/device/testing/conformance.h"

#include <string>
#include <vector>

#include "strida/device/cpu/cpu_device.h"

namespace strida {
namespace {

bool RegisterEveryTarget() {
  const std::vector<std::string> targets = CpuSimdTargets();
  for (const std::string& target : targets) {
    // Each of its loops is also one of AVX3_ZEN4's or of AVX3's.
    if (target == "AVX3_DL" && target != targets.front()) continue;
    RegisterConformanceTests(
        {.name = "Cpu" + target,
         .open = [target] { return OpenCpuDevice({.simd_target = target}); },
         .skip_large = target != targets.front()});
  }
  return true;
}

[[maybe_unused]] const bool kRegistered = RegisterEveryTarget();

}  // namespace
}  // namespace strida
