// Measures and tests one Vulkan device: docs/gpu_kit.md describes it.

#include <algorithm>
#include <cstddef>
#include <iostream>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/flags/flag.h"
#include "absl/flags/parse.h"
#include "absl/flags/usage.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/device/vulkan/vulkan_device.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/os/threads.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tools/gpu_kit/conformance.h"
#include "strida/tools/gpu_kit/copy_bandwidth.h"
#include "strida/tools/gpu_kit/kernels.h"
#include "strida/tools/gpu_kit/language_model.h"
#include "strida/tools/gpu_kit/networks.h"
#include "strida/tools/gpu_kit/peers.h"
#include "strida/tools/gpu_kit/report.h"
#include "strida/tools/gpu_kit/workload.h"

ABSL_FLAG(int, index, 0, "the N of vulkan:N");
ABSL_FLAG(std::string, size, "",
          "full, small or tiny; by default full on a discrete card, tiny on a "
          "software device and otherwise small");
ABSL_FLAG(std::vector<std::string>, sections, {},
          "only these of kernels, llm, models, cpu, more_kernels, conformance");
ABSL_FLAG(std::vector<std::string>, workloads, {},
          "only these, such as matmul_f16,llm_q4,bert");
ABSL_FLAG(std::string, tests, "*",
          "which conformance tests: a GoogleTest filter");
ABSL_FLAG(int, seconds, 420, "when to stop starting workloads and tests");
ABSL_FLAG(bool, minimum_limits, false, "use only what Vulkan guarantees");
ABSL_FLAG(std::string, model, "",
          "a GGUF file or Hugging Face folder, to be timed as llm_file");
ABSL_FLAG(std::string, llama_bench, "",
          "llama.cpp's llama-bench, to be timed on --model");
ABSL_FLAG(std::string, python, "python3", "the Python that has PyTorch");
ABSL_FLAG(std::string, torch_device, "cuda",
          "where PyTorch runs: cuda, cuda:N, cpu or none");
ABSL_FLAG(std::string, torch_script, "torch_times.py", "set by run.sh");

