#ifndef STRIDA_TOOLS_CLI_INPUT_FILE_H_
#define STRIDA_TOOLS_CLI_INPUT_FILE_H_

#include <optional>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "strida/onnx/model.h"
#include "strida/serde/contents.h"
#include "strida/serde/format.h"
#include "strida/serde/input.h"
#include "strida/serde/reader.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/tensor.h"
#include "strida/tools/cli/usage.h"

namespace strida::cli {

// Every format that the command knows.
const FormatList& AllFormats();
// Their names, as lines for a command's help.
std::string DescribeFormats();

struct InputFile {
  // The name of `entry`, or the file's stem if it has none.
  std::string NameOf(const Entry& entry) const;
  // Lists on stderr the values that are not tensors.
  void NoteSkipped() const;

  Input input;
  TensorFile tensors;
  std::optional<onnx::Model> model;  // If the file is one.
};

// Holds `part`, of a mapped tensor, to the limit that loading it would have.
absl::Status CheckExpansion(const TensorFile& file, const Entry& entry,
                            const TensorView<>& part);

// The options of every command that reads a file.
struct ReadFlags {
  // Adds --from, --element and --burn-version.
  void AddTo(Usage& usage);
  absl::StatusOr<InputFile> Open(std::string_view path) const;
  // Gives an ONNX model its program's fingerprint, in place of `model`.
  absl::StatusOr<InputFile> OpenToCompare(std::string_view path) const;

  std::string from;
  std::string element;
  std::string burn_version;

 private:
  absl::StatusOr<InputFile> Open(std::string_view path, bool as_model) const;
};

// The value of an option such as --dtype; nothing if it was not given.
absl::StatusOr<std::optional<DType>> ParseDTypeOption(std::string_view option,
                                                      std::string_view value);

}  // namespace strida::cli

#endif  // STRIDA_TOOLS_CLI_INPUT_FILE_H_
