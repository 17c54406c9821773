// Runs one session on a list of feeds, for turns.py.
//
//   time_session MODEL FEEDS UNTIMED CALLERS OUTPUTS DEVICE
//
// The tensors of FEEDS are named "0/x", "1/x" and so on. Each of CALLERS
// threads runs them all in order. An input that a run leaves out keeps its
// value, or for "past_key_values*" takes the last run's output "present*". It
// prints the mean time of the runs after the first UNTIMED, the time to load
// and run once, and the resident memory of the idle session. OUTPUTS gets the
// last run's other outputs.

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
#include "strida/device/registry.h"
#include "strida/onnx/runtime/session.h"
#include "strida/serde/tensor_file.h"
#include "strida/tensor/ops.h"

namespace strida::onnx {
namespace {

struct Timing {
  double wall_ms = 0;
  double cpu_ms = 0;  // Of the whole process.
  absl::Time first_answer;
  std::vector<NamedTensor> outputs;
};

absl::StatusOr<std::vector<Values>> LoadFeeds(std::string_view path,
                                              const Device& device) {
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
                            file.Load(entry.name, device));
  }
  return feeds;
}

absl::StatusOr<Timing> RunFeeds(const Session& session,
                                const std::vector<Values>& feeds,
                                size_t untimed) {
  absl::Time start;
  std::clock_t cpu_start = 0;
  Timing timing;
  Values inputs;
  for (size_t run = 0; run < feeds.size(); ++run) {
    if (run == untimed) {
      start = absl::Now();
      cpu_start = std::clock();
    }
    for (const auto& [name, value] : feeds[run]) inputs[name] = value;
    STRIDA_ASSIGN_OR_RETURN(const Values outputs, session.Run(inputs));
    if (run == 0) timing.first_answer = absl::Now();
    timing.outputs.clear();
    for (const auto& [name, value] : outputs) {
      std::string_view rest = name;
      if (absl::ConsumePrefix(&rest, "present")) {
        inputs[absl::StrCat("past_key_values", rest)] = value;
      } else {
        timing.outputs.push_back({name, value.tensor()});
      }
    }
  }
  const auto count = static_cast<double>(feeds.size() - untimed);
  const auto ticks = static_cast<double>(std::clock() - cpu_start);
  timing.wall_ms = absl::ToDoubleMilliseconds(absl::Now() - start) / count;
  timing.cpu_ms = ticks * 1e3 / CLOCKS_PER_SEC / count;
  return timing;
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
  if (args.size() != 6 || !absl::SimpleAtoi(args[2], &untimed) ||
      !absl::SimpleAtoi(args[3], &callers) || callers == 0) {
    return absl::InvalidArgumentError(
        "usage: time_session MODEL FEEDS UNTIMED CALLERS OUTPUTS DEVICE");
  }
  STRIDA_ASSIGN_OR_RETURN(const Device device, OpenDevice(args[5]));
  STRIDA_ASSIGN_OR_RETURN(const std::vector<Values> feeds,
                          LoadFeeds(args[1], device));
  const absl::Time begun = absl::Now();
  STRIDA_ASSIGN_OR_RETURN(const Session session,
                          Session::Load(args[0], device));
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
            << " ms of CPU, "
            << absl::ToDoubleMilliseconds(timings[0]->first_answer - begun)
            << " ms to the first answer, " << ResidentMebibytes() << " MiB\n";
  return SaveTensors(args[4], timings[0]->outputs);
}

}  // namespace
}  // namespace strida::onnx

int main(int argc, char** argv) {
  const absl::Status status = strida::onnx::Main({argv + 1, argv + argc});
  if (!status.ok()) std::cerr << status.message() << "\n";
  return status.ok() ? 0 : 1;
}
