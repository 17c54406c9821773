// A .bin record is bincode 2: the metadata, and then the module's fields with
// nothing to mark them. A parameter is an id and a tensor. What lies between
// parameters (options' tags, lists' lengths, constants) is small varints, none
// of which can be taken for an id.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "strida/serde/burn/param_id.h"
#include "strida/serde/burn/record.h"
#include "strida/serde/bytes/text.h"
#include "strida/serde/repr/data_serialize.h"
#include "strida/serde/repr/stored.h"
#include "strida/serde/repr/tensor_data.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/status_macros.h"

namespace strida::internal {
namespace {

using serde::Decoder;

// Moves to the next id, or returns false at the end.
bool FindParameter(Decoder& decoder) {
  while (!decoder.rest().empty()) {
    const std::string_view rest = decoder.rest();
    if (IsParamId(rest.substr(1, static_cast<uint8_t>(rest[0])))) return true;
    decoder.Number<uint32_t>();
  }
  return false;
}

absl::StatusOr<Entry*> ReadTensor(Decoder& decoder, BurnVersion version,
                                  std::optional<DType> element,
                                  StoredTensors& tensors) {
  StoredElements elements;
  if (version >= kFirstWithTensorData) {
    TensorData data;
    DecodeFields(
        decoder, data, [&] { elements = LocateElements(decoder, DType::kU8); },
        version);
    STRIDA_RETURN_IF_ERROR(decoder.status());
    return tensors.Add(data.dtype, data.shape, elements);
  }
  const Metadata& metadata = tensors.contents().metadata;
  STRIDA_ASSIGN_OR_RETURN(DType dtype, RecordElement(metadata, "float"));
  // Any varint of 16 bits is both a half-precision float and an integer.
  const bool is_half = SizeOf(dtype) == 2;
  const std::optional<DType> chosen = ChosenElement(metadata, element);
  if (is_half) dtype = chosen.value_or(dtype);
  std::vector<uint64_t> shape;
  DecodeDataSerialize(
      decoder, [&] { elements = LocateElements(decoder, dtype); }, shape);
  STRIDA_RETURN_IF_ERROR(decoder.status());
  STRIDA_ASSIGN_OR_RETURN(Entry * entry, tensors.Add(dtype, shape, elements));
  if (is_half && !chosen) LeaveUndecided(metadata, *entry);
  return entry;
}

absl::Status ReadRecord(Decoder& decoder, absl::Span<const std::string> names,
                        const ReadOptions& options, StoredTensors& tensors) {
  const std::string_view release = options.burn_version;
  Metadata& metadata = tensors.contents().metadata;
  DecodeRecordMetadata(decoder, metadata);
  STRIDA_RETURN_IF_ERROR(
      Annotate("this is not a burn record", decoder.status()));
  STRIDA_ASSIGN_OR_RETURN(
      const BurnVersion version,
      BurnVersion::Parse(release.empty() ? metadata["version"] : release));
  size_t count = 0;
  for (; FindParameter(decoder); ++count) {
    const std::string name = count < names.size() ? names[count] : "";
    std::string id(decoder.String());
    const absl::StatusOr<Entry*> entry =
        ReadTensor(decoder, version, options.element, tensors);
    if (!entry.ok()) {
      return Annotate(absl::StrCat("parameter ", count, " ", Quoted(name)),
                      entry.status());
    }
    (*entry)->name = name;
    (*entry)->attributes.id = std::move(id);
  }
  STRIDA_RETURN_IF_ERROR(decoder.status());
  if (count == names.size()) return absl::OkStatus();
  return Invalid("the record has ", count, " parameters, but ", names.size(),
                 " names were given");
}

}  // namespace

bool IsBinRecord(std::string_view bytes) {
  Metadata metadata;
  const auto read = [&](Decoder& decoder) {
    DecodeRecordMetadata(decoder, metadata);
  };
  return DecodeWith(serde::kBincode2, bytes.substr(0, 1024), read).ok() &&
         absl::StrContains(metadata["format"], "::record::");
}

absl::StatusOr<OpenedFile> OpenBinRecord(const Input& input,
                                         absl::Span<const std::string> names,
                                         const ReadOptions& options) {
  StoredTensors tensors;
  absl::Status status;
  serde::kBincode2.with_decoder(input.bytes(), [&](Decoder& decoder) {
    status = ReadRecord(decoder, names, options, tensors);
  });
  STRIDA_RETURN_IF_ERROR(status);
  return std::move(tensors).Finish(input, serde::kBincode2);
}

}  // namespace strida::internal
