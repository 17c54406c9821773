#include "strida/serde/repr/data_serialize.h"

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "strida/tensor/core/annotate.h"

namespace strida::internal {
namespace {

constexpr std::string_view kFields[] = {"value", "shape"};

}  // namespace

void EncodeDataSerialize(serde::Encoder& encoder, DType dtype,
                         absl::Span<const std::byte> value,
                         absl::Span<const uint64_t> shape) {
  encoder.BeginStruct(std::size(kFields));
  encoder.Field(kFields[0]);
  encoder.Elements(dtype, value);
  encoder.Field(kFields[1]);
  encoder.Elements(shape);
  encoder.EndStruct();
}

void DecodeDataSerialize(serde::Decoder& decoder,
                         absl::FunctionRef<void()> read_value,
                         std::vector<uint64_t>& shape) {
  decoder.Struct(kFields, [&](size_t field) {
    if (field == 0) read_value();
    if (field == 1) decoder.Elements(shape);
  });
}

absl::Status CheckDataRank(absl::Span<const uint64_t> shape, int rank) {
  if (std::cmp_equal(shape.size(), rank)) return absl::OkStatus();
  return Invalid("Data of rank ", rank, " cannot have the shape ",
                 ListElements(DType::kU64, BytesIn(shape)));
}

std::string DataString(std::string_view name, DType dtype,
                       absl::Span<const std::byte> value,
                       absl::Span<const uint64_t> shape) {
  return absl::StrCat(name, "<", dtype,
                      "> { value: ", ListElements(dtype, value), ", shape: [",
                      absl::StrJoin(shape, ", "), "] }");
}

}  // namespace strida::internal
