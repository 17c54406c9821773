// burnpack: "NRUB", a u16 version, the u32 size of a CBOR index, that index,
// and the tensors' bytes. From burn 0.20 the data and each tensor start on a
// multiple of 256; 0.19 packs them, under the same version number.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/base/no_destructor.h"
#include "absl/strings/str_cat.h"
#include "strida/serde/burn/burn.h"
#include "strida/serde/burn/param_id.h"
#include "strida/serde/bytes/raw_data.h"
#include "strida/serde/bytes/text.h"
#include "strida/serde/encoding/digest.h"
#include "strida/serde/repr/burn_dtype.h"
#include "strida/serde/repr/stored.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/status_macros.h"

namespace strida {
namespace {

using internal::Annotate;
using internal::Invalid;
using internal::Quoted;
using serde::Decoder;
using serde::Encoder;

constexpr std::string_view kMagic = "NRUB";
constexpr uint16_t kVersion = 1;
constexpr size_t kVersionOffset = 4;
constexpr size_t kIndexSizeOffset = 6;
constexpr size_t kHeaderSize = 10;
constexpr uint64_t kAlignment = 256;
constexpr BurnVersion kPackedRelease = {0, 19};
// burn's own limits.
constexpr uint32_t kMaxIndexSize = 100 << 20;
constexpr size_t kMaxTensors = 100'000;

uint64_t AlignUp(uint64_t offset, uint64_t alignment) {
  return (offset + alignment - 1) / alignment * alignment;
}

struct Descriptor {
  std::string name;
  BurnDType dtype = BurnDType::kF32;
  Shape shape;
  uint64_t begin = 0;  // From the start of the data.
  uint64_t end = 0;
  std::optional<uint64_t> id;
};

void DecodeDescriptor(Decoder& decoder, Descriptor& tensor) {
  int required = 0;  // A bit for each field that must be there.
  decoder.Map([&](std::string_view key) {
    if (key == "dtype") {
      tensor.dtype = internal::DecodeBurnDType(decoder, std::nullopt);
      required |= 1;
    } else if (key == "shape") {
      tensor.shape = internal::DecodeShape(decoder);
      required |= 2;
    } else if (key == "data_offsets") {
      decoder.Struct({"begin", "end"}, [&](size_t field) {
        (field == 0 ? tensor.begin : tensor.end) = decoder.Number<uint64_t>();
      });
      required |= 4;
    } else if (key != "param_id") {
      decoder.Skip();
    } else if (decoder.Some()) {
      tensor.id = decoder.Number<uint64_t>();
    }
  });
  if (required != 7)
    decoder.Fail("its dtype, shape or data_offsets is missing");
  if (!decoder.ok()) decoder.Annotate(Quoted(tensor.name));
}

void DecodeIndex(Decoder& decoder, std::vector<Descriptor>& tensors,
                 FileContents& contents) {
  bool has_tensors = false;
  decoder.Map([&](std::string_view section) {
    if (section == "tensors") {
      has_tensors = true;
      decoder.Map([&](std::string_view name) {
        DecodeDescriptor(decoder,
                         tensors.emplace_back(Descriptor{std::string(name)}));
      });
    } else if (section == "metadata") {
      decoder.Map([&](std::string_view key) {
        std::string& value = contents.metadata[std::string(key)];
        value = decoder.String();
      });
    } else if (section == "scalars") {
      decoder.Map([&](std::string_view name) {
        SkippedValue value = {std::string(name), "scalar"};
        const std::string_view start = decoder.rest();
        decoder.Skip();
        value.fingerprint = internal::Digest(
            start.substr(0, start.size() - decoder.rest().size()));
        contents.skipped.push_back(std::move(value));
      });
    } else {
      decoder.Skip();
    }
  });
  if (!has_tensors) decoder.Fail("the field 'tensors' is missing");
}

// Only the file's size tells the two layouts apart, so an aligned file that has
// lost as many bytes as its padding must not pass for a packed one.
bool IsPacked(std::string_view after_index, uint64_t padding,
              const std::vector<Descriptor>& tensors,
              const Metadata& metadata) {
  uint64_t end = 0;
  bool could_be_aligned =
      after_index.substr(0, padding).find_first_not_of('\0') ==
      std::string::npos;
  bool has_gaps = false;
  for (const Descriptor& tensor : tensors) {
    has_gaps |= tensor.begin != end;
    could_be_aligned &= tensor.begin % kAlignment == 0;
    end = tensor.end;
  }
  if (has_gaps || end != after_index.size()) return false;
  const auto release = metadata.find("version");
  return !could_be_aligned || end == 0 ||
         (release != metadata.end() && release->second.starts_with("0.19."));
}

absl::StatusOr<OpenedFile> Open(const Input& input,
                                const ReadOptions& /*options*/) {
  if (!input.bytes().starts_with(kMagic)) {
    return Invalid("this is not a burnpack file, which starts with ", kMagic);
  }
  STRIDA_ASSIGN_OR_RETURN(const Input header, input.Slice(0, kHeaderSize));
  uint16_t version = 0;
  uint32_t index_size = 0;
  std::memcpy(&version, &header.bytes()[kVersionOffset], sizeof(version));
  std::memcpy(&index_size, &header.bytes()[kIndexSizeOffset],
              sizeof(index_size));
  if (version > kVersion) return Invalid("unknown burnpack version ", version);
  if (index_size > kMaxIndexSize) {
    return Invalid("the index has ", index_size, " bytes; the limit is ",
                   kMaxIndexSize);
  }
  STRIDA_ASSIGN_OR_RETURN(const Input index,
                          input.Slice(kHeaderSize, index_size));

  internal::StoredTensors stored;
  std::vector<Descriptor> tensors;
  STRIDA_RETURN_IF_ERROR(Annotate(
      "the index",
      internal::DecodeAll(serde::kCbor, index.bytes(), [&](Decoder& decoder) {
        DecodeIndex(decoder, tensors, stored.contents());
      })));
  std::stable_sort(tensors.begin(), tensors.end(), [](auto& a, auto& b) {
    return std::tie(a.begin, a.end) < std::tie(b.begin, b.end);
  });

  std::string_view data = input.bytes().substr(kHeaderSize + index_size);
  const uint64_t padding =
      AlignUp(kHeaderSize + index_size, kAlignment) - kHeaderSize - index_size;
  if (!IsPacked(data, padding, tensors, stored.contents().metadata)) {
    data.remove_prefix(std::min<uint64_t>(padding, data.size()));
  }
  uint64_t end = 0;
  for (Descriptor& tensor : tensors) {
    absl::StatusOr<Entry*> entry;
    if (tensor.end > data.size()) {
      entry = Invalid("the file is truncated: the data ends at ", data.size(),
                      ", and the tensor at ", tensor.end);
    } else if (tensor.begin < end || tensor.begin > tensor.end) {
      entry = Invalid("its offsets are reversed or overlap another tensor's");
    } else {
      const uint64_t size = tensor.end - tensor.begin;
      entry =
          stored.Add(tensor.dtype, tensor.shape,
                     {.bytes = data.substr(tensor.begin, size), .size = size});
    }
    if (!entry.ok()) {
      return Annotate(absl::StrCat("tensor ", Quoted(tensor.name)),
                      entry.status());
    }
    (*entry)->name = std::move(tensor.name);
    if (tensor.id)
      (*entry)->attributes.id = internal::FormatParamId(*tensor.id);
    end = tensor.end;
  }
  return std::move(stored).Finish(input, serde::kCbor);
}

void EncodeIndex(Encoder& encoder, std::vector<Descriptor> tensors,
                 const Metadata& metadata, std::optional<BurnVersion> version) {
  std::sort(tensors.begin(), tensors.end(),
            [](auto& a, auto& b) { return a.name < b.name; });
  encoder.BeginStruct(metadata.empty() ? 1 : 2);
  encoder.Field("tensors");
  encoder.BeginMap(tensors.size());
  for (const Descriptor& tensor : tensors) {
    encoder.Key(tensor.name);
    encoder.BeginStruct(tensor.id ? 4 : 3);
    encoder.Field("dtype");
    internal::EncodeBurnDType(encoder, tensor.dtype, version);
    encoder.Field("shape");
    encoder.Elements(tensor.shape.dims());
    encoder.Field("data_offsets");
    encoder.Elements(std::array{tensor.begin, tensor.end});
    if (tensor.id) {
      encoder.Field("param_id");
      encoder.Number(*tensor.id);
    }
    encoder.EndStruct();
  }
  encoder.EndMap();
  if (!metadata.empty()) {
    encoder.Field("metadata");
    encoder.BeginMap(metadata.size());
    for (const auto& [key, value] : metadata) {
      encoder.Key(key);
      encoder.String(value);
    }
    encoder.EndMap();
  }
  encoder.EndStruct();
}

absl::Status Write(const FileContents& contents, const TensorSource& source,
                   const WriteOptions& options, Output& output) {
  STRIDA_ASSIGN_OR_RETURN(const std::optional<BurnVersion> version,
                          internal::OptionalBurnVersion(options.burn_version));
  if (version && *version < kPackedRelease) {
    return Invalid("burn has burnpack only from 0.19");
  }
  if (contents.entries.size() > kMaxTensors) {
    return Invalid("burn reads at most ", kMaxTensors, " tensors from a file");
  }
  const uint64_t alignment = version == kPackedRelease ? 1 : kAlignment;
  Metadata metadata = contents.metadata;
  if (version == kPackedRelease)
    metadata["version"] = "0.19.0";  // See IsPacked.
  std::vector<Descriptor> tensors;
  for (const Entry& entry : contents.entries) {
    STRIDA_ASSIGN_OR_RETURN(const BurnDType dtype,
                            internal::BurnDTypeOf(entry, version, "burnpack"));
    const uint64_t begin =
        tensors.empty() ? 0 : AlignUp(tensors.back().end, alignment);
    tensors.push_back({entry.name, dtype, entry.shape, begin,
                       begin + static_cast<uint64_t>(entry.num_bytes()),
                       internal::ParseParamId(entry.attributes.id)});
  }

  std::string head(kMagic);
  head.resize(kHeaderSize);
  const auto append = [&](std::string_view bytes) {
    head += bytes;
    if (head.size() - kHeaderSize <= kMaxIndexSize) return absl::OkStatus();
    return Invalid("the index is longer than ", kMaxIndexSize, " bytes");
  };
  STRIDA_RETURN_IF_ERROR(
      EncodeWith(serde::kCbor, append, [&](Encoder& encoder) {
        EncodeIndex(encoder, tensors, metadata, version);
      }));
  const auto index_size = static_cast<uint32_t>(head.size() - kHeaderSize);
  std::memcpy(&head[kVersionOffset], &kVersion, sizeof(kVersion));
  std::memcpy(&head[kIndexSizeOffset], &index_size, sizeof(index_size));
  head.resize(AlignUp(head.size(), alignment));
  STRIDA_RETURN_IF_ERROR(output.Write(head));
  for (size_t i = 0; i < tensors.size(); ++i) {
    STRIDA_RETURN_IF_ERROR(output.Write(
        std::string(head.size() + tensors[i].begin - output.size(), '\0')));
    STRIDA_ASSIGN_OR_RETURN(const TensorView<> tensor, source.dense(i));
    STRIDA_RETURN_IF_ERROR(internal::WriteRaw(tensor, output));
  }
  return absl::OkStatus();
}

}  // namespace

const Format& BurnpackFormat() {
  static const absl::NoDestructor<Format> kFormat(Format{
      .name = "burnpack",
      .extensions = {".bpk"},
      .sniff =
          [](const Input& input) {
            return input.bytes().starts_with(kMagic) ? Match::kYes : Match::kNo;
          },
      .open = Open,
      .write = Write,
      .holds = {.metadata = true, .id = true}});
  return *kFormat;
}

}  // namespace strida
