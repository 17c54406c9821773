#ifndef STRIDA_TOOLS_GPU_KIT_LANGUAGE_MODEL_H_
#define STRIDA_TOOLS_GPU_KIT_LANGUAGE_MODEL_H_

// The llm example. Each workload has a row for a prompt, and one for the tokens
// that are generated after it.

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "strida/tools/gpu_kit/workload.h"

namespace strida::gpu_kit {

inline int64_t PromptTokens(Size size) { return BySize(size, 12, 512, 512); }
inline int64_t GeneratedTokens(Size size) { return BySize(size, 3, 128, 128); }

// Random weights in f16 or as GGUF's Q4_0, in the shape of Llama 3.2 1B; at
// Size::kSmall, of SmolLM2-135M.
Workload RandomLlm(bool is_quantized, Size size);

inline constexpr char kLlmFile[] = "llm_file";
// A model that the example can open, under that name.
absl::StatusOr<Workload> LlmFromFile(const std::string& path, Size size);

}  // namespace strida::gpu_kit

#endif  // STRIDA_TOOLS_GPU_KIT_LANGUAGE_MODEL_H_
