#include "strida/device/vulkan/runtime/description.h"

#include <cstdint>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "strida/device/vulkan/counters.h"
#include "strida/device/vulkan/kernels/capabilities.h"
#include "strida/device/vulkan/runtime/context.h"
#include "strida/device/vulkan/runtime/hardware.h"
#include "vulkan/vulkan_core.h"

namespace strida::vulkan::internal {

std::vector<Property> DescribeDevice(const Context& context,
                                     const Capabilities& used,
                                     std::vector<Property> findings) {
  const Hardware& hardware = context.hardware;
  const Capabilities& offered = context.capabilities;
  const auto state = [](bool is_offered, bool is_used) {
    return is_used ? "used" : is_offered ? "dropped: wrong values" : "none";
  };
  const std::string units = absl::StrJoin(
      used.matrix_units, ", ", [](std::string* out, const MatrixUnit& unit) {
        absl::StrAppend(out, unit.a, " by ", unit.b, " ", unit.m, "x", unit.n,
                        "x", unit.k);
      });
  const uint32_t version = hardware.properties.apiVersion;
  findings.insert(
      findings.begin(),
      {{"device", hardware.Description()},
       {"driver", absl::StrCat(hardware.properties12.driverName, ", ",
                               hardware.properties12.driverInfo)},
       {"vulkan", absl::StrCat(VK_API_VERSION_MAJOR(version), ".",
                               VK_API_VERSION_MINOR(version), ".",
                               VK_API_VERSION_PATCH(version))},
       {"memory",
        absl::StrCat(context.memory_types.heap_bytes >> 20, " MiB",
                     context.memory_types.is_unified ? ", unified" : "")},
       {"groups", absl::StrCat(used.group_size, " threads in subgroups of ",
                               hardware.properties11.subgroupSize, ", ",
                               used.shared_bytes >> 10, " KiB shared")},
       {"f64", state(offered.float64, used.float64)},
       {"subgroup shuffles", state(offered.subgroups, used.subgroups)},
       {"f16 conversions", state(offered.converts_f16, used.converts_f16)},
       {"integer dots", used.integer_dots ? "offered" : "none"},
       {"matrix units",
        units.empty() ? state(!offered.matrix_units.empty(), false) : units}});
  return findings;
}

}  // namespace strida::vulkan::internal
