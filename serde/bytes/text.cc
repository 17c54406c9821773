#include "strida/serde/bytes/text.h"

#include <cstddef>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "simdjson.h"

namespace strida::internal {

bool IsUtf8(std::string_view text) {
  return simdjson::validate_utf8(text.data(), text.size());
}

std::string Printable(std::string_view text) {
  const bool is_utf8 = IsUtf8(text);
  std::string out;
  for (size_t i = 0; i < text.size(); ++i) {
    const auto byte = static_cast<unsigned char>(text[i]);
    // U+0080 to U+009F are control characters too.
    if (is_utf8 && byte == 0xC2 &&
        static_cast<unsigned char>(text[i + 1]) < 0xA0) {
      absl::StrAppend(&out, "\\u00",
                      absl::Hex(static_cast<unsigned char>(text[++i])));
    } else if (absl::ascii_isprint(byte) || (is_utf8 && byte >= 0x80)) {
      out += text[i];
    } else {
      absl::StrAppend(&out, "\\x", absl::Hex(byte, absl::kZeroPad2));
    }
  }
  return out;
}

std::string Quoted(std::string_view text) {
  size_t end = 200;
  if (text.size() <= end) return absl::StrCat("'", Printable(text), "'");
  while (end > 0 && (text[end] & 0xC0) == 0x80) --end;
  return absl::StrCat("'", Printable(text.substr(0, end)), "...'");
}

void AppendJsonString(std::string_view text, std::string& out) {
  constexpr std::string_view kEscaped = "\"\\\b\f\n\r\t";
  constexpr std::string_view kEscapes = "\"\\bfnrt";
  out += '"';
  for (const char c : text) {
    if (static_cast<unsigned char>(c) >= 0x20 && c != '"' && c != '\\') {
      out += c;
    } else if (const size_t i = kEscaped.find(c); i != std::string::npos) {
      out += {'\\', kEscapes[i]};
    } else {
      absl::StrAppend(&out, "\\u", absl::Hex(c, absl::kZeroPad4));
    }
  }
  out += '"';
}

}  // namespace strida::internal
