#include "strida/serde/repr/tensor_repr.h"

#include <cstddef>
#include <cstdint>
#include <ostream>
#include <string>
#include <string_view>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "strida/serde/bytes/text.h"
#include "strida/serde/repr/elements.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/memory.h"

namespace strida {
namespace {

using internal::Invalid;

constexpr std::string_view kFields[] = {"requires_grad", "device", "shape",
                                        "kind", "data"};

// These are strings in every encoding, bincode included.
constexpr std::pair<DType, std::string_view> kKinds[] = {
    {DType::kU8, "uint8"},
    {DType::kI8, "int8"},
    {DType::kI16, "int16"},
    {DType::kI32, "int"},
    {DType::kI64, "int64"},
    {DType::kF16, "half"},
    {DType::kF32, "float"},
    {DType::kF64, "double"},
    {DType::kC32, "complex_half"},
    {DType::kC64, "complex_float"},
    {DType::kC128, "complex_double"},
    {DType::kBool, "bool"},
    {DType::kQI8, "qint8"},
    {DType::kQU8, "quint8"},
    {DType::kQI32, "qint32"},
    {DType::kBF16, "bfloat16"},
};

// Empty if tch-serde has none.
std::string_view KindName(DType dtype) {
  for (const auto& [kind, name] : kKinds) {
    if (kind == dtype) return name;
  }
  return {};
}

absl::Status CheckKind(DType dtype) {
  if (internal::IsTchKind(dtype)) return absl::OkStatus();
  return Invalid("TensorRepr has no kind for ", dtype);
}

DType DecodeKind(serde::Decoder& decoder) {
  const std::string_view text = decoder.String();
  for (const auto& [kind, name] : kKinds) {
    if (name == text) return kind;
  }
  decoder.Fail(absl::StrCat(
      internal::Quoted(text), " is not one of ",
      absl::StrJoin(kKinds, ", ", [](std::string* out, const auto& row) {
        out->append(row.second);
      })));
  return {};
}

TchDevice DecodeDevice(serde::Decoder& decoder) {
  const absl::StatusOr<TchDevice> device = TchDevice::Parse(decoder.String());
  if (!device.ok()) decoder.Fail(device.status().message());
  return device.value_or(TchDevice{});
}

}  // namespace

absl::StatusOr<TchDevice> TchDevice::Parse(std::string_view text) {
  if (text == "cpu") return TchDevice{};
  std::string_view number = text;
  uint64_t index = 0;
  if ((absl::ConsumePrefix(&number, "cuda:") ||
       (absl::ConsumePrefix(&number, "cuda(") &&
        absl::ConsumeSuffix(&number, ")"))) &&
      absl::SimpleAtoi(number, &index)) {
    return TchDevice{index};
  }
  return Invalid(internal::Quoted(text), " is neither cpu nor cuda:N");
}

std::string TchDevice::ToString() const {
  return cuda ? absl::StrCat("cuda:", *cuda) : "cpu";
}

absl::StatusOr<TensorRepr> TensorRepr::FromTensor(const TensorView<>& tensor,
                                                  bool requires_grad,
                                                  TchDevice device) {
  STRIDA_RETURN_IF_ERROR(CheckKind(tensor.dtype()));
  TensorRepr repr = {requires_grad,
                     device,
                     {tensor.shape().begin(), tensor.shape().end()},
                     tensor.dtype()};
  STRIDA_RETURN_IF_ERROR(internal::CopyElements(tensor, repr.data));
  return repr;
}

absl::StatusOr<Tensor<>> TensorRepr::ToTensor(const Device& target) const {
  return FromBytes(internal::BytesIn(data), shape, kind, target);
}

void TensorRepr::EncodeTo(serde::Encoder& encoder) const {
  internal::EncodeFields(encoder, *this, internal::BytesIn(data));
}

void TensorRepr::DecodeFrom(serde::Decoder& decoder) {
  internal::DecodeFields(decoder, *this, [&] { decoder.Elements(data); });
}

std::string TensorRepr::ToString() const {
  return absl::StrCat(
      "TensorRepr { requires_grad: ", requires_grad ? "true" : "false",
      ", device: ", device.ToString(), ", shape: [", absl::StrJoin(shape, ", "),
      "], kind: ", kind,
      ", data: ", internal::ListElements(DType::kU8, internal::BytesIn(data)),
      " }");
}

std::ostream& operator<<(std::ostream& stream, const TensorRepr& repr) {
  return stream << repr.ToString();
}

bool internal::IsTchKind(DType dtype) { return !KindName(dtype).empty(); }

void internal::EncodeFields(serde::Encoder& encoder, const TensorRepr& repr,
                            absl::Span<const std::byte> data) {
  encoder.Fail(CheckKind(repr.kind));
  encoder.BeginStruct(std::size(kFields));
  encoder.Field(kFields[0]);
  encoder.Number(repr.requires_grad);
  encoder.Field(kFields[1]);
  encoder.String(repr.device.ToString());
  encoder.Field(kFields[2]);
  encoder.Elements(repr.shape);
  encoder.Field(kFields[3]);
  encoder.String(KindName(repr.kind));
  encoder.Field(kFields[4]);
  encoder.Elements(DType::kU8, data);
  encoder.EndStruct();
}

void internal::DecodeFields(serde::Decoder& decoder, TensorRepr& repr,
                            absl::FunctionRef<void()> read_data) {
  decoder.Struct(kFields, [&](size_t field) {
    if (field == 0) repr.requires_grad = decoder.Number<bool>();
    if (field == 1) repr.device = DecodeDevice(decoder);
    if (field == 2) decoder.Elements(repr.shape);
    if (field == 3) repr.kind = DecodeKind(decoder);
    if (field == 4) read_data();
  });
}

}  // namespace strida
