#include "strida/serde/repr/tensor_data.h"

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <optional>
#include <ostream>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "strida/serde/repr/elements.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/memory.h"

namespace strida {
namespace {

using internal::BytesIn;
using internal::Invalid;

constexpr std::string_view kFields[] = {"bytes", "shape", "dtype"};

}  // namespace

absl::StatusOr<TensorData> TensorData::FromTensor(const TensorView<>& tensor) {
  const std::optional<BurnDType> dtype = ToBurnDType(tensor.dtype());
  if (!dtype) return Invalid("TensorData has no dtype for ", tensor.dtype());
  TensorData data = {
      {}, {tensor.shape().begin(), tensor.shape().end()}, *dtype};
  STRIDA_RETURN_IF_ERROR(internal::CopyElements(tensor, data.bytes));
  return data;
}

absl::StatusOr<Tensor<>> TensorData::ToTensor(const Device& device) const {
  const std::optional<DType> element = ToDType(dtype);
  if (!element) return Invalid("burn's quantized tensors are not read");
  if (dtype == BurnDType::kBoolU32) {
    return internal::BoolsFromWords(BytesIn(bytes), shape, device);
  }
  return FromBytes(BytesIn(bytes), shape, *element, device);
}

void TensorData::EncodeTo(serde::Encoder& encoder,
                          std::optional<BurnVersion> version) const {
  internal::EncodeFields(encoder, *this, BytesIn(bytes), version);
}

void TensorData::DecodeFrom(serde::Decoder& decoder,
                            std::optional<BurnVersion> version) {
  internal::DecodeFields(
      decoder, *this, [&] { decoder.Elements(bytes); }, version);
}

std::string TensorData::ToString() const {
  return absl::StrCat("TensorData { bytes: ",
                      internal::ListElements(DType::kU8, BytesIn(bytes)),
                      ", shape: [", absl::StrJoin(shape, ", "),
                      "], dtype: ", BurnDTypeName(dtype), " }");
}

std::ostream& operator<<(std::ostream& stream, const TensorData& data) {
  return stream << data.ToString();
}

void internal::EncodeFields(serde::Encoder& encoder, const TensorData& data,
                            absl::Span<const std::byte> bytes,
                            std::optional<BurnVersion> version) {
  encoder.BeginStruct(std::size(kFields));
  encoder.Field(kFields[0]);
  encoder.Bytes(bytes);
  encoder.Field(kFields[1]);
  encoder.Elements(data.shape);
  encoder.Field(kFields[2]);
  EncodeBurnDType(encoder, data.dtype, version);
  encoder.EndStruct();
}

void internal::DecodeFields(serde::Decoder& decoder, TensorData& data,
                            absl::FunctionRef<void()> read_bytes,
                            std::optional<BurnVersion> version) {
  decoder.Struct(kFields, [&](size_t field) {
    if (field == 0) read_bytes();
    if (field == 1) decoder.Elements(data.shape);
    if (field == 2) data.dtype = DecodeBurnDType(decoder, version);
  });
}

absl::StatusOr<Tensor<>> internal::BoolsFromWords(
    absl::Span<const std::byte> words, const Shape& shape,
    const Device& device) {
  constexpr size_t kWord = sizeof(uint32_t);
  if (words.size() % kWord != 0) {
    return Invalid(words.size(), " bytes are not a whole number of u32");
  }
  std::vector<std::byte> bools(words.size() / kWord);
  for (size_t i = 0; i < words.size(); ++i) {
    if (words[i] != std::byte{0}) bools[i / kWord] = std::byte{1};
  }
  return FromBytes(bools, shape, DType::kBool, device);
}

}  // namespace strida
