#include "strida/device/testing/conformance.h"

#include <string>
#include <vector>

#include "strida/device/cpu/cpu_device.h"

namespace strida {
namespace {

bool RegisterEveryTarget() {
  const std::vector<std::string> targets = CpuSimdTargets();
  for (const std::string& target : targets) {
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
