#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/serde/contents.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/index.h"
#include "strida/tensor/core/os/terminal.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tools/cli/command.h"
#include "strida/tools/cli/display.h"
#include "strida/tools/cli/input_file.h"
#include "strida/tools/cli/slice.h"

namespace strida::cli {
namespace {

Screen StandardOutput() {
  const int width = os::TerminalWidth(stdout);
  if (width == 0) return {};
  const char* no_color = std::getenv("NO_COLOR");
  return {width, no_color == nullptr || *no_color == '\0'};
}

class Show : public Command {
 public:
  Usage Describe() override {
    Usage usage = {
        "show",
        "Print a tensor's values, statistics, histogram and heat map",
        {{"FILE", &path_, "", "A tensor file in any format", true},
         {"NAME", &name_, "",
          "The tensor. Without it, a file of several gets a row for each"},
         {"--slice", &slice_, "INDEX",
          "Show only a part, in NumPy's notation"}},
        R"(Examples:
  strida show images.npy --slice '0,:8'
  strida show model.onnx fc1.weight
  strida show model.safetensors)"};
    read_.AddTo(usage);
    return usage;
  }

  absl::StatusOr<ExitCode> Run() override {
    STRIDA_ASSIGN_OR_RETURN(const InputFile file, read_.Open(path_));
    STRIDA_ASSIGN_OR_RETURN(const std::string text, Display(file));
    std::cout << text;
    return kSuccess;
  }

 private:
  absl::StatusOr<std::string> Display(const InputFile& file) const {
    const std::vector<Entry>& entries = file.tensors.entries();
    if (name_.empty() && entries.size() != 1) {
      if (slice_.empty()) return DisplayOverview(file);
      return internal::Invalid("--slice needs a tensor's NAME");
    }
    const Entry* entry =
        name_.empty() ? entries.data() : file.tensors.Find(name_);
    // Loading gives the error that suggests other names.
    if (entry == nullptr) return file.tensors.Load(name_, CpuDevice()).status();
    std::vector<Index> slice;
    if (!slice_.empty()) {
      STRIDA_ASSIGN_OR_RETURN(slice, ParseSlice(slice_));
    }
    return DisplayTensor(file, *entry, slice, StandardOutput());
  }

  std::string path_;
  std::string name_;
  std::string slice_;
  ReadFlags read_;
};

}  // namespace

std::unique_ptr<Command> ShowCommand() { return std::make_unique<Show>(); }

}  // namespace strida::cli
