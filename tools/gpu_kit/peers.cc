#include "strida/tools/gpu_kit/peers.h"

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "absl/time/time.h"
#include "simdjson.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tools/gpu_kit/process.h"

namespace strida::gpu_kit {
namespace {

constexpr absl::Duration kPatience = absl::Seconds(90);

absl::Status Unexpected(std::string_view line) {
  return absl::UnknownError(absl::StripPrefix(line, "! ").substr(0, 200));
}

}  // namespace

Torch::Torch(const std::string& python, const std::string& script,
             const std::string& device) {
  const auto greeting = [&]() -> absl::StatusOr<std::string> {
    if (device == "none") return absl::CancelledError("--torch_device=none");
    STRIDA_ASSIGN_OR_RETURN(process_,
                            Process::Start({python, "-B", script, device}));
    STRIDA_ASSIGN_OR_RETURN(std::string line, process_->ReadLine(kPatience));
    if (line.starts_with('!')) return Unexpected(line);
    return line;
  }();
  if (!greeting.ok()) process_.reset();
  description_ =
      greeting.value_or(absl::StrCat("not run: ", greeting.status().message()));
}

absl::StatusOr<std::vector<double>> Torch::Time(std::string_view request,
                                                int threads) {
  std::vector<double> seconds;
  if (process_ == nullptr || request.empty()) return seconds;
  const absl::Status sent =
      process_->WriteLine(absl::StrCat(threads, " ", request));
  const absl::StatusOr<std::string> line =
      sent.ok() ? process_->ReadLine(kPatience) : sent;
  if (!line.ok()) {
    // A late answer would be taken for the next.
    process_.reset();
    return line.status();
  }
  for (const std::string_view word :
       absl::StrSplit(*line, ' ', absl::SkipEmpty())) {
    if (!absl::SimpleAtod(word, &seconds.emplace_back())) {
      return Unexpected(*line);
    }
  }
  return seconds;
}

absl::StatusOr<LlamaCppTimes> TimeLlamaCpp(const std::string& llama_bench,
                                           const std::string& model,
                                           int64_t prompt, int64_t generated) {
  struct Test {
    int64_t depth, prompt, generated;
  };
  LlamaCppTimes times;
  for (const Test& test : {Test{0, prompt, 0}, Test{prompt, 0, generated}}) {
    STRIDA_ASSIGN_OR_RETURN(
        const std::unique_ptr<Process> process,
        Process::Start({llama_bench, "-m", model, "-ngl", "999", "-r", "3",
                        "-o", "jsonl", "-d", absl::StrCat(test.depth), "-p",
                        absl::StrCat(test.prompt), "-n",
                        absl::StrCat(test.generated)}));
    STRIDA_ASSIGN_OR_RETURN(const std::string line,
                            process->ReadLine(kPatience));
    simdjson::dom::parser parser;
    const auto result = parser.parse(line);
    simdjson::dom::array samples;
    if (result["samples_ns"].get(samples) != simdjson::SUCCESS) {
      return Unexpected(line);
    }
    double best = 0;
    for (const simdjson::dom::element sample : samples) {
      double nanoseconds = 0;
      if (sample.get(nanoseconds) != simdjson::SUCCESS) return Unexpected(line);
      if (best == 0 || nanoseconds < best) best = nanoseconds;
    }
    times.seconds.push_back(best / 1e9);
    const auto text = [&](std::string_view key) {
      std::string_view value;
      return result[key].get(value) == simdjson::SUCCESS ? value : "?";
    };
    times.is_on_vulkan = absl::StrContains(text("backends"), "Vulkan") &&
                         !text("gpu_info").empty();
    times.description =
        absl::StrCat(text("build_commit"), " with ", text("backends"), " on ",
                     text("gpu_info").empty() ? "no GPU" : text("gpu_info"));
  }
  return times;
}

}  // namespace strida::gpu_kit
