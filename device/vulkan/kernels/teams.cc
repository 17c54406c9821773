#include "strida/device/vulkan/kernels/teams.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <limits>
#include <string_view>

#include "strida/device/vulkan/kernels/array.h"
#include "strida/device/vulkan/kernels/capabilities.h"
#include "strida/device/vulkan/kernels/glsl.h"
#include "strida/device/vulkan/kernels/shader.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/scalar.h"

namespace strida::vulkan::internal {

using backend::Reduction;

int64_t TeamSize(const Capabilities& capabilities, int64_t jobs, int64_t length,
                 bool adjacent) {
  // This many neighbouring threads should read neighbouring elements.
  constexpr uint64_t kCoalesced = 32;
  uint64_t most = capabilities.group_size;
  if (!adjacent) {
    most /= std::bit_ceil(std::min<uint64_t>(jobs, kCoalesced));
    most =
        std::min<uint64_t>(most, CeilDivide(capabilities.busy_threads, jobs));
  }
  return static_cast<int64_t>(std::bit_floor(
      std::clamp<uint64_t>(length / capabilities.min_run, 1, most)));
}

int64_t DeclareTeams(Shader& shader, const Capabilities& capabilities,
                     int64_t teams, int64_t size, bool adjacent) {
  shader.Define("USES_TEAMS", size > 1);
  if (size == 1) {
    shader.Define("team_size", "1u");
    shader.Define("team_stride", "1u");
  } else {
    if (capabilities.subgroups) shader.Define("USES_SUBGROUPS", 1);
    shader.Parameter("team_size", size);
    shader.Parameter("team_stride",
                     adjacent ? 1 : capabilities.group_size / size);
  }
  return CeilDivide(teams, capabilities.group_size / size);
}

void DefineReduction(Shader& shader, Reduction reduction, DType dtype) {
  const auto define = [&](std::string_view combine, double identity) {
    shader.Define("COMBINE", combine);
    // An infinity saturates to an integer's extreme.
    shader.Define("IDENTITY", Constant(dtype, Scalar(identity).BitsAs(dtype)));
  };
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  switch (reduction) {
    case Reduction::kSum:
      return define("op_add", 0);
    case Reduction::kProduct:
      return define("op_multiply", 1);
    case Reduction::kArgMinimum:
      shader.Define("PRECEDES(a, b)", "op_less(a, b)");
      [[fallthrough]];
    case Reduction::kMinimum:
      return define("op_minimum", kInfinity);
    case Reduction::kArgMaximum:
      shader.Define("PRECEDES(a, b)", "op_less(b, a)");
      [[fallthrough]];
    case Reduction::kMaximum:
      return define("op_maximum", -kInfinity);
  }
}

}  // namespace strida::vulkan::internal
