#include "strida/serde/repr/formats.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/base/no_destructor.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "strida/serde/encoding/encoding.h"
#include "strida/serde/files/missing_option.h"
#include "strida/serde/repr/data_serialize.h"
#include "strida/serde/repr/stored.h"
#include "strida/serde/repr/tensor_data.h"
#include "strida/serde/repr/tensor_repr.h"
#include "strida/serde/writer.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/status_macros.h"

namespace strida {
namespace {

using internal::DecodeAll;
using internal::Invalid;
using internal::LocateElements;
using internal::StoredElements;
using internal::StoredTensors;
using serde::Decoder;
using serde::Encoder;
using serde::Encoding;
using Bytes = absl::Span<const std::byte>;

// Writes the entry whose elements are the bytes.
using EntryEncoder = std::function<void(Encoder&, Bytes)>;

absl::Status ListTensorRepr(const Encoding& encoding, std::string_view bytes,
                            const ReadOptions& /*options*/,
                            StoredTensors& tensors) {
  TensorRepr repr;
  StoredElements data;
  STRIDA_RETURN_IF_ERROR(DecodeAll(encoding, bytes, [&](Decoder& decoder) {
    internal::DecodeFields(decoder, repr,
                           [&] { data = LocateElements(decoder, DType::kU8); });
  }));
  STRIDA_ASSIGN_OR_RETURN(Entry * entry,
                          tensors.Add(repr.kind, repr.shape, data));
  entry->attributes = {repr.requires_grad, repr.device.ToString()};
  return absl::OkStatus();
}

absl::StatusOr<EntryEncoder> PrepareTensorRepr(
    const Entry& entry, const WriteOptions& /*options*/) {
  if (!internal::IsTchKind(entry.dtype)) {
    return internal::CannotHold("tensor-repr", entry);
  }
  // tch-serde has no name for other devices, such as "mps".
  const TensorRepr repr = {
      entry.attributes.requires_grad.value_or(false),
      TchDevice::Parse(entry.attributes.device).value_or(TchDevice{}),
      {entry.shape.begin(), entry.shape.end()},
      entry.dtype};
  return [repr](Encoder& encoder, Bytes data) {
    internal::EncodeFields(encoder, repr, data);
  };
}

absl::Status ListDataSerialize(const Encoding& encoding, std::string_view bytes,
                               const ReadOptions& options,
                               StoredTensors& tensors) {
  if (!options.element) {
    return Invalid("DataSerialize does not record its element type, so ",
                   internal::kMissingElement, ", such as f32");
  }
  const DType dtype = *options.element;
  std::vector<uint64_t> shape;
  StoredElements value;
  STRIDA_RETURN_IF_ERROR(DecodeAll(encoding, bytes, [&](Decoder& decoder) {
    internal::DecodeDataSerialize(
        decoder, [&] { value = LocateElements(decoder, dtype); }, shape);
  }));
  return tensors.Add(dtype, shape, value).status();
}

absl::StatusOr<EntryEncoder> PrepareDataSerialize(const Entry& entry,
                                                  const WriteOptions& options) {
  if (!serde::IsPrimitive(entry.dtype)) {
    return internal::CannotHold("data-serialize", entry);
  }
  if (options.element && *options.element != entry.dtype) {
    return Invalid("the element is given as ", *options.element,
                   ", but the tensor is ", entry.TypeString(),
                   "; change its dtype first");
  }
  return [&entry](Encoder& encoder, Bytes value) {
    internal::EncodeDataSerialize(encoder, entry.dtype, value,
                                  internal::Extents(entry.shape));
  };
}

absl::Status ListTensorData(const Encoding& encoding, std::string_view bytes,
                            const ReadOptions& options,
                            StoredTensors& tensors) {
  STRIDA_ASSIGN_OR_RETURN(const std::optional<BurnVersion> version,
                          internal::OptionalBurnVersion(options.burn_version));
  TensorData data;
  StoredElements elements;
  STRIDA_RETURN_IF_ERROR(DecodeAll(encoding, bytes, [&](Decoder& decoder) {
    internal::DecodeFields(
        decoder, data, [&] { elements = LocateElements(decoder, DType::kU8); },
        version);
  }));
  return tensors.Add(data.dtype, data.shape, elements).status();
}

absl::StatusOr<EntryEncoder> PrepareTensorData(const Entry& entry,
                                               const WriteOptions& options) {
  STRIDA_ASSIGN_OR_RETURN(const std::optional<BurnVersion> version,
                          internal::OptionalBurnVersion(options.burn_version));
  STRIDA_ASSIGN_OR_RETURN(const BurnDType dtype,
                          internal::BurnDTypeOf(entry, version, "tensor-data"));
  const TensorData data = {{}, internal::Extents(entry.shape), dtype};
  return [data, version](Encoder& encoder, Bytes bytes) {
    internal::EncodeFields(encoder, data, bytes, version);
  };
}

struct Representation {
  std::string_view name;
  // The field that Rust writes first, and those that may be once a tool has
  // reordered them. All have a shape, which is left to the one with least else.
  std::string_view first_field;
  std::string_view other_fields[3];
  absl::Status (*list)(const Encoding&, std::string_view, const ReadOptions&,
                       StoredTensors&);
  absl::StatusOr<EntryEncoder> (*prepare)(const Entry&, const WriteOptions&);
  bool has_attributes = false;
};

constexpr Representation kRepresentations[] = {
    {"tensor-repr",
     "requires_grad",
     {"data", "device", "kind"},
     ListTensorRepr,
     PrepareTensorRepr,
     true},
    {"data-serialize",
     "value",
     {"shape"},
     ListDataSerialize,
     PrepareDataSerialize},
    {"tensor-data", "bytes", {"dtype"}, ListTensorData, PrepareTensorData},
};

Format MakeFormat(const Representation& repr, const Encoding& encoding) {
  Format format = {.name = absl::StrCat(repr.name, ":", encoding.name),
                   .holds = {.named_tensors = false,
                             .requires_grad = repr.has_attributes,
                             .device = repr.has_attributes}};
  if (&encoding == &serde::kJson || &encoding == &serde::kMsgpackNamed ||
      &encoding == &serde::kCbor) {
    format.sniff = [&](const Input& input) {
      const std::string key = internal::PeekKeys(encoding, input.bytes()).outer;
      if (key == repr.first_field) return Match::kYes;
      const bool is_field =
          !key.empty() && std::ranges::count(repr.other_fields, key) > 0;
      return is_field ? Match::kMaybe : Match::kNo;
    };
  }
  format.open = [&](const Input& input,
                    const ReadOptions& options) -> absl::StatusOr<OpenedFile> {
    StoredTensors tensors;
    STRIDA_RETURN_IF_ERROR(
        repr.list(encoding, input.bytes(), options, tensors));
    return std::move(tensors).Finish(input, encoding);
  };
  format.write = [&](const FileContents& contents, const TensorSource& source,
                     const WriteOptions& options, Output& output) {
    STRIDA_ASSIGN_OR_RETURN(const EntryEncoder encode,
                            repr.prepare(contents.entries[0], options));
    return internal::WithSourceBytes(source, 0, [&](Bytes bytes) {
      return internal::EncodeInto(
          output, encoding, [&](Encoder& encoder) { encode(encoder, bytes); });
    });
  };
  return format;
}

}  // namespace

const FormatList& RepresentationFormats() {
  static absl::NoDestructor<std::deque<Format>> formats;
  static const absl::NoDestructor<FormatList> kList([] {
    FormatList list;
    for (const Representation& repr : kRepresentations) {
      for (const Encoding* encoding : serde::kEncodings) {
        list.push_back(&formats->emplace_back(MakeFormat(repr, *encoding)));
      }
    }
    return list;
  }());
  return *kList;
}

}  // namespace strida
