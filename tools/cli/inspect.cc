#include <iostream>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tools/cli/command.h"
#include "strida/tools/cli/input_file.h"
#include "strida/tools/cli/listing.h"

namespace strida::cli {
namespace {

class Inspect : public Command {
 public:
  Usage Describe() override {
    Usage usage = {
        "inspect",
        "List a file's tensors and metadata, without reading the data",
        {{"FILE", &path_, "", "A tensor file in any format", true},
         {"--json", &json_, "", "Print JSON"}},
        R"(For an ONNX model it also lists the inputs, outputs and operators.

Examples:
  strida inspect model.onnx
  strida inspect model.safetensors --json
  strida inspect x.bin --from data-serialize:bincode2 --element f32)"};
    read_.AddTo(usage);
    return usage;
  }

  absl::StatusOr<ExitCode> Run() override {
    STRIDA_ASSIGN_OR_RETURN(const InputFile file, read_.Open(path_));
    std::cout << (json_ ? ListAsJson(file) : ListAsText(file));
    return kSuccess;
  }

 private:
  std::string path_;
  bool json_ = false;
  ReadFlags read_;
};

}  // namespace

std::unique_ptr<Command> InspectCommand() {
  return std::make_unique<Inspect>();
}

}  // namespace strida::cli
