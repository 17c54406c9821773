#ifndef STRIDA_EXAMPLES_LLM_CHECKPOINT_H_
#define STRIDA_EXAMPLES_LLM_CHECKPOINT_H_

#include <string>

#include "absl/status/statusor.h"
#include "strida/examples/llm/model.h"
#include "strida/tensor/backend/device.h"

namespace strida::llm {

// Loads a Hugging Face folder's model.safetensors, or its shards.
absl::StatusOr<Model> LoadCheckpoint(const std::string& folder,
                                     const Config& config,
                                     const Device& device);

}  // namespace strida::llm

#endif  // STRIDA_EXAMPLES_LLM_CHECKPOINT_H_
