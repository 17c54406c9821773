#ifndef STRIDA_TOOLS_CLI_MODEL_INPUTS_H_
#define STRIDA_TOOLS_CLI_MODEL_INPUTS_H_

#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/onnx/runtime/session.h"
#include "strida/serde/reader.h"
#include "strida/tools/cli/input_file.h"

namespace strida::cli {

using FileCheck = absl::FunctionRef<absl::Status(const TensorFile&)>;

// Loads what `run`'s arguments, each [NAME=]FILE, give the session's inputs.
// The tensors of a sequence are named "name.0", "name.1" and so on, and what
// an optional holds may be "name.0". `check` sees each file first.
absl::StatusOr<onnx::Values> LoadModelInputs(
    absl::Span<const std::string> arguments, const ReadFlags& flags,
    const onnx::Session& session, FileCheck check);

}  // namespace strida::cli

#endif  // STRIDA_TOOLS_CLI_MODEL_INPUTS_H_