namespace strida::gpu_kit {
namespace {

using internal::Invalid;

constexpr std::string_view kCpu = "cpu";
constexpr std::string_view kConformance = "conformance";

struct Section {
  std::string_view name;
  std::vector<Workload> workloads = {};
};

absl::StatusOr<Size> SizeFor(const Device& device) {
  const std::string name = absl::GetFlag(FLAGS_size);
  if (name == "full") return Size::kFull;
  if (name == "small") return Size::kSmall;
  if (name == "tiny") return Size::kTiny;
  if (!name.empty()) return Invalid("--size must be full, small or tiny");
  if (IsSoftware(device)) return Size::kTiny;
  return absl::StrContains(device.info().description, "discrete")
             ? Size::kFull
             : Size::kSmall;
}

std::vector<Workload> CpuWorkloads(Size size) {
  size = std::min(size, Size::kSmall);
  std::vector<Workload> workloads = MainKernels(size);
  std::erase_if(workloads, [](const Workload& workload) {
    return workload.name != "add" && workload.name != "matmul";
  });
  for (const Architecture kind : {Architecture::kResNet, Architecture::kBert}) {
    workloads.push_back(NetworkWorkload(kind, 1, DType::kF32, size));
  }
  workloads.push_back(RandomLlm(/*is_quantized=*/true, size));
  // PyTorch's f16 is no rival on a CPU.
  workloads.back().torch_request.clear();
  return workloads;
}

// Keeps those of `items` that `flag` names, if it names any.
template <typename Item>
void KeepNamed(const std::vector<std::string>& flag, std::vector<Item>& items) {
  std::erase_if(items, [&](const Item& item) {
    return !flag.empty() && std::ranges::count(flag, item.name) == 0;
  });
}

absl::Status CheckNames(const std::vector<std::string>& flag,
                        const std::set<std::string_view>& known) {
  for (const std::string& name : flag) {
    if (known.contains(name)) continue;
    return Invalid(name, " is not one of ", absl::StrJoin(known, ", "));
  }
  return absl::OkStatus();
}

// Those that the flags ask for, the most useful first.
absl::StatusOr<std::vector<Section>> Sections(Size size) {
  std::vector<Workload> llms = {RandomLlm(true, size), RandomLlm(false, size)};
  if (const std::string path = absl::GetFlag(FLAGS_model); !path.empty()) {
    STRIDA_ASSIGN_OR_RETURN(llms.emplace_back(), LlmFromFile(path, size));
  } else if (!absl::GetFlag(FLAGS_llama_bench).empty()) {
    return Invalid("--llama_bench needs a GGUF file as --model");
  }
  std::vector<Section> sections = {
      {"kernels", MainKernels(size)},       {"llm", std::move(llms)},
      {"models", Networks(size)},           {kCpu, CpuWorkloads(size)},
      {"more_kernels", OtherKernels(size)}, {kConformance}};
  std::set<std::string_view> section_names, workload_names;
  for (const Section& section : sections) {
    section_names.insert(section.name);
    for (const Workload& workload : section.workloads) {
      workload_names.insert(workload.name);
    }
  }
  const std::vector<std::string> some = absl::GetFlag(FLAGS_sections);
  const std::vector<std::string> only = absl::GetFlag(FLAGS_workloads);
  STRIDA_RETURN_IF_ERROR(CheckNames(some, section_names));
  STRIDA_RETURN_IF_ERROR(CheckNames(only, workload_names));
  KeepNamed(some, sections);
  for (Section& section : sections) KeepNamed(only, section.workloads);
  return sections;
}

class Kit {
 public:
  Kit(const Device& device, Size size, double copy_bandwidth, absl::Time until)
      : device_(device),
        size_(size),
        copy_bandwidth_(copy_bandwidth),
        until_(until),
        report_(std::cout, device),
        torch_(absl::GetFlag(FLAGS_python), absl::GetFlag(FLAGS_torch_script),
               absl::GetFlag(FLAGS_torch_device)) {
    report_.Fact(kCpu, CpuDevice().info().description);
    report_.Fact(kTorch, torch_.description());
    report_.Fact(kCopy, absl::StrFormat("%.1f GB/s, read plus written",
                                        copy_bandwidth / 1e9));
  }

  absl::Status Run(const std::vector<Section>& sections) {
    bool tests = false;
    for (const Section& section : sections) {
      tests |= section.name == kConformance;
      if (!section.workloads.empty()) report_.Heading(section.name);
      for (const Workload& workload : section.workloads) {
        if (absl::Now() >= until_) {
          report_.Fact(workload.name, "not run for lack of time");
        } else {
          section.name == kCpu ? RunOnCpu(workload) : RunOnGpu(workload);
        }
      }
    }
    report_.Finish();
    absl::Status status = report_.wrong() > 0
                              ? absl::InternalError("a result is wrong")
                              : report_.error();
    if (!tests) return status;
    const absl::StatusOr<std::string> counts =
        RunConformance(device_, absl::GetFlag(FLAGS_tests), until_);
    report_.Fact(kConformance,
                 counts.ok() ? *counts : counts.status().message());
    status.Update(internal::Annotate(kConformance, counts.status()));
    return status;
  }

 private:
  // Empty after an error, which it reports.
  std::vector<Row> Measure(const Workload& workload, const Device& device) {
    absl::StatusOr<std::vector<Row>> rows =
        workload.measure(device, CpuDevice());
    if (rows.ok()) return *std::move(rows);
    report_.AddError(workload.name, rows.status());
    return {};
  }

  // A peer's failure is told, but is not the kit's.
  void Compare(std::string_view peer,
               const absl::StatusOr<std::vector<double>>& seconds,
               std::vector<Row>& rows) {
    if (!seconds.ok()) {
      report_.Fact(peer, absl::StrCat("failed: ", seconds.status().message()));
      return;
    }
    for (size_t i = 0; i < std::min(rows.size(), seconds->size()); ++i) {
      rows[i].Compare(peer, (*seconds)[i]);
    }
  }

