#include "strida/tools/gpu_kit/short_form.h"

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tools/gpu_kit/kernels.h"
#include "strida/tools/gpu_kit/report.h"
#include "strida/tools/gpu_kit/workload.h"

namespace strida::gpu_kit {

absl::StatusOr<bool> RunShortForm(const Device& device, Report& report) {
  const bool is_host = device.info().is_host;
  // A CPU is checked against other code than its own.
  STRIDA_ASSIGN_OR_RETURN(
      const Device reference,
      OpenCpuDevice({.simd_target = is_host ? CpuSimdTargets().back() : ""}));
  report.Fact("checked against",
              absl::StrCat(reference, ": ", reference.info().description));
  report.Heading("kernels");
  const Size size = is_host || IsSoftware(device) ? Size::kTiny : Size::kSmall;
  for (const Workload& workload : MainKernels(size)) {
    auto rows = workload.measure(device, reference);
    device.ReleaseIdleMemory();
    if (!rows.ok()) {
      report.AddError(workload.name, rows.status());
      continue;
    }
    for (Row& row : *rows) {
      row.peers.clear();
      report.Add(row);
    }
  }
  report.Finish();
  if (report.wrong() > 0) return false;
  STRIDA_RETURN_IF_ERROR(report.error());
  return true;
}

}  // namespace strida::gpu_kit
