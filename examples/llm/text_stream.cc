#include "strida/examples/llm/text_stream.h"

#include <bit>
#include <cstdint>
#include <utility>

#include "re2/re2.h"
#include "simdjson.h"

namespace strida::llm {
namespace {

constexpr const char* kReplacement = "\xEF\xBF\xBD";

// 0 for ASCII, 1 within a character, and otherwise the character's length.
int LeadingOnes(char byte) {
  return std::countl_one(static_cast<uint8_t>(byte));
}

bool IsPrintable(std::string_view character) {
  static const LazyRE2 kPrintable = {R"([\t\n\r\P{Cc}])"};
  return simdjson::validate_utf8(character) &&
         RE2::FullMatch(character, *kPrintable);
}

}  // namespace

std::string TextStream::Add(std::string_view bytes) {
  std::string text;
  for (const char byte : bytes) {
    if (LeadingOnes(byte) != 1) text += Finish();
    character_ += byte;
    if (std::ssize(character_) < LeadingOnes(character_[0])) continue;
    text += IsPrintable(character_) ? character_ : kReplacement;
    character_.clear();
  }
  return text;
}

std::string TextStream::Finish() {
  return std::exchange(character_, "").empty() ? "" : kReplacement;
}

}  // namespace strida::llm
