#include "strida/tools/cli/quantization.h"

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "strida/serde/gguf/ggml_type.h"
#include "strida/serde/gguf/gguf.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/index.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/quantized/quantized_ops.h"
#include "strida/tensor/quantized/quantized_tensor.h"
#include "strida/tools/cli/text.h"

namespace strida::cli {
namespace {

constexpr std::string_view kFileTypeKey = "general.file_type";

constexpr Quantization kQuantizations[] = {{"Q8_0", 8, false, 7},
                                           {"Q5_0", 5, false, 8},
                                           {"Q5_1", 5, true, 9},
                                           {"Q4_0", 4, false, 2},
                                           {"Q4_1", 4, true, 3}};

constexpr std::pair<DType, uint32_t> kFloatFileTypes[] = {
    {DType::kF32, 0}, {DType::kF16, 1}, {DType::kBF16, 32}};

// Parts of the names of weights that have several axes, but are added, applied
// by element or convolved, or are too sensitive to round, as routers are.
constexpr std::string_view kOtherWeights[] = {"_norm.",
                                              "altup",
                                              "conv",
                                              "ffn_gate_inp",
                                              "laurel",
                                              "patch_embd",
                                              "per_layer_model_proj",
                                              "pos_embd",
                                              "position_embd",
                                              "rel_b",
                                              "rel_pos",
                                              "time_mix_a",
                                              "time_mix_decay",
                                              "time_mix_first",
                                              "time_mix_g1",
                                              "time_mix_g2",
                                              "time_mix_lerp",
                                              "time_mix_v0",
                                              "time_mix_v1",
                                              "time_mix_v2",
                                              "time_mix_w",
                                              "token_types"};

}  // namespace

absl::StatusOr<Entry> Quantization::EntryFor(const Entry& entry) const {
  const Entry wanted = {.kind = EntryKind::kQuantized,
                        .block_type = std::string(block_type)};
  STRIDA_ASSIGN_OR_RETURN(
      Entry quantized,
      internal::GgmlTypeOf(wanted)->EntryFor(entry.name, entry.shape));
  quantized.attributes = entry.attributes;
  return quantized;
}

absl::StatusOr<Input> Quantization::BlocksOf(const TensorView<>& floats) const {
  // Pieces keep what is in between small.
  constexpr int64_t kPieceElements = 1 << 20;
  const int64_t length = floats.shape().dims().back();
  const int64_t step = std::max<int64_t>(1, kPieceElements / length);
  const Expr rows = Reshape(floats, {-1, length});
  std::string blocks;
  for (int64_t row = 0; row < floats.num_elements() / length; row += step) {
    STRIDA_ASSIGN_OR_RETURN(
        const QuantizedTensor piece,
        Quantize(
            Slice(rows, {Range(row, row + step)}),
            {.bits = bits, .offsets = offsets, .scale_dtype = DType::kF16}));
    STRIDA_ASSIGN_OR_RETURN(const Input bytes, GgufBlocksOf(piece));
    blocks += bytes.bytes();
  }
  return Input::FromString(std::move(blocks));
}

void Quantization::Record(TypedMetadata& metadata) const {
  metadata.Set("general.quantization_version", MetadataValue::Of(uint32_t{2}));
  metadata.Set(kFileTypeKey, MetadataValue::Of(file_type));
}

absl::StatusOr<Quantization> ParseQuantization(std::string_view name) {
  std::vector<std::string> names;
  for (const Quantization& known : kQuantizations) {
    if (absl::EqualsIgnoreCase(known.block_type, name)) return known;
    names.push_back(absl::AsciiStrToLower(known.block_type));
  }
  return internal::Invalid("--quantize: ", Quoted(name), " is not among ",
                           Listed(names));
}

void RecordDType(DType dtype, TypedMetadata& metadata) {
  if (metadata.Find(kFileTypeKey) == nullptr) return;
  for (const auto& [known, file_type] : kFloatFileTypes) {
    if (known == dtype)
      return metadata.Set(kFileTypeKey, MetadataValue::Of(file_type));
  }
  std::erase_if(metadata.items,
                [](const auto& item) { return item.first == kFileTypeKey; });
}

bool NamesArchitecture(const TypedMetadata& metadata) {
  return metadata.Find("general.architecture") != nullptr;
}

bool IsProductWeight(const Entry& entry) {
  return entry.shape.rank() >= 2 &&
         entry.shape.num_elements() > entry.shape.dims().back() &&
         entry.name.ends_with("weight") &&
         std::ranges::none_of(kOtherWeights, [&](std::string_view part) {
           return absl::StrContains(entry.name, part);
         });
}

}  // namespace strida::cli
