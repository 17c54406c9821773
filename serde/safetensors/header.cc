#include "strida/serde/safetensors/header.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "simdjson.h"
#include "strida/serde/bytes/little_endian.h"
#include "strida/serde/bytes/raw_data.h"
#include "strida/serde/bytes/text.h"
#include "strida/serde/writer.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/status_macros.h"

namespace strida::internal {
namespace {

namespace dom = simdjson::dom;
using Item = SafetensorsHeader::Item;
using simdjson::SUCCESS;

constexpr std::string_view kMetadataKey = "__metadata__";

struct TypeName {
  std::string_view name;
  DType dtype;
};
// In the order in which data is written, which aligns it with no padding.
constexpr TypeName kTypes[] = {
    {"U64", DType::kU64},
    {"I64", DType::kI64},
    {"F64", DType::kF64},
    {"C64", DType::kC64},
    {"F32", DType::kF32},
    {"U32", DType::kU32},
    {"I32", DType::kI32},
    {"BF16", DType::kBF16},
    {"F16", DType::kF16},
    {"U16", DType::kU16},
    {"I16", DType::kI16},
    {"F8_E5M2FNUZ", DType::kF8E5M2FNUZ},
    {"F8_E4M3FNUZ", DType::kF8E4M3FNUZ},
    {"F8_E8M0", DType::kF8E8M0},
    {"F8_E4M3", DType::kF8E4M3FN},
    {"F8_E5M2", DType::kF8E5M2},
    {"I8", DType::kI8},
    {"U8", DType::kU8},
    {"F6_E3M2", DType::kF6E3M2},
    {"F6_E2M3", DType::kF6E2M3},
    {"F4", DType::kF4E2M1},
    {"BOOL", DType::kBool},
};

const TypeName* TypeOf(const Entry& entry) {
  return std::ranges::find(kTypes, entry.dtype, &TypeName::dtype);
}

absl::StatusOr<dom::object> ParseObject(dom::parser& parser,
                                        std::string_view what,
                                        std::string_view json) {
  constexpr size_t kMaxDepth = 64;
  if (json.size() > kMaxSafetensorsHeader) {
    return Invalid(what, " has ", json.size(), " bytes, over the limit of ",
                   kMaxSafetensorsHeader);
  }
  dom::object root;
  simdjson::error_code error = parser.allocate(json.size(), kMaxDepth);
  if (error == SUCCESS)
    error = parser.parse(json.data(), json.size()).get(root);
  if (error == SUCCESS) return root;
  return Invalid(
      what, " is not a JSON object in UTF-8: ", simdjson::error_message(error));
}

absl::StatusOr<Dims> Integers(dom::element object, std::string_view key) {
  dom::array array;
  if (object[key].get(array) != SUCCESS) {
    return Invalid(key, " is missing or is not a list");
  }
  Dims values;
  for (const dom::element value : array) {
    if (value.get(values.emplace_back()) != SUCCESS || values.back() < 0) {
      return Invalid(key, " holds ", Quoted(simdjson::minify(value)),
                     ", which is not a size");
    }
  }
  return values;
}

absl::Status ParseItem(dom::element object, Item& item) {
  std::string_view name;
  if (object["dtype"].get(name) != SUCCESS) {
    return Invalid("dtype is missing or is not a string");
  }
  STRIDA_ASSIGN_OR_RETURN(item.entry.shape, Integers(object, "shape"));
  STRIDA_ASSIGN_OR_RETURN(const Dims offsets, Integers(object, "data_offsets"));
  if (offsets.size() != 2 || offsets[0] > offsets[1]) {
    return Invalid("data_offsets is not a start and an end");
  }
  item.begin = offsets[0];
  item.end = offsets[1];
  const TypeName* type = std::ranges::find(kTypes, name, &TypeName::name);
  if (type == std::end(kTypes)) {
    // A type of a later release leaves the other tensors readable.
    item.entry.kind = EntryKind::kOpaque;
    item.entry.opaque_type = name;
    return absl::OkStatus();
  }
  item.entry.dtype = type->dtype;
  return CheckRawSize(type->dtype, item.entry.shape, item.end - item.begin);
}

absl::StatusOr<WeightMap> StringPairs(dom::element value,
                                      std::string_view what) {
  dom::object object;
  if (value.get(object) != SUCCESS) return Invalid(what, " is not an object");
  WeightMap pairs;
  for (const dom::key_value_pair field : object) {
    std::string_view text;
    if (field.value.get(text) != SUCCESS) {
      return Invalid(what, ": the value of ", Quoted(field.key),
                     " is not a string");
    }
    pairs.emplace_back(field.key, text);
  }
  return pairs;
}

absl::Status CheckCoverage(const std::vector<Item>& items, uint64_t data_size) {
  uint64_t end = 0;
  for (const Item& item : items) {
    if (item.begin != end) {
      return Invalid("tensor ", Quoted(item.entry.name),
                     ": its data starts at ", item.begin,
                     ", but the data before it ends at ", end);
    }
    end = item.end;
    if (end > data_size) {
      return Invalid("tensor ", Quoted(item.entry.name),
                     ": truncated: its data ends at ", end,
                     ", but the file has ", data_size, " bytes of data");
    }
  }
  if (end == data_size) return absl::OkStatus();
  return Invalid(data_size - end, " bytes follow the last tensor");
}

}  // namespace

absl::StatusOr<SafetensorsHeader> ParseSafetensorsHeader(std::string_view json,
                                                         uint64_t data_size) {
  dom::parser parser;
  STRIDA_ASSIGN_OR_RETURN(const dom::object root,
                          ParseObject(parser, "the safetensors header", json));
  SafetensorsHeader header;
  header.items.reserve(root.size());
  for (const dom::key_value_pair field : root) {
    if (field.key != kMetadataKey) {
      Item& item = header.items.emplace_back();
      item.entry.name = field.key;
      if (const absl::Status status = ParseItem(field.value, item);
          !status.ok()) {
        return Annotate(absl::StrCat("tensor ", Quoted(field.key)), status);
      }
    } else if (!field.value.is_null()) {
      STRIDA_ASSIGN_OR_RETURN(const WeightMap pairs,
                              StringPairs(field.value, kMetadataKey));
      header.metadata.insert(pairs.begin(), pairs.end());
    }
  }
  const auto range = [](const Item& item) {
    return std::pair(item.begin, item.end);
  };
  if (!std::ranges::is_sorted(header.items, {}, range)) {
    std::ranges::sort(header.items, {}, range);
  }
  STRIDA_RETURN_IF_ERROR(CheckCoverage(header.items, data_size));
  return header;
}

absl::StatusOr<std::string> FormatSafetensorsHeader(
    const FileContents& contents, absl::Span<size_t> indices) {
  std::ranges::sort(indices, {}, [&](size_t index) {
    const Entry& entry = contents.entries[index];
    return std::pair(TypeOf(entry), std::string_view(entry.name));
  });
  std::string json = "{";
  const auto append_key = [&](std::string_view key) {
    if (json.back() != '{') json += ',';
    AppendJsonString(key, json);
    json += ':';
  };
  if (!contents.metadata.empty()) {
    append_key(kMetadataKey);
    json += '{';
    for (const auto& [key, value] : contents.metadata) {
      append_key(key);
      AppendJsonString(value, json);
    }
    json += '}';
  }
  uint64_t end = 0;
  for (const size_t index : indices) {
    const Entry& entry = contents.entries[index];
    const int64_t count = entry.shape.num_elements();
    // Packed elements must fill their last byte.
    if (TypeOf(entry) == std::end(kTypes) ||
        count % 8 * BitWidth(entry.dtype) % 8 != 0) {
      return CannotHold("safetensors", entry);
    }
    if (entry.name == kMetadataKey) {
      return Invalid("safetensors reserves the name ", kMetadataKey);
    }
    const uint64_t begin = end;
    end += PackedSize(entry.dtype, count);
    append_key(entry.name);
    absl::StrAppend(&json, R"({"dtype":")", TypeOf(entry)->name,
                    R"(","shape":[)", absl::StrJoin(entry.shape, ","),
                    R"(],"data_offsets":[)", begin, ",", end, "]}");
  }
  json += '}';
  json.resize((json.size() + 7) / 8 * 8, ' ');
  if (json.size() > kMaxSafetensorsHeader) {
    return Invalid("the header would have ", json.size(),
                   " bytes, over the limit of ", kMaxSafetensorsHeader);
  }
  return LittleEndian(json.size(), 8) + json;
}

