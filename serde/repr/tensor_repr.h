#ifndef STRIDA_SERDE_REPR_TENSOR_REPR_H_
#define STRIDA_SERDE_REPR_TENSOR_REPR_H_

#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/serde/encoding/decoder.h"
#include "strida/serde/encoding/encoder.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/tensor.h"

namespace strida {

// Where tch says that a tensor was. It is only a record: nothing is loaded
// there.
struct TchDevice {
  std::optional<uint64_t> cuda;  // The CUDA device's number, or else the CPU.

  // Takes "cpu", "cuda:1", and "cuda(1)" as tch-serde wrote before 0.5.
  static absl::StatusOr<TchDevice> Parse(std::string_view text);
  // "cpu" or "cuda:1".
  std::string ToString() const;

  friend bool operator==(const TchDevice&, const TchDevice&) = default;
  template <typename H>
  friend H AbslHashValue(H state, const TchDevice& device) {
    return H::combine(std::move(state), device.cuda);
  }
};

// tch-serde's TensorRepr, for serde::Encode and serde::Decode. A plain value:
// as in Rust, only ToTensor checks the data against the shape.
struct TensorRepr {
  bool requires_grad = false;
  TchDevice device;
  std::vector<int64_t> shape;
  // One of tch's 16: bool, u8, i8 to i64, f16, bf16, f32, f64, c32 to c128,
  // qi8, qu8 or qi32.
  DType kind = DType::kF32;
  std::vector<uint8_t> data;  // Row-major and little-endian.

  // From any strides and device.
  static absl::StatusOr<TensorRepr> FromTensor(const TensorView<>& tensor,
                                               bool requires_grad = false,
                                               TchDevice device = {});
  absl::StatusOr<Tensor<>> ToTensor(const Device& target) const;

  void EncodeTo(serde::Encoder& encoder) const;
  void DecodeFrom(serde::Decoder& decoder);

  // As Rust's Debug, with long data cut short.
  std::string ToString() const;

  friend bool operator==(const TensorRepr&, const TensorRepr&) = default;
  template <typename H>
  friend H AbslHashValue(H state, const TensorRepr& repr) {
    return H::combine(std::move(state), repr.requires_grad, repr.device,
                      repr.shape, repr.kind, repr.data);
  }
  template <typename Sink>
  friend void AbslStringify(Sink& sink, const TensorRepr& repr) {
    sink.Append(repr.ToString());
  }
  friend std::ostream& operator<<(std::ostream& stream, const TensorRepr& repr);
};

namespace internal {

bool IsTchKind(DType dtype);

// For files, which keep the data apart: these leave `repr.data` alone.
void EncodeFields(serde::Encoder& encoder, const TensorRepr& repr,
                  absl::Span<const std::byte> data);
void DecodeFields(serde::Decoder& decoder, TensorRepr& repr,
                  absl::FunctionRef<void()> read_data);

}  // namespace internal
}  // namespace strida

#endif  // STRIDA_SERDE_REPR_TENSOR_REPR_H_
