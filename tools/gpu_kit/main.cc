// Measures and tests one Vulkan device, and prints one table.

#include <string>
#include <utility>
#include <vector>

#include "absl/flags/flag.h"
#include "absl/flags/parse.h"
#include "absl/flags/usage.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "absl/types/span.h"
#include "gtest/gtest.h"
#include "strida/device/testing/conformance.h"
#include "strida/device/vulkan/vulkan_device.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/eval.h"
#include "strida/tensor/ops.h"
#include "strida/tools/gpu_kit/measurements.h"

ABSL_FLAG(int, index, 0, "the N of vulkan:N");
ABSL_FLAG(bool, small, false, "small workloads, as a software device gets");
ABSL_FLAG(bool, measure, true, "whether to time the workloads");
ABSL_FLAG(bool, minimum_limits, false, "use only what Vulkan guarantees");
ABSL_FLAG(std::string, tests, "*",
          "which conformance tests: a GoogleTest filter");
ABSL_FLAG(int, seconds, 420, "when to stop starting conformance tests");
ABSL_FLAG(std::string, torch_device, "cuda", "where PyTorch runs");
ABSL_FLAG(std::string, torch_script, "torch_times.py", "set by run.sh");

namespace strida::gpu_kit {
namespace {

// Skips the tests that would start after a deadline, and counts them.
class Deadline : public testing::EmptyTestEventListener {
 public:
  explicit Deadline(absl::Time time) : time_(time) {}
  int missed() const { return missed_; }

 private:
  void OnTestStart(const testing::TestInfo&) override {
    if (absl::Now() < time_) return;
    ++missed_;
    GTEST_SKIP();
  }

  absl::Time time_;
  int missed_ = 0;
};

// Returns a line for the table, which is an error unless all that ran passed.
absl::StatusOr<std::string> RunConformance(const Device& device,
                                           absl::Time until) {
  ConformanceTarget target = {.name = "Vulkan",
                              .open = [device] { return device; },
                              .flushes_subnormals = true,
                              .approximate_division = true};
  if (absl::IsUnimplemented(Eval(Ones(1, DType::kF64, device) * 3).status())) {
    target.refused_dtypes = {DType::kF64, DType::kC128};
  }
  RegisterConformanceTests(std::move(target));
  GTEST_FLAG_SET(brief, true);
  GTEST_FLAG_SET(filter, absl::GetFlag(FLAGS_tests));
  testing::InitGoogleTest();
  testing::UnitTest& tests = *testing::UnitTest::GetInstance();
  auto* deadline = new Deadline(until);
  tests.listeners().Append(deadline);
  const bool passed = RUN_ALL_TESTS() == 0;
  std::string line = absl::StrFormat(
      "%d passed, %d failed, %d do not apply, %d not run for lack of time",
      tests.successful_test_count(), tests.failed_test_count(),
      tests.skipped_test_count() - deadline->missed(), deadline->missed());
  if (!passed) return absl::InternalError(line);
  return line;
}

void PrintRow(const Row& row, double copy_bandwidth) {
  absl::PrintF("%-20s %-17s", row.workload.name,
               row.workload.shapes[0].ToString());
  if (!row.status.ok()) {
    absl::PrintF(" %s\n", row.status.message());
    return;
  }
  const double bandwidth = row.bytes / row.seconds;
  absl::PrintF(
      " %7.0e %9.3f %8.1f %6.0f%% %8s", row.error, 1e3 * row.seconds,
      bandwidth / 1e9, 100 * bandwidth / copy_bandwidth,
      row.operations == 0
          ? ""
          : absl::StrFormat("%.1f", row.operations / row.seconds / 1e9));
  if (row.torch_seconds) {
    absl::PrintF(" %10.3f %7.2fx", 1e3 * *row.torch_seconds,
                 *row.torch_seconds / row.seconds);
  }
  absl::PrintF("\n");
}

absl::Status Run() {
  const absl::Time start = absl::Now();
  const int index = absl::GetFlag(FLAGS_index);
  const vulkan::Options options = {
      .index = index, .minimum_limits = absl::GetFlag(FLAGS_minimum_limits)};
  STRIDA_ASSIGN_OR_RETURN(const Device device, vulkan::Open(options));
  const std::string& description = device.info().description;
  const bool is_software = absl::StrContains(description, "software");
  const bool small = is_software || absl::GetFlag(FLAGS_small);
  absl::FPrintF(stderr, "Measuring %s\n", description);

  STRIDA_ASSIGN_OR_RETURN(const double copy_bandwidth,
                          CopyBandwidth(index, small ? 4 << 20 : 256 << 20));
  absl::Status status;
  std::vector<Row> rows = Rows(small);
  if (!absl::GetFlag(FLAGS_measure)) rows.clear();
  for (Row& row : rows) {
    row.status = Measure(device, row);
    // At once, in case the driver crashes before the table is printed.
    absl::FPrintF(stderr, "%s: %.3f ms\n", row.workload.name,
                  1e3 * row.seconds);
    status.Update(row.status);
    status.Update(vulkan::ReleaseCachedMemory(device));
  }
  const std::string torch =
      MeasureTorch(absl::GetFlag(FLAGS_torch_script),
                   absl::GetFlag(FLAGS_torch_device), absl::MakeSpan(rows));
  absl::FPrintF(stderr, "Running the conformance suite\n");
  const absl::StatusOr<std::string> conformance = RunConformance(
      device, start + absl::Seconds(absl::GetFlag(FLAGS_seconds)));
  status.Update(conformance.status());

  absl::PrintF(
      "\nDevice       %s%s\nConformance  %s\nCopy         %.1f GB/s, read plus "
      "written\nPyTorch      %s\n\n%-20s %-17s %7s %9s %8s %7s %8s %10s %8s\n",
      description, is_software ? ": these are not a GPU's times" : "",
      conformance.ok() ? *conformance : conformance.status().message(),
      copy_bandwidth / 1e9, torch, "workload", "first input", "error", "ms",
      "GB/s", "of copy", "GFLOP/s", "PyTorch ms", "speed-up");
  for (const Row& row : rows) PrintRow(row, copy_bandwidth);
  return status;
}

}  // namespace
}  // namespace strida::gpu_kit

int main(int argc, char** argv) {
  absl::SetProgramUsageMessage("Measures and tests one Vulkan device.");
  absl::ParseCommandLine(argc, argv);
  const absl::Status status = strida::gpu_kit::Run();
  if (!status.ok()) absl::FPrintF(stderr, "gpu_kit: %s\n", status.message());
  return status.ok() ? 0 : 1;
}
