#ifndef STRIDA_TENSOR_BACKEND_ROUTINE_H_
#define STRIDA_TENSOR_BACKEND_ROUTINE_H_

// A kernel that a library brings with it, so that a program links its code only
// if it calls that library. A backend lends it threads or runs its shaders, and
// knows nothing of what it computes.

#include <memory>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "strida/tensor/backend/kernel.h"

namespace strida::backend {

class Host;         // See host.h.
class HostRoutine;  // The same.
class ShaderList;   // See shader_list.h.

// A kernel that a library brings itself, for the CPU or for Vulkan.
struct Routine {
  std::string_view name;
  // Whether the planner makes every operand dense and row-major.
  bool needs_dense_operands = false;
  // Either may be null, and such devices then get the call's decomposition.
  // `host` outlives the result.
  absl::StatusOr<std::unique_ptr<HostRoutine>> (*prepare_for_host)(
      const RoutineKernel& kernel, Host& host) = nullptr;
  absl::Status (*add_shaders)(const RoutineKernel& kernel,
                              ShaderList& shaders) = nullptr;
};

}  // namespace strida::backend

#endif  // STRIDA_TENSOR_BACKEND_ROUTINE_H_
