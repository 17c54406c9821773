#ifndef STRIDA_TOOLS_CLI_LOSSES_H_
#define STRIDA_TOOLS_CLI_LOSSES_H_

// What a file of another's tensors lacks, as phrases for a message.

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "strida/serde/contents.h"
#include "strida/serde/format.h"
#include "strida/serde/reader.h"

namespace strida::cli {

// How an error that refuses a loss ends.
inline constexpr std::string_view kWaysOut =
    "; write to another file, or pass --force";

// "OUT is IN, and would lose a and b".
std::string InPlaceLoss(const std::vector<std::string>& lost);

// "the graph" or "TorchScript's code".
std::string_view ProgramOf(const TensorFile& file);

// What no format can be given: a program, skipped values and nesting.
std::vector<std::string> ListUnwritable(const TensorFile& file);

// The metadata and attributes of `contents` that a format has no place for.
std::vector<std::string> ListUnheld(const FileContents& contents,
                                    const Format::Capabilities& holds);

// The layout that `entry` has in its file, if `format` would get it as COO and
// it is another; otherwise empty.
std::string LostLayout(const Entry& entry, const Format& format);

// An error if `file` has tensors' elements that are in none of its entries.
absl::Status CheckListsAllTensors(const TensorFile& file);

}  // namespace strida::cli

#endif  // STRIDA_TOOLS_CLI_LOSSES_H_
