#include "strida/tools/bench/runner.h"

#include <algorithm>
#include <cstdint>
#include <iostream>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "benchmark/benchmark.h"
#include "strida/device/registry.h"
#include "strida/tensor/ops.h"
#include "strida/tools/bench/workloads.h"

namespace strida::bench {
namespace {

constexpr std::string_view kDeviceFlag = "--device=";

class Runner {
 public:
  explicit Runner(const Device& device) : device_(device) {}

  void Run(const Workload& workload, benchmark::State& state) {
    const absl::Status status = Measure(workload, state);
    if (status.ok()) return;
    state.SkipWithError(std::string(status.message()));
    failed_ = true;
  }
  bool failed() const { return failed_; }

 private:
  absl::Status Measure(const Workload& workload, benchmark::State& state) {
    if (loaded_ != &workload) {
      inputs_.clear();
      STRIDA_ASSIGN_OR_RETURN(inputs_, MakeInputs(workload, device_));
      loaded_ = &workload;
    }
    STRIDA_RETURN_IF_ERROR(SetCounters(workload, state));
    for ([[maybe_unused]] auto iteration : state) {
      STRIDA_RETURN_IF_ERROR(RunOnce(workload, inputs_).status());
    }
    return absl::OkStatus();
  }

  // Runs the workload once, which also warms it up.
  absl::Status SetCounters(const Workload& workload, benchmark::State& state) {
    STRIDA_ASSIGN_OR_RETURN(const Tensor<> result, RunOnce(workload, inputs_));
    const auto rate = [&](const char* name, int64_t amount) {
      state.counters[name] = {static_cast<double>(amount),
                              benchmark::Counter::kIsIterationInvariantRate};
    };
    int64_t bytes = result.num_elements() * SizeOf(result.dtype());
    for (const Tensor<>& input : inputs_) {
      bytes += input.num_elements() * SizeOf(input.dtype());
    }
    rate("bytes", bytes);
    rate("flops", workload.depth == nullptr
                      ? 0
                      : 2 * workload.depth(inputs_) * result.num_elements());
    return absl::OkStatus();
  }

  Device device_;
  const Workload* loaded_ = nullptr;
  std::vector<Tensor<>> inputs_;
  bool failed_ = false;
};

}  // namespace

int RunWorkloads(int argc, char** argv,
                 const std::vector<Workload>& workloads) {
  benchmark::Initialize(&argc, argv);
  std::string_view name = "cpu";
  const auto take_device = [&](std::string_view argument) {
    if (!argument.starts_with(kDeviceFlag)) return false;
    name = argument.substr(kDeviceFlag.size());
    return true;
  };
  argc = static_cast<int>(std::remove_if(argv + 1, argv + argc, take_device) -
                          argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 1;
  const absl::StatusOr<Device> device = OpenDevice(name);
  if (!device.ok()) {
    std::cerr << device.status().message() << "\n";
    return 1;
  }
  benchmark::AddCustomContext("device", device->info().description);
  Runner runner(*device);
  for (const Workload& workload : workloads) {
    benchmark::RegisterBenchmark(
        workload.name,
        [&](benchmark::State& state) { runner.Run(workload, state); })
        ->UseRealTime()
        ->Unit(benchmark::kMicrosecond);
  }
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
  return runner.failed() ? 1 : 0;
}

}  // namespace strida::bench
