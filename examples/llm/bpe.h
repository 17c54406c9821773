#ifndef STRIDA_EXAMPLES_LLM_BPE_H_
#define STRIDA_EXAMPLES_LLM_BPE_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "strida/examples/llm/json.h"

namespace strida::llm {

// Byte-pair encoding: a word starts as one token for each byte, and neighbours
// merge, the earliest merge in the list first.
class Bpe {
 public:
  // From the "model" of a tokenizer.json.
  static absl::StatusOr<Bpe> Read(const Json& json);

  // With `prefers_whole_words`, a word that is a token needs no merges.
  explicit Bpe(bool prefers_whole_words = false)
      : prefers_whole_words_(prefers_whole_words) {}
  // Spellings have a visible character for each byte, as vocabularies do.
  void AddToken(std::string_view spelling, int32_t token);
  // Takes two spellings with a space between them. False unless the vocabulary
  // has both, and what they make together.
  bool AddMerge(std::string_view spellings);
  // Ends the additions, and frees what only they need.
  void Finish();

  // Appends the tokens of `word`. As in Hugging Face's tokenizers, a byte that
  // the vocabulary lacks gives none.
  void Encode(std::string_view word, std::vector<int32_t>& tokens) const;
  // Empty for a token that the vocabulary lacks.
  std::string_view Bytes(int32_t token) const;

 private:
  static constexpr int32_t kNone = -1;
  struct Merge {
    int32_t rank;
    int32_t token;
  };
  struct Place {
    uint32_t start, size;
  };

  int32_t Find(std::string_view bytes) const;

  absl::flat_hash_map<std::string, int32_t> tokens_;
  std::string bytes_;  // Of one token after another.
  absl::flat_hash_map<int32_t, Place> places_;
  absl::flat_hash_map<std::pair<int32_t, int32_t>, Merge> merges_;
  int32_t next_rank_ = 0;
  bool prefers_whole_words_;
};

}  // namespace strida::llm

#endif  // STRIDA_EXAMPLES_LLM_BPE_H_
