#ifndef STRIDA_TOOLS_CLI_SLICE_H_
#define STRIDA_TOOLS_CLI_SLICE_H_

#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "strida/tensor/core/index.h"

namespace strida::cli {

// A NumPy subscript, with or without its brackets: "0, :8", "[..., ::-1]".
absl::StatusOr<std::vector<Index>> ParseSlice(std::string_view text);

}  // namespace strida::cli

#endif  // STRIDA_TOOLS_CLI_SLICE_H_
