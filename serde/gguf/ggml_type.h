#ifndef STRIDA_SERDE_GGUF_GGML_TYPE_H_
#define STRIDA_SERDE_GGUF_GGML_TYPE_H_

// ggml's types of tensors, and where the blocks of each keep their numbers.

#include <cstdint>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/serde/contents.h"
#include "strida/tensor/backend/block_format.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/shape.h"

namespace strida::internal {

// Some bits of each of a block's codes. They come in stripes of bytes, of which
// the lowest bits of every byte are read first, then the next, and so on.
struct BitPlane {
  int at = 0;
  int bits = 0;
  int stripe = 0;  // 1, for 1 bit, or a multiple of 8.
};

// How the blocks of a K-quant pack their scale and offset factors.
enum class FactorPacking : uint8_t {
  kNone,
  kNibbles,
  kSigned6,
  kPairs6,
  kBytes
};

// Places are in bytes from the start of a block, in ggml's sense of the word:
// for a K-quant that is one of BlockFormat's groups.
struct BlockLayout {
  BlockFormat format;
  BitPlane low;
  BitPlane high = {};
  bool has_signed_codes = false;
  int scale_at = 0;
  // bf16 stands for a byte that is the exponent of twice the scale.
  DType scale_dtype = DType::kF16;
  // An f16, which is subtracted if there are factors.
  std::optional<int> offset_at = {};
  FactorPacking factors = FactorPacking::kNone;
  int factors_at = 0;
};

struct GgmlType {
  // The entry of a tensor of this type. If the type's size is unknown, the
  // caller sets block_bytes.
  absl::StatusOr<Entry> EntryFor(std::string tensor_name,
                                 const Shape& shape) const;

  uint32_t id;
  std::string name;
  int64_t elements = 1;                    // In a block.
  int64_t bytes = 0;                       // Of a block, or 0 if unknown.
  std::optional<DType> dtype = {};         // If it is a plain one.
  std::optional<BlockLayout> layout = {};  // If it can be decoded.
};

absl::Span<const GgmlType> KnownGgmlTypes();

// One that is not known is named as "TYPE_57".
GgmlType GgmlTypeWithId(uint32_t id);

// By the dtype of a dense entry, and otherwise by its block_type.
std::optional<GgmlType> GgmlTypeOf(const Entry& entry);

}  // namespace strida::internal

#endif  // STRIDA_SERDE_GGUF_GGML_TYPE_H_
