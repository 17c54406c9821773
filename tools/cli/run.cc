#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iostream>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/device/registry.h"
#include "strida/onnx/model.h"
#include "strida/onnx/proto/model.pb.h"
#include "strida/onnx/runtime/session.h"
#include "strida/serde/tensor_file.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/os/file.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/tensor.h"
#include "strida/tools/cli/command.h"
#include "strida/tools/cli/input_file.h"
#include "strida/tools/cli/model_inputs.h"
#include "strida/tools/cli/statistics.h"
#include "strida/tools/cli/text.h"
#include "strida/tools/cli/usage.h"
#include "strida/tools/cli/write_flags.h"

namespace strida::cli {
namespace {

using internal::Invalid;

// The value of an option that is a positive number; 0 if it was not given.
absl::StatusOr<int> ParseCount(std::string_view option,
                               const std::string& text) {
  int count = 0;
  if (text.empty() || (absl::SimpleAtoi(text, &count) && count > 0)) {
    return count;
  }
  return Invalid(option, " needs a positive number, not ", Quoted(text));
}

std::string Milliseconds(absl::Duration time) {
  return absl::StrFormat("%.3f ms", absl::ToDoubleMilliseconds(time));
}

// The outputs in the model's order. A sequence's tensors are "name.0" and so
// on.
std::vector<NamedTensor> ListOutputs(const onnx::Session& session,
                                     const onnx::Values& outputs) {
  std::vector<NamedTensor> list;
  for (const onnx::ValueInfo& info : session.signature().outputs) {
    const onnx::Value& value = outputs.at(info.name);
    if (value.tensor().has_value()) list.push_back({info.name, value.tensor()});
    int position = 0;
    for (const TensorView<>& tensor :
         value.sequence().value_or(std::vector<TensorView<>>())) {
      list.push_back({absl::StrCat(info.name, ".", position++), tensor});
    }
  }
  return list;
}

absl::StatusOr<std::string> Summary(const std::vector<NamedTensor>& outputs) {
  Table table("llrrrrr");
  table.Add({"output", "type", "min", "max", "mean", "NaN", "infinite"});
  for (const auto& [name, tensor] : outputs) {
    const Device& device = tensor.device();
    STRIDA_ASSIGN_OR_RETURN(
        const Tensor<> local,
        tensor.To(device.info().is_host ? device : CpuDevice()));
    STRIDA_ASSIGN_OR_RETURN(const Statistics s, Summarize(local, 1));
    const auto number = [&](double value) {
      return s.num_finite > 0 ? absl::StrCat(value) : "-";
    };
    table.Add({name, absl::StrCat(tensor.dtype(), tensor.shape()),
               number(s.min), number(s.max), number(s.mean),
               absl::StrCat(s.num_nan), absl::StrCat(s.num_infinite)});
  }
  return table.ToString();
}

// Rows of times, the longest first. `what` heads their descriptions.
std::string Times(std::vector<onnx::RunReport::Kernel> rows, int runs,
                  const std::string& what, const std::string& nodes) {
  std::sort(rows.begin(), rows.end(),
            [](const auto& a, const auto& b) { return a.time > b.time; });
  absl::Duration total;
  for (const auto& row : rows) total += row.time;
  Table table("rrrll");
  table.Add({"time", "share", "launches", what, nodes});
  for (const auto& row : rows) {
    table.Add(
        {Milliseconds(row.time / runs),
         absl::StrFormat("%.1f%%", 100 * absl::FDivDuration(row.time, total)),
         absl::StrCat(row.launches / runs), row.description,
         absl::StrJoin(row.nodes, ", ")});
  }
  return table.ToString();
}

// By kernel, and then by the operators that a kernel fuses.
std::string Profile(const std::vector<onnx::RunReport::Kernel>& kernels,
                    int runs) {
  std::vector<onnx::RunReport::Kernel> sums;
  for (const auto& kernel : kernels) {
    const std::string name = kernel.operators.empty()
                                 ? "(copies)"
                                 : absl::StrJoin(kernel.operators, "+");
    auto sum =
        std::ranges::find(sums, name, &onnx::RunReport::Kernel::description);
    if (sum == sums.end()) sum = sums.insert(sum, {.description = name});
    sum->launches += kernel.launches;
    sum->time += kernel.time;
  }
  return absl::StrCat(Times(kernels, runs, "kernel", "nodes"), "\n",
                      Times(std::move(sums), runs, "operators", ""));
}

// The error of loading `path`, unless it is a good file of another format.
absl::Status ExplainLoadError(std::string_view path,
                              const absl::Status& error) {
  const absl::StatusOr<InputFile> file = ReadFlags().Open(path);
  if (!file.ok() || file->model) return error;
  return Invalid(Printable(path),
                 ": only an ONNX model can be run, but this file's format is ",
                 file->tensors.format().name);
}

class RunModel : public Command {
 public:
  Usage Describe() override {
    Usage usage = {
        "run",
        "Run an ONNX model",
        {{"MODEL", &model_, "", "An .onnx file", true},
         {"--input", &inputs_, "[NAME=]FILE",
          "One input, or a file of named ones, in any format"},
         {"--device", &device_, "D", "cpu (the default), vulkan or vulkan:N"},
         {"--threads", &threads_, "N",
          "The CPU's threads (as many as the process may keep busy)"},
         {"--allow-cpu-fallback", &allow_cpu_fallback_, "",
          "Compute on the CPU the nodes that the device cannot"},
         {"--output", &output_, "FILE", "Save the outputs, in any format"},
         {"--to", &to_, "F",
          "That file's format, if its extension does not tell"},
         {"--output-dir", &output_dir_, "DIR",
          "Save the outputs as output_0.pb and so on"},
         {"--repeat", &repeat_, "N",
          "Time N more runs after the first, which also plans"},
         {"--profile", &profile_, "",
          "Print the time of each kernel, and the sums by operator"}},
        R"(Examples:
  strida run model.onnx --input pixels=pixels.npy --output probabilities.npy
  strida run bert.onnx --input batch.safetensors --device vulkan --repeat 20)"};
    flags_.AddTo(usage);
    read_.AddTo(usage);
    return usage;
  }

