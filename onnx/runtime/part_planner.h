#ifndef STRIDA_ONNX_RUNTIME_PART_PLANNER_H_
#define STRIDA_ONNX_RUNTIME_PART_PLANNER_H_

#include <vector>

#include "absl/status/statusor.h"
#include "strida/onnx/runtime/datum.h"
#include "strida/onnx/runtime/launcher.h"
#include "strida/onnx/runtime/partition.h"
#include "strida/onnx/runtime/plan_cache.h"
#include "strida/tensor/ops.h"

namespace strida::onnx::internal {

// Lowers and plans `part` for inputs like those in `frame`, which it uses as
// its workspace and leaves as it was. The key is the caller's to fill.
absl::StatusOr<PartPlan> PlanPart(const Part& part, std::vector<Datum>& frame,
                                  const Device& device,
                                  const Launcher& launcher);

}  // namespace strida::onnx::internal

#endif  // STRIDA_ONNX_RUNTIME_PART_PLANNER_H_
