#ifndef STRIDA_EXAMPLES_LLM_TESTS_TINY_GGUF_H_
#define STRIDA_EXAMPLES_LLM_TESTS_TINY_GGUF_H_

#include <string>
#include <utility>
#include <vector>

#include "strida/examples/llm/tests/tiny_model.h"
#include "strida/serde/gguf/gguf.h"
#include "strida/tensor/core/dtype.h"

namespace strida::llm {

struct TinyGguf {
  using Changes = std::vector<std::pair<std::string, MetadataValue>>;

  DType dtype = DType::kF32;  // Of the matrices.
  bool quantized = false;     // Q8_0, in place of that.
  Changes changes = {};       // To the metadata.
};

// Converts a model that is `in_blocks` as llama.cpp's converter would, and
// returns the path. Its tokens are those of TokenizerJson, and ChatML's
// "<|im_start|>" and "<|im_end|>" as 296 and 297.
std::string WriteGguf(const TinyModel& tiny, const TinyGguf& options);

}  // namespace strida::llm

#endif  // STRIDA_EXAMPLES_LLM_TESTS_TINY_GGUF_H_
