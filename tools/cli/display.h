#ifndef STRIDA_TOOLS_CLI_DISPLAY_H_
#define STRIDA_TOOLS_CLI_DISPLAY_H_

// What `show` prints.

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "strida/serde/contents.h"
#include "strida/tensor/core/index.h"
#include "strida/tools/cli/input_file.h"

namespace strida::cli {

struct Screen {
  int width = 80;
  bool in_color = false;
};

// The values of one tensor, or of a slice of it, with statistics and charts.
absl::StatusOr<std::string> DisplayTensor(const InputFile& file,
                                          const Entry& entry,
                                          const std::vector<Index>& slice,
                                          const Screen& screen);

// One row of statistics for each tensor.
absl::StatusOr<std::string> DisplayOverview(const InputFile& file);

}  // namespace strida::cli

#endif  // STRIDA_TOOLS_CLI_DISPLAY_H_
