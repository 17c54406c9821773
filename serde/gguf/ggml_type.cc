#include "strida/serde/gguf/ggml_type.h"

#include <array>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/base/no_destructor.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/status_macros.h"

namespace strida::internal {
namespace {

constexpr std::string_view kUnknownPrefix = "TYPE_";

constexpr std::array<int8_t, 16> kNonLinearLevels = {
    -127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113};
// Twice the values of f4e2m1.
constexpr std::array<int8_t, 16> kFloat4Levels = {
    0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12};

GgmlType Plain(uint32_t id, std::string name, DType dtype) {
  return {id, std::move(name), 1, SizeOf(dtype), dtype};
}

GgmlType Decoded(uint32_t id, std::string name, int64_t bytes,
                 const BlockLayout& layout) {
  return {id, std::move(name), layout.format.block * layout.format.group, bytes,
          {}, layout};
}

std::vector<GgmlType> MakeTypes() {
  using enum FactorPacking;
  return {
      Plain(0, "F32", DType::kF32),
      Plain(1, "F16", DType::kF16),
      Plain(24, "I8", DType::kI8),
      Plain(25, "I16", DType::kI16),
      Plain(26, "I32", DType::kI32),
      Plain(27, "I64", DType::kI64),
      Plain(28, "F64", DType::kF64),
      Plain(30, "BF16", DType::kBF16),
      Decoded(2, "Q4_0", 18,
              {.format = {.bits = 4, .zero_point = 8}, .low = {2, 4, 16}}),
      Decoded(3, "Q4_1", 20,
              {.format = {.bits = 4}, .low = {4, 4, 16}, .offset_at = 2}),
      Decoded(6, "Q5_0", 22,
              {.format = {.bits = 5, .zero_point = 16},
               .low = {6, 4, 16},
               .high = {2, 1, 1}}),
      Decoded(7, "Q5_1", 24,
              {.format = {.bits = 5},
               .low = {8, 4, 16},
               .high = {4, 1, 1},
               .offset_at = 2}),
      Decoded(8, "Q8_0", 34,
              {.format = {.bits = 8, .zero_point = 128},
               .low = {2, 8, 32},
               .has_signed_codes = true}),
      Decoded(10, "Q2_K", 84,
              {.format = {.bits = 2, .block = 16, .group = 16},
               .low = {16, 2, 32},
               .scale_at = 80,
               .offset_at = 82,
               .factors = kNibbles}),
      Decoded(11, "Q3_K", 110,
              {.format = {.bits = 3, .block = 16, .group = 16, .zero_point = 4},
               .low = {32, 2, 32},
               .high = {0, 1, 32},
               .scale_at = 108,
               .factors = kSigned6,
               .factors_at = 96}),
      Decoded(12, "Q4_K", 144,
              {.format = {.bits = 4, .group = 8},
               .low = {16, 4, 32},
               .offset_at = 2,
               .factors = kPairs6,
               .factors_at = 4}),
      Decoded(13, "Q5_K", 176,
              {.format = {.bits = 5, .group = 8},
               .low = {48, 4, 32},
               .high = {16, 1, 32},
               .offset_at = 2,
               .factors = kPairs6,
               .factors_at = 4}),
      Decoded(
          14, "Q6_K", 210,
          {.format = {.bits = 6, .block = 16, .group = 16, .zero_point = 32},
           .low = {0, 4, 64},
           .high = {128, 2, 32},
           .scale_at = 208,
           .factors = kBytes,
           .factors_at = 192}),
      Decoded(20, "IQ4_NL", 18,
              {.format = {.bits = 4, .levels = kNonLinearLevels},
               .low = {2, 4, 16}}),
      Decoded(39, "MXFP4", 17,
              {.format = {.bits = 4, .levels = kFloat4Levels},
               .low = {1, 4, 16},
               .scale_dtype = DType::kBF16}),
      {9, "Q8_1"},  // Its blocks have had two sizes.
      {15, "Q8_K", 256, 292},
      {16, "IQ2_XXS", 256, 66},
      {17, "IQ2_XS", 256, 74},
      {18, "IQ3_XXS", 256, 98},
      {19, "IQ1_S", 256, 50},
      {21, "IQ3_S", 256, 110},
      {22, "IQ2_S", 256, 82},
      {23, "IQ4_XS", 256, 136},
      {29, "IQ1_M", 256, 56},
      {34, "TQ1_0", 256, 54},
      {35, "TQ2_0", 256, 66},
      {40, "NVFP4", 64, 36},
      {41, "Q1_0", 128, 18},
  };
}

}  // namespace

absl::StatusOr<Entry> GgmlType::EntryFor(std::string tensor_name,
                                         const Shape& shape) const {
  Entry entry = {.name = std::move(tensor_name),
                 .dtype = dtype.value_or(DType::kF32),
                 .shape = shape};
  STRIDA_RETURN_IF_ERROR(shape.Validate(SizeOf(entry.dtype)));
  if (dtype) return entry;
  if ((shape.rank() == 0 ? 1 : shape.dims().back()) % elements != 0) {
    return Invalid("the rows of ", shape, " are not whole ", name,
                   " blocks of ", elements);
  }
  entry.kind = layout ? EntryKind::kQuantized : EntryKind::kOpaque;
  entry.block_type = name;
  entry.block_bytes = shape.num_elements() / elements * bytes;
  if (!layout) {
    entry.opaque_type = name;
    entry.opaque_advice =
        "strida cannot decode that type, only copy it to GGUF";
  }
  return entry;
}

absl::Span<const GgmlType> KnownGgmlTypes() {
  static const absl::NoDestructor<std::vector<GgmlType>> kTypes(MakeTypes());
  return *kTypes;
}

GgmlType GgmlTypeWithId(uint32_t id) {
  for (const GgmlType& type : KnownGgmlTypes()) {
    if (type.id == id) return type;
  }
  return {id, absl::StrCat(kUnknownPrefix, id)};
}

std::optional<GgmlType> GgmlTypeOf(const Entry& entry) {
  const bool is_dense = entry.kind == EntryKind::kDense;
  for (const GgmlType& type : KnownGgmlTypes()) {
    if (is_dense ? type.dtype == entry.dtype
                 : !type.dtype && type.name == entry.block_type) {
      return type;
    }
  }
  std::string_view number = entry.block_type;
  uint32_t id = 0;
  if (is_dense || !absl::ConsumePrefix(&number, kUnknownPrefix) ||
      !absl::SimpleAtoi(number, &id)) {
    return std::nullopt;
  }
  GgmlType type = GgmlTypeWithId(id);
  if (type.name != entry.block_type) return std::nullopt;
  return type;
}

}  // namespace strida::internal