  absl::StatusOr<ExitCode> Run() override {
    STRIDA_ASSIGN_OR_RETURN(const int repeat, ParseCount("--repeat", repeat_));
    STRIDA_RETURN_IF_ERROR(CheckOutputOptions());
    STRIDA_ASSIGN_OR_RETURN(const Device device, OpenChosenDevice());
    const absl::Time start = absl::Now();
    STRIDA_ASSIGN_OR_RETURN(const onnx::Session session, Load(device));
    const absl::Duration load_time = absl::Now() - start;
    STRIDA_ASSIGN_OR_RETURN(
        const onnx::Values inputs,
        LoadModelInputs(inputs_, read_, session, [&](const TensorFile& file) {
          return CheckSpares(file, "an input");
        }));
    // Before the run, which may be long.
    for (const std::string& path : output_paths_) {
      STRIDA_RETURN_IF_ERROR(flags_.CheckSparesHubCache(path));
      STRIDA_RETURN_IF_ERROR(
          flags_.CheckReplacesItsLike(path, /*with_graph=*/false, to_.empty()));
    }

    onnx::RunReport report;
    onnx::Values outputs;
    std::vector<absl::Duration> times;
    for (int64_t run = 0; run <= repeat; ++run) {
      const bool profile = profile_ && (run > 0 || repeat == 0);
      const absl::Time before = absl::Now();
      STRIDA_ASSIGN_OR_RETURN(
          outputs,
          session.Run(inputs, {.report = &report, .profile = profile}));
      times.push_back(absl::Now() - before);
    }
    for (const std::string& node : report.cpu_fallback_nodes) {
      PrintNote(absl::StrCat("node ", node, " ran on the CPU"));
    }
    const std::vector<NamedTensor> list = ListOutputs(session, outputs);
    STRIDA_RETURN_IF_ERROR(Save(list, session));
    STRIDA_ASSIGN_OR_RETURN(const std::string summary, Summary(list));

    std::cout << "device: " << device.name() << " ("
              << Printable(device.info().description) << ")\n"
              << "load: " << Milliseconds(load_time)
              << ", first run: " << Milliseconds(times[0]);
    if (repeat > 0) {
      std::sort(times.begin() + 1, times.end());
      std::cout << ", median of " << repeat
                << " more: " << Milliseconds(times[1 + repeat / 2]);
    }
    std::cout << "\n\n" << summary;
    if (profile_)
      std::cout << "\n" << Profile(report.kernels, std::max(repeat, 1));
    return kSuccess;
  }

