#ifndef STRIDA_EXAMPLES_LLM_TEXT_STREAM_H_
#define STRIDA_EXAMPLES_LLM_TEXT_STREAM_H_

#include <string>
#include <string_view>

namespace strida::llm {

// Turns tokens' bytes into text that is safe to print as it comes: whole UTF-8
// characters, with U+FFFD for malformed ones and for control characters other
// than tabs and line ends.
class TextStream {
 public:
  // The characters that `bytes` complete.
  std::string Add(std::string_view bytes);
  // U+FFFD if the last character was left unfinished, and otherwise nothing.
  std::string Finish();

 private:
  std::string character_;  // Its bytes so far.
};

}  // namespace strida::llm

#endif  // STRIDA_EXAMPLES_LLM_TEXT_STREAM_H_
