#ifndef STRIDA_EXAMPLES_LLM_GGUF_TOKENIZER_H_
#define STRIDA_EXAMPLES_LLM_GGUF_TOKENIZER_H_

#include "absl/status/statusor.h"
#include "strida/examples/llm/tokenizer.h"
#include "strida/serde/gguf/gguf.h"

namespace strida::llm {

// From the keys under "tokenizer.ggml". Any kind but byte-level BPE is an
// error.
absl::StatusOr<Tokenizer> ReadGgufTokenizer(const TensorFile& file);

}  // namespace strida::llm

#endif  // STRIDA_EXAMPLES_LLM_GGUF_TOKENIZER_H_
