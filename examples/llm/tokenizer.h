#ifndef STRIDA_EXAMPLES_LLM_TOKENIZER_H_
#define STRIDA_EXAMPLES_LLM_TOKENIZER_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "strida/examples/llm/bpe.h"
#include "strida/examples/llm/splitter.h"

namespace strida::llm {

// A byte-level BPE tokenizer, as GPT-2, SmolLM and Llama 3 have.
class Tokenizer {
 public:
  struct AddedToken {
    std::string text;
    int32_t token;
    bool is_late = false;  // Looked for in what the others leave.
  };
  struct Parts {
    std::vector<AddedToken> added = {};
    std::vector<Splitter> words = {};
    Bpe bpe = Bpe();
    // What is put before and after every text.
    std::vector<int32_t> prefix = {};
    std::vector<int32_t> suffix = {};
  };

  static absl::StatusOr<Tokenizer> Create(Parts parts);
  // Reads a tokenizer.json. A setting that it would not follow is an error.
  static absl::StatusOr<Tokenizer> Read(const std::string& path);

  // `text` must be UTF-8. Added tokens such as "<|im_start|>" count wherever
  // they stand, and the file's template may put others at either end.
  absl::StatusOr<std::vector<int32_t>> Encode(std::string_view text) const;
  // `text` as a user's turn, and the start of the answer, in the markup of
  // ChatML or Llama 3: whichever the added tokens allow.
  absl::StatusOr<std::string> AsChat(std::string_view text) const;
  // The added tokens that end a turn in those.
  std::vector<int32_t> TurnEnds() const;
  // These need not be whole characters. Empty for an unknown token.
  std::string_view Bytes(int32_t token) const;

 private:
  // Cuts `text` with the splitters from `step` on, and encodes the pieces.
  void Append(std::string_view text, size_t step,
              std::vector<int32_t>& tokens) const;

  // The first `added_steps_` find added tokens, and the rest find words.
  std::vector<Splitter> steps_;
  size_t added_steps_ = 0;
  absl::flat_hash_map<std::string, int32_t> added_tokens_;
  absl::flat_hash_map<int32_t, std::string> added_text_;
  Bpe bpe_;
  std::vector<int32_t> prefix_;
  std::vector<int32_t> suffix_;
};

}  // namespace strida::llm

#endif  // STRIDA_EXAMPLES_LLM_TOKENIZER_H_
