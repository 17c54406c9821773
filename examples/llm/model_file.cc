#include "strida/examples/llm/model_file.h"

#include <filesystem>
#include <system_error>

#include "strida/examples/llm/checkpoint.h"
#include "strida/examples/llm/config_file.h"
#include "strida/examples/llm/gguf_model.h"
#include "strida/examples/llm/gguf_tokenizer.h"
#include "strida/serde/gguf/gguf.h"
#include "strida/tensor/core/status_macros.h"

namespace strida::llm {

absl::StatusOr<ModelFile> OpenModel(const std::string& path) {
  if (std::error_code error; std::filesystem::is_directory(path, error)) {
    STRIDA_ASSIGN_OR_RETURN(const Config config, ReadConfig(path));
    return ModelFile{
        config, [=] { return Tokenizer::Read(path + "/tokenizer.json"); },
        [=](const Device& to) { return LoadCheckpoint(path, config, to); }};
  }
  STRIDA_ASSIGN_OR_RETURN(const TensorFile file, OpenGguf(path));
  STRIDA_ASSIGN_OR_RETURN(const Config config, ReadGgufConfig(file));
  return ModelFile{
      config, [=] { return ReadGgufTokenizer(file); },
      [=](const Device& to) { return LoadGgufModel(file, config, to); }};
}

}  // namespace strida::llm
