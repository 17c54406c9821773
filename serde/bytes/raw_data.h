#ifndef STRIDA_SERDE_BYTES_RAW_DATA_H_
#define STRIDA_SERDE_BYTES_RAW_DATA_H_

// Elements as most files store them: back to back and little-endian, with kinds
// of fewer than 8 bits packed over the whole tensor, the earliest element in
// the lowest bits.

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/serde/input.h"
#include "strida/serde/output.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/layout.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/tensor.h"

namespace strida::internal {

inline std::string_view AsChars(absl::Span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

// The bytes that `count` elements take in a file.
int64_t PackedSize(DType dtype, int64_t count);
// OK if `shape` is valid and its elements take exactly `size` bytes in a file.
absl::Status CheckRawSize(DType dtype, const Shape& shape, uint64_t size);

// Between a byte for each element and PackedSize bytes, for a dtype of fewer
// than 8 bits. Spare bits are written as zero.
void PackBits(DType dtype, absl::Span<const std::byte> elements,
              absl::Span<std::byte> packed);
void UnpackBits(DType dtype, absl::Span<const std::byte> packed,
                absl::Span<std::byte> elements);

// Reverses the bytes of each element, or of each part of a complex one.
void SwapBytes(DType dtype, absl::Span<std::byte> elements);

// A copy of, or where possible a window on, the row-major tensor that is all of
// `data`. They check its size.
absl::StatusOr<Tensor<>> LoadRaw(const Input& data, DType dtype,
                                 const Shape& shape, const Device& device);
absl::StatusOr<TensorView<>> MapRaw(const Input& data, DType dtype,
                                    const Shape& shape, const Device& device);

// Whether `data` can be used in place by MapLayout.
bool CanMap(const Input& data, DType dtype, const Device& device);
absl::StatusOr<TensorView<>> MapLayout(const Input& data, DType dtype,
                                       const Layout& layout,
                                       const Device& device);

// Shows `use` the tensor's row-major elements as a file stores them.
absl::Status WithRaw(const TensorView<>& tensor,
                     absl::FunctionRef<absl::Status(std::string_view)> use);
absl::Status WriteRaw(const TensorView<>& tensor, Output& output);

}  // namespace strida::internal

#endif  // STRIDA_SERDE_BYTES_RAW_DATA_H_
