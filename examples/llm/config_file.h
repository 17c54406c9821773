#ifndef STRIDA_EXAMPLES_LLM_CONFIG_FILE_H_
#define STRIDA_EXAMPLES_LLM_CONFIG_FILE_H_

#include <string>

#include "absl/status/statusor.h"
#include "strida/examples/llm/model.h"

namespace strida::llm {

// Reads a Hugging Face folder's config.json, and its generation_config.json if
// there is one. A setting that the decoder would not follow is an error.
absl::StatusOr<Config> ReadConfig(const std::string& folder);

}  // namespace strida::llm

#endif  // STRIDA_EXAMPLES_LLM_CONFIG_FILE_H_
