#ifndef STRIDA_SERDE_REPR_TENSOR_DATA_H_
#define STRIDA_SERDE_REPR_TENSOR_DATA_H_

#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/serde/encoding/decoder.h"
#include "strida/serde/encoding/encoder.h"
#include "strida/serde/repr/burn_dtype.h"  // IWYU pragma: export
#include "strida/tensor/backend/device.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/tensor.h"

namespace strida {

// burn's TensorData, which succeeded DataSerialize in 0.14. A plain value: only
// ToTensor checks the bytes against the shape.
struct TensorData {
  std::vector<uint8_t> bytes;  // Row-major and little-endian.
  std::vector<uint64_t> shape;
  BurnDType dtype = BurnDType::kF32;

  // From any strides and device.
  static absl::StatusOr<TensorData> FromTensor(const TensorView<>& tensor);
  absl::StatusOr<Tensor<>> ToTensor(const Device& device) const;

  // Bincode needs the release, because the dtypes' numbers moved:
  //   serde::Decode<TensorData>(bytes, serde::kBincode2, BurnVersion{0, 20})
  // Elsewhere it matters only for writing bool, whose spelling changed in 0.21,
  // and the default is the latest.
  void EncodeTo(serde::Encoder& encoder,
                std::optional<BurnVersion> version = std::nullopt) const;
  void DecodeFrom(serde::Decoder& decoder,
                  std::optional<BurnVersion> version = std::nullopt);

  // As Rust's Debug, with long data cut short.
  std::string ToString() const;

  friend bool operator==(const TensorData&, const TensorData&) = default;
  template <typename H>
  friend H AbslHashValue(H state, const TensorData& data) {
    return H::combine(std::move(state), data.bytes, data.shape, data.dtype);
  }
  template <typename Sink>
  friend void AbslStringify(Sink& sink, const TensorData& data) {
    sink.Append(data.ToString());
  }
  friend std::ostream& operator<<(std::ostream& stream, const TensorData& data);
};

namespace internal {

// For files, which keep the bytes apart: these leave `data.bytes` alone.
void EncodeFields(serde::Encoder& encoder, const TensorData& data,
                  absl::Span<const std::byte> bytes,
                  std::optional<BurnVersion> version);
void DecodeFields(serde::Decoder& decoder, TensorData& data,
                  absl::FunctionRef<void()> read_bytes,
                  std::optional<BurnVersion> version);

// A bool tensor from `words`, which are a u32 for each element.
absl::StatusOr<Tensor<>> BoolsFromWords(absl::Span<const std::byte> words,
                                        const Shape& shape,
                                        const Device& device);

}  // namespace internal
}  // namespace strida

#endif  // STRIDA_SERDE_REPR_TENSOR_DATA_H_
