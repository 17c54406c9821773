#ifndef STRIDA_TOOLS_CLI_LISTING_H_
#define STRIDA_TOOLS_CLI_LISTING_H_

// What `inspect` prints, for people and for programs.

#include <string>

#include "absl/status/statusor.h"
#include "strida/serde/contents.h"
#include "strida/tools/cli/input_file.h"

namespace strida::cli {

absl::StatusOr<std::string> ListAsText(const InputFile& file);
absl::StatusOr<std::string> ListAsJson(const InputFile& file);

// "f32", "string", or the file's own name for an opaque type.
std::string ElementName(const Entry& entry);

}  // namespace strida::cli

#endif  // STRIDA_TOOLS_CLI_LISTING_H_
