#include "strida/tools/gpu_kit/report.h"

#include <algorithm>
#include <ostream>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tools/cli/version.h"
#include "strida/tools/gpu_kit/workload.h"

#ifdef STRIDA_HAS_VULKAN
#include "strida/device/vulkan/vulkan_device.h"
#endif

namespace strida::gpu_kit {
namespace {

using Facts = std::vector<std::pair<std::string, std::string>>;

constexpr char kColumns[] = "%-20s %-18s %7s %8s %9s %18s  %s";

#ifdef STRIDA_HAS_VULKAN
Facts Described(const Device& device) {
  Facts facts;
  if (const auto lines = vulkan::Describe(device); lines.ok()) {
    for (const auto& [name, value] : *lines) facts.emplace_back(name, value);
  }
  return facts;
}

Facts Counted(const Device& device) {
  const auto counters = vulkan::GetCounters(device);
  if (!counters.ok()) return {};
  return {{"counters",
           absl::StrCat("kernels_tuned ", counters->kernels_tuned,
                        ", paths_dropped ", counters->paths_dropped,
                        ", shader_compiles ", counters->shader_compiles)}};
}
#else
Facts Described(const Device& /*device*/) { return {}; }
Facts Counted(const Device& /*device*/) { return {}; }
#endif

std::string Rate(const Row& row) {
  const double rate = row.work / row.seconds.best;
  switch (row.unit) {
    case Unit::kBytes:
      return absl::StrFormat("%.1f GB/s", rate / 1e9);
    case Unit::kOperations:
      return absl::StrFormat("%.1f Gop/s", rate / 1e9);
    case Unit::kInputs:
      return absl::StrFormat("%.1f inputs/s", rate);
    case Unit::kTokens:
      return absl::StrFormat("%.1f tokens/s", rate);
  }
  return "";
}

std::string Comparison(const Row& row, const Peer& peer, bool judges) {
  if (!peer.seconds)
    return absl::StrCat("(aim ", peer.aim, "x ", peer.name, ")");
  const double ratio = *peer.seconds / row.seconds.best;
  std::string text = absl::StrFormat("%.2fx %s", ratio, peer.name);
  if (peer.aim == 0) return text;
  const char* verdict = !judges ? "" : ratio >= peer.aim ? ": met" : ": MISSED";
  return absl::StrCat(text, " (aim ", peer.aim, "x", verdict, ")");
}

}  // namespace

bool IsSoftware(const Device& device) {
  return absl::StrContains(device.info().description, "software");
}

Report::Report(std::ostream& out, Device device)
    : out_(out), device_(std::move(device)), first_facts_(Described(device_)) {
  Fact("version", cli::kVersion);
  Fact("name", device_.name());
  if (first_facts_.empty()) Fact("device", device_.info().description);
  for (const auto& [name, value] : first_facts_) Fact(name, value);
  if (IsSoftware(device_)) {
    Fact("note", "this device is software, so these are not a GPU's times");
  }
}

void Report::Fact(std::string_view name, std::string_view value) {
  Line(absl::StrFormat("%-26s %s", name, value));
}

void Report::Heading(std::string_view title) {
  Line("");
  Line(absl::StrFormat(kColumns, title, "size", "error", "first, s", "ms",
                       "speed", ""));
}

void Report::Add(const Row& row, bool judges) {
  if (row.is_wrong()) {
    ++wrong_;
    Line(
        absl::StrFormat("%-20s %-18s WRONG: an error of %.1e, not %.0e or less",
                        row.name, row.size, row.error, row.tolerance));
    return;
  }
  ++right_;
  const auto compare = [&](std::string* out, const Peer& peer) {
    absl::StrAppend(out, Comparison(row, peer, judges));
  };
  Line(
      absl::StrFormat(kColumns, row.name, row.size,
                      row.error == 0 ? "0" : absl::StrFormat("%.0e", row.error),
                      absl::StrFormat("%.2f", row.seconds.first),
                      absl::StrFormat("%.3f", 1e3 * row.seconds.best),
                      Rate(row), absl::StrJoin(row.peers, ", ", compare)));
}

void Report::AddError(std::string_view name, const absl::Status& error) {
  ++errors_;
  error_.Update(internal::Annotate(name, error));
  Fact(name, absl::StrCat("FAILED: ", error.message()));
}

void Report::Finish() {
  Line("");
  for (const auto& fact : Described(device_)) {
    if (std::ranges::count(first_facts_, fact) == 0) {
      Fact(fact.first, fact.second);
    }
  }
  for (const auto& [name, value] : Counted(device_)) Fact(name, value);
  Fact("results", absl::StrCat(right_, " right, ", wrong_, " wrong, ", errors_,
                               " failed"));
}

void Report::Line(std::string_view text) {
  out_ << absl::StripTrailingAsciiWhitespace(text) << '\n' << std::flush;
}

}  // namespace strida::gpu_kit
