#ifndef STRIDA_TOOLS_CLI_EDITS_H_
#define STRIDA_TOOLS_CLI_EDITS_H_

// What `convert` does to tensors between reading and writing them.

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "strida/serde/contents.h"
#include "strida/serde/format.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tools/cli/input_file.h"
#include "strida/tools/cli/quantization.h"

namespace strida::cli {

// The options of the same names. Globs match the input's names.
struct Edits {
  bool empty() const {
    return only.empty() && rename.empty() && transpose.empty() && !dtype &&
           !quantize && !densify;
  }

  std::vector<std::string> only;
  std::vector<std::string> rename;
  std::vector<std::string> transpose;
  std::optional<DType> dtype;
  std::optional<Quantization> quantize;
  bool densify = false;
  // Makes a value that `dtype` cannot hold an error, rather than a note.
  bool must_fit = false;
  bool is_for_gguf = false;
};

// A file as it is after the edits. Its data is read and edited on demand.
struct EditedFile {
  FileContents contents;
  TensorSource source;
  std::vector<std::string> notes;  // What the user may not have expected.
  // More of them, which `source` adds as it meets the data.
  std::shared_ptr<const std::vector<std::string>> data_notes;
};

// An edit that applies to no tensor is an error, as it is likely a typo.
absl::StatusOr<EditedFile> ApplyEdits(const InputFile& file, const Edits& edits,
                                      const Device& device);

}  // namespace strida::cli

#endif  // STRIDA_TOOLS_CLI_EDITS_H_
