// Runs one session on a list of feeds, for sessions.py.
//
//   time_session MODEL FEEDS UNTIMED CALLERS [OUTPUT]
//
// The tensors of FEEDS are named "0/x", "1/x" and so on. Each of CALLERS
// threads runs them all in order, and passes an output "present*" to the next
// run as "past_key_values*", unless that run has its own. It prints the mean
// time of the runs after the first UNTIMED, and the resident memory of the idle
// session. OUTPUT gets the model's first output of the last run.

#include <unistd.h>

#include <cstddef>
#include <ctime>
#include <fstream>
#include <iostream>
#include <string>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/onnx/runtime/session.h"
#include "strida/serde/tensor_file.h"
#include "strida/tensor/ops.h"

namespace strida::onnx {
namespace {

struct Timing {
  double wall_ms = 0;
  double cpu_ms = 0;  // Of the whole process.
  TensorView<> output;
};

absl::StatusOr<std::vector<Values>> LoadFeeds(std::string_view path) {
  STRIDA_ASSIGN_OR_RETURN(const TensorFile file, OpenTensorFile(path));
  std::vector<Values> feeds;
  for (const Entry& entry : file.entries()) {
    const std::pair<std::string, std::string> parts =
        absl::StrSplit(entry.name, absl::MaxSplits('/', 1));
    size_t run = 0;
    if (!absl::SimpleAtoi(parts.first, &run) || run > feeds.size()) {
      return absl::InvalidArgumentError("the feeds are not numbered in order");
    }
    if (run == feeds.size()) feeds.emplace_back();
    STRIDA_ASSIGN_OR_RETURN(feeds[run][parts.second],
                            file.Load(entry.name, CpuDevice()));
  }
  return feeds;
}

absl::StatusOr<Timing> RunFeeds(const Session& session,
                                const std::vector<Values>& feeds,
                                size_t untimed) {
  absl::Time start;
  std::clock_t cpu_start = 0;
  Values outputs;
  for (size_t run = 0; run < feeds.size(); ++run) {
    if (run == untimed) {
      start = absl::Now();
      cpu_start = std::clock();
    }
    Values inputs = feeds[run];
    for (const auto& [name, value] : std::exchange(outputs, {})) {
      std::string_view rest = name;
      if (absl::ConsumePrefix(&rest, "present")) {
        inputs.try_emplace(absl::StrCat("past_key_values", rest), value);
      }
    }
    STRIDA_ASSIGN_OR_RETURN(outputs, session.Run(inputs));
  }
  const auto count = static_cast<double>(feeds.size() - untimed);
  const auto ticks = static_cast<double>(std::clock() - cpu_start);
  return Timing{absl::ToDoubleMilliseconds(absl::Now() - start) / count,
                ticks * 1e3 / CLOCKS_PER_SEC / count,
                outputs[session.signature().outputs[0].name].tensor()};
}

double ResidentMebibytes() {
  double total = 0;
  double resident = 0;
  std::ifstream("/proc/self/statm") >> total >> resident;
  return resident * getpagesize() / (1 << 20);
}

absl::Status Main(const std::vector<std::string_view>& args) {
  size_t untimed = 0;
  size_t callers = 0;
  if (args.size() < 4 || !absl::SimpleAtoi(args[2], &untimed) ||
      !absl::SimpleAtoi(args[3], &callers) || callers == 0) {
    return absl::InvalidArgumentError(
        "usage: time_session MODEL FEEDS UNTIMED CALLERS [OUTPUT]");
  }
  STRIDA_ASSIGN_OR_RETURN(const Session session,
                          Session::Load(args[0], CpuDevice()));
  STRIDA_ASSIGN_OR_RETURN(const std::vector<Values> feeds, LoadFeeds(args[1]));
  std::vector<absl::StatusOr<Timing>> timings(callers);
  {
    std::vector<std::jthread> threads;
    threads.reserve(callers);
    for (absl::StatusOr<Timing>& timing : timings) {
      threads.emplace_back([&] { timing = RunFeeds(session, feeds, untimed); });
    }
  }
  for (const auto& timing : timings) STRIDA_RETURN_IF_ERROR(timing.status());
  std::cout << timings[0]->wall_ms << " ms, " << timings[0]->cpu_ms
            << " ms of CPU, " << ResidentMebibytes() << " MiB\n";
  if (args.size() == 4) return absl::OkStatus();
  return SaveTensors(args[4], {{"output", timings[0]->output}});
}

}  // namespace
}  // namespace strida::onnx

int main(int argc, char** argv) {
  const absl::Status status = strida::onnx::Main({argv + 1, argv + argc});
  if (!status.ok()) std::cerr << status.message() << "\n";
  return status.ok() ? 0 : 1;
}