absl::StatusOr<ShardIndex> ParseShardIndex(std::string_view json) {
  dom::parser parser;
  STRIDA_ASSIGN_OR_RETURN(const dom::object root,
                          ParseObject(parser, "the index", json));
  dom::element weights;
  if (root["weight_map"].get(weights) != SUCCESS) {
    return Invalid("the index has no weight_map");
  }
  ShardIndex index;
  STRIDA_ASSIGN_OR_RETURN(index.weights, StringPairs(weights, "weight_map"));
  dom::object metadata;
  if (root["metadata"].get(metadata) != SUCCESS) return index;
  for (const auto [key, value] : metadata) {
    if (key == "total_size" || key == "total_parameters") continue;
    const std::string text = simdjson::minify(value);
    index.skipped.push_back(
        {.name = std::string(key),
         .description = absl::StrCat("the index's metadata ", Quoted(text)),
         .fingerprint = text});
  }
  return index;
}

std::string FormatShardIndex(WeightMap weights, int64_t total_size) {
  std::ranges::sort(weights);
  std::string json =
      absl::StrCat("{\n  \"metadata\": {\n    \"total_size\": ", total_size,
                   "\n  },\n  \"weight_map\": {");
  for (const auto& [name, shard] : weights) {
    json += json.back() == '{' ? "\n    " : ",\n    ";
    AppendJsonString(name, json);
    json += ": ";
    AppendJsonString(shard, json);
  }
  return json + "\n  }\n}\n";
}

}  // namespace strida::internal
