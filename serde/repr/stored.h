#ifndef STRIDA_SERDE_REPR_STORED_H_
#define STRIDA_SERDE_REPR_STORED_H_

// What the files of serde's encodings share: listing finds where each tensor's
// elements are, and loading decodes them from there straight into the tensor.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/serde/contents.h"
#include "strida/serde/encoding/decoder.h"
#include "strida/serde/encoding/encoder.h"
#include "strida/serde/encoding/encoding.h"
#include "strida/serde/format.h"
#include "strida/serde/input.h"
#include "strida/serde/output.h"
#include "strida/serde/repr/burn_dtype.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/shape.h"

namespace strida::internal {

// A sequence of numbers in an input.
struct StoredElements {
  std::string_view bytes;
  // What `bytes` must be decoded as; nothing if they are the elements as is.
  std::optional<DType> encoded_as;
  uint64_t size = 0;  // In bytes, once decoded.
  bool is_bool_u32 = false;
};

// Checks and passes over a sequence of `dtype`, keeping none of it.
StoredElements LocateElements(serde::Decoder& decoder, DType dtype);

// Reads a shape's extents, in bounded memory.
Shape DecodeShape(serde::Decoder& decoder);

// A file's tensors as they are found.
class StoredTensors {
 public:
  // These check the size against the shape, and give the entry to fill in.
  absl::StatusOr<Entry*> Add(DType dtype, const Shape& shape,
                             const StoredElements& elements);
  absl::StatusOr<Entry*> Add(BurnDType dtype, const Shape& shape,
                             StoredElements elements);

  FileContents& contents() { return contents_; }
  // `input` holds the elements.
  OpenedFile Finish(const Input& input, const serde::Encoding& encoding) &&;

 private:
  FileContents contents_;
  std::vector<StoredElements> elements_;
};

// The first key of the map that `bytes` start with, and the same for that key's
// value. Empty where there is none. Reads a bounded prefix.
struct FirstKeys {
  std::string outer;
  std::string inner;
};
FirstKeys PeekKeys(const serde::Encoding& encoding, std::string_view bytes);

// Lets `read` decode all of `bytes`.
absl::Status DecodeAll(const serde::Encoding& encoding, std::string_view bytes,
                       absl::FunctionRef<void(serde::Decoder&)> read);

// Streams what `write` encodes into `output`.
absl::Status EncodeInto(Output& output, const serde::Encoding& encoding,
                        absl::FunctionRef<void(serde::Encoder&)> write);

// Shows `use` the row-major bytes of a source's dense tensor.
absl::Status WithSourceBytes(
    const TensorSource& source, size_t index,
    absl::FunctionRef<absl::Status(absl::Span<const std::byte>)> use);

// The dtype of `entry` in a burn release, or the error of `format`.
absl::StatusOr<BurnDType> BurnDTypeOf(const Entry& entry,
                                      std::optional<BurnVersion> version,
                                      std::string_view format);

inline std::vector<uint64_t> Extents(const Shape& shape) {
  return {shape.begin(), shape.end()};
}

}  // namespace strida::internal

#endif  // STRIDA_SERDE_REPR_STORED_H_
