// Prints each transcendental function's worst error on a device, and fails if
// one is above the bound that docs/accuracy.md promises.

#include <cstdint>
#include <cstdio>
#include <string>

#include "absl/flags/flag.h"
#include "absl/flags/parse.h"
#include "absl/flags/usage.h"
#include "absl/status/status.h"
#include "absl/strings/str_format.h"
#include "strida/device/registry.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tools/checks/ulp/functions.h"
#include "strida/tools/checks/ulp/measure.h"

ABSL_FLAG(std::string, device, "cpu", "cpu, vulkan or vulkan:N");
ABSL_FLAG(int64_t, samples, 1 << 22, "operands for each function and dtype");
ABSL_FLAG(bool, flushes_subnormals, false,
          "the device may take subnormal numbers as zero");

namespace strida::ulp {
namespace {

constexpr double kBound = 4;

absl::Status Run() {
  const int64_t samples = absl::GetFlag(FLAGS_samples);
  if (samples < 2) {
    return absl::InvalidArgumentError("--samples must be at least 2");
  }
  STRIDA_ASSIGN_OR_RETURN(const Device device,
                          OpenDevice(absl::GetFlag(FLAGS_device)));
  absl::PrintF("%s\n%-8s %-5s %10s  at x, y\n", device.info().description,
               "function", "dtype", "ULP");
  int over = 0;
  for (const Function& function : Functions()) {
    for (const bool wide : {false, true}) {
      const auto measure = wide ? Measure<double> : Measure<float>;
      STRIDA_ASSIGN_OR_RETURN(const WorstError worst,
                              measure(function, device, samples,
                                      absl::GetFlag(FLAGS_flushes_subnormals)));
      absl::PrintF("%-8s %-5s %10.2f  %.17g, %.17g\n", function.name,
                   wide ? "f64" : "f32", worst.ulps, worst.x, worst.y);
      over += worst.ulps > kBound ? 1 : 0;
    }
  }
  if (over == 0) return absl::OkStatus();
  return absl::OutOfRangeError(
      absl::StrFormat("%d errors are above %g ULP", over, kBound));
}

}  // namespace
}  // namespace strida::ulp

int main(int argc, char** argv) {
  absl::SetProgramUsageMessage("measures transcendental functions' errors");
  absl::ParseCommandLine(argc, argv);
  const absl::Status status = strida::ulp::Run();
  if (!status.ok()) absl::FPrintF(stderr, "ulp: %s\n", status.message());
  return status.ok() ? 0 : 1;
}
