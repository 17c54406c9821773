#ifndef STRIDA_EXAMPLES_LLM_MODEL_FILE_H_
#define STRIDA_EXAMPLES_LLM_MODEL_FILE_H_

#include <functional>
#include <string>

#include "absl/status/statusor.h"
#include "strida/examples/llm/model.h"
#include "strida/examples/llm/tokenizer.h"
#include "strida/tensor/backend/device.h"

namespace strida::llm {

// A model on disk, of which only the configuration has been read.
struct ModelFile {
  Config config;
  std::function<absl::StatusOr<Tokenizer>()> read_tokenizer;
  std::function<absl::StatusOr<Model>(const Device&)> load;
};

// `path` is a GGUF file or a Hugging Face folder.
absl::StatusOr<ModelFile> OpenModel(const std::string& path);

}  // namespace strida::llm

#endif  // STRIDA_EXAMPLES_LLM_MODEL_FILE_H_
