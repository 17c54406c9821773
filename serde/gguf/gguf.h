#ifndef STRIDA_SERDE_GGUF_GGUF_H_
#define STRIDA_SERDE_GGUF_GGUF_H_

// GGUF, the format of ggml and llama.cpp. See docs/formats.md.
//
//   STRIDA_ASSIGN_OR_RETURN(TensorFile file, OpenGguf("model.gguf"));
//   STRIDA_ASSIGN_OR_RETURN(
//       int64_t layers,
//       file.typed_metadata().Get<int64_t>("llama.block_count"));
//   STRIDA_ASSIGN_OR_RETURN(TensorView<> norm, file.Map("output_norm.weight",
//   cpu)); STRIDA_ASSIGN_OR_RETURN(QuantizedTensor table,
//                           LoadQuantized(file, "token_embd.weight", cpu));

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "strida/serde/contents.h"  // IWYU pragma: export
#include "strida/serde/format.h"
#include "strida/serde/input.h"
#include "strida/serde/reader.h"  // IWYU pragma: export
#include "strida/tensor/backend/device.h"
#include "strida/tensor/quantized/quantized_tensor.h"

namespace strida {

// "gguf". Reads versions 2 and 3, and a split model through its first file;
// writes one file of version 3. Shapes are row-major, the reverse of ggml's.
const Format& GgufFormat();

// OpenTensorFile for a program that links no other format.
absl::StatusOr<TensorFile> OpenGguf(std::string_view path);

// An entry of EntryKind::kQuantized, repacked without loss, in blocks along its
// last axis. None of the file's pages stay in memory. Until it returns it also
// takes a byte for each element.
absl::StatusOr<QuantizedTensor> LoadQuantized(const TensorFile& file,
                                              std::string_view name,
                                              const Device& device);

// To write `tensor`: its entry, and what TensorSource::blocks returns for it.
// It must be as Quantize makes it, in blocks of 32 along the last axis with f16
// scales: of 8 bits, or of 4 or 5 with or without offsets.
absl::StatusOr<Entry> GgufEntryFor(std::string name,
                                   const QuantizedTensor& tensor);
absl::StatusOr<Input> GgufBlocksOf(const QuantizedTensor& tensor);

}  // namespace strida

#endif  // STRIDA_SERDE_GGUF_GGUF_H_
