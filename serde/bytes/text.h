#ifndef STRIDA_SERDE_BYTES_TEXT_H_
#define STRIDA_SERDE_BYTES_TEXT_H_

// Text from files, which may hold anything, made safe to show or to write.

#include <string>
#include <string_view>

namespace strida::internal {

bool IsUtf8(std::string_view text);

// `text` with control characters and invalid UTF-8 as escapes such as \x1b.
std::string Printable(std::string_view text);

// Printable, in single quotes, and shortened if very long: for messages.
std::string Quoted(std::string_view text);

// Appends the JSON string for `text`, which must be UTF-8, as serde_json would.
void AppendJsonString(std::string_view text, std::string& out);

}  // namespace strida::internal

#endif  // STRIDA_SERDE_BYTES_TEXT_H_