 private:
  absl::Status CheckOutputOptions() const {
    if (output_.empty()) {
      return to_.empty() ? absl::OkStatus() : Invalid("--to needs --output");
    }
    return internal::Annotate(
        Printable(output_),
        FormatForWriting(output_, OutputOptions()).status());
  }

  absl::StatusOr<Device> OpenChosenDevice() const {
    STRIDA_ASSIGN_OR_RETURN(const int threads,
                            ParseCount("--threads", threads_));
    if (threads == 0) return OpenDevice(device_);
    if (device_ != "cpu") {
      return Invalid("--threads needs the cpu device, not ", Quoted(device_));
    }
    absl::StatusOr<Device> cpu = OpenCpuDevice({.num_threads = threads});
    return cpu.ok() ? cpu : internal::Annotate("--threads", cpu.status());
  }

  // Also lists the paths that will be written, which depend on the model.
  absl::StatusOr<onnx::Session> Load(const Device& device) {
    const absl::StatusOr<onnx::Model> model = onnx::Model::Open(model_);
    if (!model.ok()) return ExplainLoadError(model_, model.status());
    if (!output_.empty()) output_paths_.push_back(output_);
    const int num_outputs = model->proto().graph().output_size();
    for (int i = 0; !output_dir_.empty() && i < num_outputs; ++i) {
      output_paths_.push_back(PathInOutputDir(i));
    }
    STRIDA_RETURN_IF_ERROR(CheckSpares(model->weights(), "the model"));
    absl::StatusOr<onnx::Session> session =
        onnx::Session::Load(*model, device, {allow_cpu_fallback_});
    if (session.ok()) return session;
    return internal::Annotate(Printable(model_), session.status());
  }

  absl::Status CheckSpares(const TensorFile& file,
                           std::string_view role) const {
    for (const std::string& path : output_paths_) {
      STRIDA_RETURN_IF_ERROR(flags_.CheckSparesSiblings(path, file));
      if (!Replaces(path, file.path())) continue;
      return flags_.Refuse(path,
                           absl::StrCat("the output would replace ", role));
    }
    return absl::OkStatus();
  }

  std::string PathInOutputDir(size_t output) const {
    return absl::StrCat(output_dir_, "/output_", output, ".pb");
  }

  WriteOptions OutputOptions() const {
    WriteOptions options{.formats = AllFormats()};
    options.format = to_;
    options.burn_version = read_.burn_version;
    return options;
  }

  absl::Status Save(const std::vector<NamedTensor>& outputs,
                    const onnx::Session& session) {
    if (!output_.empty()) {
      WriteOptions options = OutputOptions();
      options.old_files = flags_.old_files();
      // A model may list an output twice.
      std::set<std::string> seen;
      std::vector<NamedTensor> distinct;
      for (const NamedTensor& output : outputs) {
        if (seen.insert(output.name).second) distinct.push_back(output);
      }
      STRIDA_RETURN_IF_ERROR(SaveTensors(output_, distinct, options));
      flags_.NoteOldFiles();
    }
    if (output_dir_.empty()) return absl::OkStatus();
    const std::vector<onnx::ValueInfo>& declared = session.signature().outputs;
    for (size_t i = 0; i < declared.size(); ++i) {
      if (i < outputs.size() && outputs[i].name == declared[i].name) continue;
      return Invalid("output ", Quoted(declared[i].name),
                     " is not a tensor: save it with --output");
    }
    if (absl::Status made = os::CreateFolders(output_dir_); !made.ok()) {
      return internal::Annotate(Printable(output_dir_), made);
    }
    for (size_t i = 0; i < outputs.size(); ++i) {
      STRIDA_RETURN_IF_ERROR(SaveTensors(PathInOutputDir(i), {outputs[i]},
                                         {.formats = AllFormats()}));
    }
    return absl::OkStatus();
  }

  std::string model_;
  std::vector<std::string> inputs_;
  std::string device_ = "cpu";
  std::string threads_;
  bool allow_cpu_fallback_ = false;
  std::string output_;
  std::string to_;
  std::string output_dir_;
  std::string repeat_;
  bool profile_ = false;
  ReadFlags read_;
  WriteFlags flags_;
  std::vector<std::string> output_paths_;
};

}  // namespace

std::unique_ptr<Command> RunCommand() { return std::make_unique<RunModel>(); }

}  // namespace strida::cli
