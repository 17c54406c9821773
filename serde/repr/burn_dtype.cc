#include "strida/serde/repr/burn_dtype.h"

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <optional>
#include <string_view>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "strida/serde/bytes/text.h"
#include "strida/serde/files/missing_option.h"
#include "strida/tensor/core/annotate.h"

namespace strida {
namespace {

using internal::Invalid;
using internal::kFirstWithBoolStore;

struct Row {
  std::string_view name;
  std::optional<DType> dtype;
  BurnVersion since = internal::kFirstWithTensorData;
};

// In the order of BurnDType. Bincode's number for a variant is its place among
// those that a release has, so each addition moved the ones after it.
constexpr Row kRows[] = {
    {"F64", DType::kF64},
    {"F32", DType::kF32},
    {"Flex32", DType::kF32, {0, 17}},
    {"F16", DType::kF16},
    {"BF16", DType::kBF16},
    {"I64", DType::kI64},
    {"I32", DType::kI32},
    {"I16", DType::kI16},
    {"I8", DType::kI8},
    {"U64", DType::kU64},
    {"U32", DType::kU32},
    {"U16", DType::kU16, {0, 16}},
    {"U8", DType::kU8},
    {"Bool", DType::kBool},
    {"Bool(U8)", DType::kBool, kFirstWithBoolStore},
    {"Bool(U32)", DType::kBool, kFirstWithBoolStore},
    {"QFloat", std::nullopt},
};
constexpr std::string_view kBoolStores[] = {"Native", "U8", "U32"};

absl::Status NeedsVersion() {
  return Invalid(
      "in bincode the numbers of TensorData's dtypes differ between releases "
      "of burn, so ",
      internal::kMissingBurnVersion, ", such as 0.20");
}

const Row& RowOf(BurnDType dtype) { return kRows[static_cast<int>(dtype)]; }

bool IsBoolStore(BurnDType dtype) {
  return dtype == BurnDType::kBoolU8 || dtype == BurnDType::kBoolU32;
}

// The variants of a release's DType, in order.
struct Variants {
  explicit Variants(std::optional<BurnVersion> version) {
    for (size_t i = 0; i < std::size(kRows); ++i) {
      const auto dtype = static_cast<BurnDType>(i);
      if (IsBoolStore(dtype) || !internal::BurnHas(dtype, version)) continue;
      dtypes[size] = dtype;
      names[size++] = kRows[i].name;
    }
  }

  BurnDType dtypes[std::size(kRows)] = {};
  std::string_view names[std::size(kRows)];
  size_t size = 0;
};

}  // namespace

absl::StatusOr<BurnVersion> BurnVersion::Parse(std::string_view text) {
  const std::vector<std::string_view> parts =
      absl::StrSplit(absl::StripPrefix(text, "v"), absl::MaxSplits('.', 2));
  BurnVersion version;
  if (parts.size() < 2 || !absl::SimpleAtoi(parts[0], &version.major) ||
      !absl::SimpleAtoi(parts[1], &version.minor) || version.major < 0 ||
      version.minor < 0) {
    return Invalid(internal::Quoted(text),
                   " is not a burn version, such as 0.20");
  }
  return version;
}

std::string_view BurnDTypeName(BurnDType dtype) { return RowOf(dtype).name; }

std::optional<DType> ToDType(BurnDType dtype) { return RowOf(dtype).dtype; }

std::optional<BurnDType> ToBurnDType(DType dtype) {
  for (size_t i = 0; i < std::size(kRows); ++i) {
    if (kRows[i].dtype == dtype) return static_cast<BurnDType>(i);
  }
  return std::nullopt;
}

namespace internal {

absl::StatusOr<std::optional<BurnVersion>> OptionalBurnVersion(
    std::string_view text) {
  if (text.empty()) return std::nullopt;
  return BurnVersion::Parse(text);
}

bool BurnHas(BurnDType dtype, std::optional<BurnVersion> version) {
  return !version || *version >= RowOf(dtype).since;
}

void EncodeBurnDType(serde::Encoder& encoder, BurnDType dtype,
                     std::optional<BurnVersion> version) {
  if (!version && !encoder.self_describing()) {
    return encoder.Fail(NeedsVersion());
  }
  if (dtype == BurnDType::kQFloat) {
    return encoder.Fail(Invalid("burn's quantized tensors are not written"));
  }
  if (!BurnHas(dtype, version)) {
    const BurnVersion since = RowOf(dtype).since;
    return encoder.Fail(Invalid("burn has TensorData of ", BurnDTypeName(dtype),
                                " only from ", since.major, ".", since.minor));
  }
  const BurnDType variant = IsBoolStore(dtype) ? BurnDType::kBool : dtype;
  uint32_t index = 0;
  for (int i = 0; i < static_cast<int>(variant); ++i) {
    if (BurnHas(static_cast<BurnDType>(i), version)) ++index;
  }
  if (variant != BurnDType::kBool || !BurnHas(BurnDType::kBoolU8, version)) {
    return encoder.Variant(index, BurnDTypeName(variant));
  }
  const auto store =
      static_cast<uint32_t>(dtype) - static_cast<uint32_t>(variant);
  encoder.BeginVariant(index, BurnDTypeName(variant));
  encoder.Variant(store, kBoolStores[store]);
  encoder.EndVariant();
}

BurnDType DecodeBurnDType(serde::Decoder& decoder,
                          std::optional<BurnVersion> version) {
  const bool by_name = decoder.self_describing();
  if (by_name) {
    version.reset();
  } else if (!version) {
    decoder.Fail(NeedsVersion().message());
  } else if (*version < kFirstWithTensorData) {
    decoder.Fail("burn has TensorData only from 0.14");
  }
  const Variants variants(version);
  BurnDType dtype = BurnDType::kF32;
  decoder.Enum(
      {variants.names, variants.size}, [&](size_t index, bool has_payload) {
        dtype = variants.dtypes[index];
        if (dtype == BurnDType::kQFloat && !by_name) {
          decoder.Fail("burn's quantized tensors are not read");
        } else if (dtype == BurnDType::kBool && has_payload &&
                   BurnHas(BurnDType::kBoolU8, version)) {
          decoder.Enum(kBoolStores, [&](size_t store, bool /*has_payload*/) {
            dtype = static_cast<BurnDType>(static_cast<size_t>(dtype) + store);
          });
        } else if (has_payload && by_name) {
          decoder.Skip();
        }
      });
  return dtype;
}

}  // namespace internal
}  // namespace strida
