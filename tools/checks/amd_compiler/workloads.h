#ifndef STRIDA_TOOLS_CHECKS_AMD_COMPILER_WORKLOADS_H_
#define STRIDA_TOOLS_CHECKS_AMD_COMPILER_WORKLOADS_H_

#include <optional>
#include <string>
#include <vector>

#include "strida/tensor/backend/device.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/expr.h"

namespace strida::amd_compiler {

struct Workload {
  std::string name;
  Expr expr;
  // If set, a card that has matrix units for this dtype must use them, and for
  // bytes one that has none must use integer dots.
  std::optional<DType> multiplies = {};
};

// Something for every shader, at sizes that fill a discrete card. The operands
// hold no values.
std::vector<Workload> Workloads(const Device& device);

}  // namespace strida::amd_compiler

#endif  // STRIDA_TOOLS_CHECKS_AMD_COMPILER_WORKLOADS_H_
