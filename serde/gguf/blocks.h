#ifndef STRIDA_SERDE_GGUF_BLOCKS_H_
#define STRIDA_SERDE_GGUF_BLOCKS_H_

// Between ggml's blocks and numbers that lie one to an element. Every `type`
// here has a layout, and `blocks` are whole.

#include <cstdint>
#include <string>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "strida/serde/gguf/ggml_type.h"
#include "strida/serde/input.h"

namespace strida::internal {

// Row-major arrays of what QuantizedParts describes, with scales and offsets as
// their bits. Those that a type lacks are not touched.
struct UnpackedBlocks {
  uint8_t* codes;
  uint16_t* scales;
  uint16_t* offsets;
  int8_t* scale_factors;
  int8_t* offset_factors;
};

// These read a piece at a time, and leave no pages mapped.
absl::Status UnpackBlocks(const GgmlType& type, const Input& blocks,
                          const UnpackedBlocks& out);
absl::Status DecodeBlocks(const GgmlType& type, const Input& blocks,
                          float* out);

// The inverse of UnpackBlocks, for a type with f16 scales and no factors.
std::string PackBlocks(const GgmlType& type, absl::Span<const uint8_t> codes,
                       absl::Span<const uint16_t> scales,
                       absl::Span<const uint16_t> offsets);

}  // namespace strida::internal

#endif  // STRIDA_SERDE_GGUF_BLOCKS_H_