  void CompareWithLlamaCpp(std::vector<Row>& rows) {
    const std::string program = absl::GetFlag(FLAGS_llama_bench);
    if (program.empty()) return;
    const absl::StatusOr<LlamaCppTimes> times =
        TimeLlamaCpp(program, absl::GetFlag(FLAGS_model), PromptTokens(size_),
                     GeneratedTokens(size_));
    if (!times.ok()) return Compare(kLlamaCpp, times.status(), rows);
    report_.Fact(kLlamaCpp, times->description);
    // Under another name, it says nothing of the aim.
    Compare(times->is_on_vulkan ? kLlamaCpp : "llama.cpp without Vulkan",
            times->seconds, rows);
  }

  void RunOnGpu(const Workload& workload) {
    std::vector<Row> rows = Measure(workload, device_);
    // For the peers. If the device is lost, the next workload says so.
    vulkan::ReleaseCachedMemory(device_).IgnoreError();
    if (rows.empty()) return;
    if (rows[0].unit == Unit::kBytes) {
      rows[0].Compare(kCopy, rows[0].work / copy_bandwidth_);
    }
    Compare(kTorch, torch_.Time(workload.torch_request, /*threads=*/0), rows);
    if (workload.name == kLlmFile) CompareWithLlamaCpp(rows);
    const bool judges = size_ != Size::kTiny && !IsSoftware(device_) &&
                        absl::GetFlag(FLAGS_torch_device) != kCpu;
    for (const Row& row : rows) report_.Add(row, judges);
  }

  void RunOnCpu(const Workload& workload) {
    const int all = os::AvailableProcessors();
    std::vector<double> alone;
    for (const int threads : std::set{1, std::min(4, all), all}) {
      const absl::StatusOr<Device> cpu =
          OpenCpuDevice({.num_threads = threads});
      if (!cpu.ok()) return report_.AddError(workload.name, cpu.status());
      std::vector<Row> rows = Measure(workload, *cpu);
      for (Row& row : rows) {
        row.peers.clear();
        absl::StrAppend(&row.name, "/", threads);
        if (threads == 1) alone.push_back(row.seconds.best);
      }
      if (threads > 1) Compare("one thread", alone, rows);
      Compare(kTorch, torch_.Time(workload.torch_request, threads), rows);
      for (const Row& row : rows) report_.Add(row);
    }
  }

  Device device_;
  Size size_;
  double copy_bandwidth_;
  absl::Time until_;
  Report report_;
  Torch torch_;
};

absl::Status Run() {
  const absl::Time until =
      absl::Now() + absl::Seconds(absl::GetFlag(FLAGS_seconds));
  const int index = absl::GetFlag(FLAGS_index);
  // With no cache, each first run compiles and tunes as a new user's would.
  STRIDA_ASSIGN_OR_RETURN(
      const Device device,
      vulkan::Open({.index = index,
                    .cache_directory = "",
                    .minimum_limits = absl::GetFlag(FLAGS_minimum_limits)}));
  STRIDA_ASSIGN_OR_RETURN(const Size size, SizeFor(device));
  STRIDA_ASSIGN_OR_RETURN(const std::vector<Section> sections, Sections(size));
  STRIDA_ASSIGN_OR_RETURN(const double bandwidth, CopyBandwidth(index, size));
  return Kit(device, size, bandwidth, until).Run(sections);
}

}  // namespace
}  // namespace strida::gpu_kit

int main(int argc, char** argv) {
  absl::SetProgramUsageMessage("Measures and tests one Vulkan device.");
  const absl::Status status =
      absl::ParseCommandLine(argc, argv).size() > 1
          ? absl::InvalidArgumentError("only flags are allowed; see --help")
          : strida::gpu_kit::Run();
  if (!status.ok()) std::cerr << "gpu_kit: " << status.message() << "\n";
  return status.ok() ? 0 : 1;
}
