#ifndef STRIDA_SERDE_FILES_MISSING_OPTION_H_
#define STRIDA_SERDE_FILES_MISSING_OPTION_H_

// What an error says when an option would mend it. The strida command looks for
// these in a message, to name its own flag for that option.

#include <string_view>

namespace strida::internal {

inline constexpr std::string_view kUnknownInputFormat =
    "neither the content nor the extension tells the format";
inline constexpr std::string_view kUnknownOutputFormat =
    "the extension does not tell the format";
inline constexpr std::string_view kReadOnlyFormat =
    "format is read but not written";
inline constexpr std::string_view kMissingElement = "the element must be given";
inline constexpr std::string_view kMissingBurnVersion =
    "the burn version must be given";

}  // namespace strida::internal

#endif  // STRIDA_SERDE_FILES_MISSING_OPTION_H_
