#ifndef STRIDA_TOOLS_CLI_QUANTIZATION_H_
#define STRIDA_TOOLS_CLI_QUANTIZATION_H_

// `convert --quantize`, and what llama.cpp expects of the result.

#include <cstdint>
#include <string_view>

#include "absl/status/statusor.h"
#include "strida/serde/contents.h"
#include "strida/serde/input.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/tensor.h"

namespace strida::cli {

struct Quantization {
  // The entry that `entry` becomes; an error unless its rows are whole blocks.
  absl::StatusOr<Entry> EntryFor(const Entry& entry) const;
  absl::StatusOr<Input> BlocksOf(const TensorView<>& floats) const;
  // Says in a GGUF file's metadata that most tensors are of this type.
  void Record(TypedMetadata& metadata) const;

  std::string_view block_type;
  int bits;
  bool offsets;
  uint32_t file_type;  // llama.cpp's number for such a model.
};

// The value of --quantize, in any letter case.
absl::StatusOr<Quantization> ParseQuantization(std::string_view name);

// Corrects the type that a GGUF file's metadata states, if it does, to `dtype`.
void RecordDType(DType dtype, TypedMetadata& metadata);

// Whether the metadata is that of a model for llama.cpp.
bool NamesArchitecture(const TypedMetadata& metadata);

// Whether such a model only multiplies matrices by this tensor or takes rows of
// it. llama.cpp's other operations need f32.
bool IsProductWeight(const Entry& entry);

}  // namespace strida::cli

#endif  // STRIDA_TOOLS_CLI_QUANTIZATION_H_
