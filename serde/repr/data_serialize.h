#ifndef STRIDA_SERDE_REPR_DATA_SERIALIZE_H_
#define STRIDA_SERDE_REPR_DATA_SERIALIZE_H_

// burn's tensor values up to release 0.16. They are plain values: as in Rust,
// only ToTensor checks the number of values against the shape. They compare by
// value, so NaN is unequal to itself, and only integers and bools hash.

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/serde/encoding/decoder.h"
#include "strida/serde/encoding/encoder.h"
#include "strida/serde/repr/elements.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/memory.h"
#include "strida/tensor/tensor.h"

namespace strida {

// A std::vector, except for bool, where that would not be an array of bools.
template <serde::Primitive T>
using DataValues =
    std::conditional_t<std::is_same_v<T, bool>, absl::InlinedVector<bool, 16>,
                       std::vector<T>>;

namespace internal {

// DataSerialize without its type. Files use these too.
void EncodeDataSerialize(serde::Encoder& encoder, DType dtype,
                         absl::Span<const std::byte> value,
                         absl::Span<const uint64_t> shape);
void DecodeDataSerialize(serde::Decoder& decoder,
                         absl::FunctionRef<void()> read_value,
                         std::vector<uint64_t>& shape);
absl::Status CheckDataRank(absl::Span<const uint64_t> shape, int rank);
std::string DataString(std::string_view name, DType dtype,
                       absl::Span<const std::byte> value,
                       absl::Span<const uint64_t> shape);

// DataSerialize and Data, which print and hash alike.
template <typename T>
concept BurnValues = requires { typename T::IsBurnValues; };

}  // namespace internal

template <serde::Primitive T, int Rank>
struct Data;

// The form for serde::Encode and serde::Decode. The bytes do not record `T`.
template <serde::Primitive T>
struct DataSerialize {
  using IsBurnValues = void;

  DataValues<T> value;  // In row-major order.
  std::vector<uint64_t> shape;

  // From any strides and device. The tensor's dtype must be T's.
  static absl::StatusOr<DataSerialize> FromTensor(const TensorView<>& tensor) {
    STRIDA_RETURN_IF_ERROR(tensor.As<T>().status());
    DataSerialize data = {{}, {tensor.shape().begin(), tensor.shape().end()}};
    STRIDA_RETURN_IF_ERROR(internal::CopyElements(tensor, data.value));
    return data;
  }
  absl::StatusOr<Tensor<T>> ToTensor(const Device& device) const {
    STRIDA_ASSIGN_OR_RETURN(
        Tensor<> tensor,
        FromBytes(internal::BytesIn(value), shape, kDTypeOf<T>, device));
    return std::move(tensor).Into<T>();
  }

  // burn's `convert`, with an OutOfRange error where that panics: it never
  // wraps or saturates. Floats truncate to integers, f16 and bf16 are rounded
  // through f32, and bool is reached through u8.
  template <serde::Primitive E>
  absl::StatusOr<DataSerialize<E>> Convert() const {
    DataSerialize<E> result = {DataValues<E>(value.size()), shape};
    STRIDA_RETURN_IF_ERROR(
        internal::ConvertElements(kDTypeOf<T>, internal::BytesIn(value),
                                  kDTypeOf<E>, result.value.data()));
    return result;
  }

  // By copy and by move. A wrong rank is an error, and then nothing is moved.
  template <int Rank>
  absl::StatusOr<Data<T, Rank>> ToData() const& {
    return DataSerialize(*this).template ToData<Rank>();
  }
  template <int Rank>
  absl::StatusOr<Data<T, Rank>> ToData() && {
    STRIDA_RETURN_IF_ERROR(internal::CheckDataRank(shape, Rank));
    Data<T, Rank> data = {std::move(value)};
    std::copy(shape.begin(), shape.end(), data.shape.begin());
    return data;
  }

  void EncodeTo(serde::Encoder& encoder) const {
    internal::EncodeDataSerialize(encoder, kDTypeOf<T>,
                                  internal::BytesIn(value), shape);
  }
  void DecodeFrom(serde::Decoder& decoder) {
    internal::DecodeDataSerialize(
        decoder, [&] { decoder.Elements(value); }, shape);
  }

  // As Rust's Debug, with long data cut short.
  std::string ToString() const {
    return internal::DataString("DataSerialize", kDTypeOf<T>,
                                internal::BytesIn(value), shape);
  }
  friend bool operator==(const DataSerialize&, const DataSerialize&) = default;
};

// The same with a fixed rank.
template <serde::Primitive T, int Rank>
struct Data {
  static_assert(Rank >= 0);
  using IsBurnValues = void;

  DataValues<T> value;
  std::array<uint64_t, Rank> shape = {};

  static absl::StatusOr<Data> FromTensor(const TensorView<>& tensor) {
    STRIDA_ASSIGN_OR_RETURN(auto data, DataSerialize<T>::FromTensor(tensor));
    return std::move(data).template ToData<Rank>();
  }
  absl::StatusOr<Tensor<T, Rank>> ToTensor(const Device& device) const {
    STRIDA_ASSIGN_OR_RETURN(
        Tensor<> tensor,
        FromBytes(internal::BytesIn(value), shape, kDTypeOf<T>, device));
    return std::move(tensor).Into<T, Rank>();
  }

  // By copy and by move.
  DataSerialize<T> Serialize() const& { return Data(*this).Serialize(); }
  DataSerialize<T> Serialize() && {
    return {std::move(value), {shape.begin(), shape.end()}};
  }

  std::string ToString() const {
    return internal::DataString("Data", kDTypeOf<T>, internal::BytesIn(value),
                                shape);
  }
  friend bool operator==(const Data&, const Data&) = default;
};

template <typename H, internal::BurnValues D>
  requires std::integral<typename decltype(D::value)::value_type>
H AbslHashValue(H state, const D& data) {
  return H::combine(std::move(state), data.value, data.shape);
}
template <typename Sink, internal::BurnValues D>
void AbslStringify(Sink& sink, const D& data) {
  sink.Append(data.ToString());
}
template <internal::BurnValues D>
std::ostream& operator<<(std::ostream& stream, const D& data) {
  return stream << data.ToString();
}

}  // namespace strida

#endif  // STRIDA_SERDE_REPR_DATA_SERIALIZE_H_
