#ifndef STRIDA_EXAMPLES_LLM_GGUF_MODEL_H_
#define STRIDA_EXAMPLES_LLM_GGUF_MODEL_H_

#include "absl/status/statusor.h"
#include "strida/examples/llm/model.h"
#include "strida/serde/gguf/gguf.h"
#include "strida/tensor/backend/device.h"

namespace strida::llm {

// A setting that the decoder would not follow is an error.
absl::StatusOr<Config> ReadGgufConfig(const TensorFile& file);

// So is a tensor that it would not use, such as a bias.
absl::StatusOr<Model> LoadGgufModel(const TensorFile& file,
                                    const Config& config, const Device& device);

}  // namespace strida::llm

#endif  // STRIDA_EXAMPLES_LLM_GGUF_MODEL_H_
