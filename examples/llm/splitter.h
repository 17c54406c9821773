#ifndef STRIDA_EXAMPLES_LLM_SPLITTER_H_
#define STRIDA_EXAMPLES_LLM_SPLITTER_H_

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "re2/re2.h"
#include "strida/examples/llm/json.h"

namespace strida::llm {

// Cuts text before and after each match of a pattern.
class Splitter {
 public:
  // The steps of the "pre_tokenizer" of a tokenizer.json, which cut text into
  // words. It must be a byte-level one.
  static absl::StatusOr<std::vector<Splitter>> ForWords(const Json& json);
  // The same for the name that a GGUF file gives them. Empty if it is unknown.
  static std::vector<Splitter> ForWordsNamed(std::string_view name);
  // Matches any of `literals`, none of them empty, and prefers the longest.
  static absl::StatusOr<Splitter> ForLiterals(
      absl::Span<const std::string> literals);

  struct Piece {
    std::string_view text;
    bool matched;
  };
  // The pieces add up to `text`, which is UTF-8, and none is empty.
  std::vector<Piece> Split(std::string_view text) const;

 private:
  explicit Splitter(std::string_view pattern, bool longest_match = false);

  std::unique_ptr<const RE2> pattern_;
};

}  // namespace strida::llm

#endif  // STRIDA_EXAMPLES_LLM_SPLITTER_H_
