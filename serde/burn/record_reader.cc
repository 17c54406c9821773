// Lists a record that names its fields, without knowing the module. A map with
// a shape and `bytes` is a TensorData, and one with a shape and `value` is a
// DataSerialize. A map with an `id` and such a `param` is a parameter.

#include <algorithm>
#include <bit>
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
#include "strida/serde/encoding/digest.h"
#include "strida/serde/files/missing_option.h"
#include "strida/serde/repr/burn_dtype.h"
#include "strida/serde/repr/stored.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/status_macros.h"

namespace strida::internal {
namespace {

using serde::Decoder;
using Kind = Decoder::Kind;

constexpr size_t kMaxSkipped = 1000;

bool IsScalar(Kind kind) { return kind >= Kind::kBool && kind <= Kind::kFloat; }

// The arrays of constants that the writer gives to what may be a convolution.
bool IsConvolutionArray(std::string_view key) {
  constexpr std::string_view kKeys[] = {"channels", "stride",  "kernel_size",
                                        "dilation", "padding", "padding_out"};
  return std::ranges::count(kKeys, key) > 0;
}

// The fields of a map that may make it a tensor or a parameter.
struct Fields {
  std::optional<StoredElements> bytes;
  std::optional<StoredElements> value;
  DType value_dtype = DType::kF32;
  bool is_undecided = false;  // The values also fit the integer type.
  std::optional<Shape> shape;
  std::optional<BurnDType> dtype;
  std::optional<std::string> id;
  std::optional<size_t> param;  // Its entry.
};

class ItemWalker {
 public:
  ItemWalker(const serde::Encoding& encoding, Decoder& decoder,
             std::optional<DType> element, StoredTensors& tensors)
      : encoding_(encoding),
        decoder_(decoder),
        tensors_(tensors),
        chosen_(ChosenElement(tensors.contents().metadata, element)) {}

  void Run() {
    Walk();
    FileContents& contents = tensors_.contents();
    if (!failed_at_.empty()) decoder_.Annotate(failed_at_);
    if (num_skipped_ > kMaxSkipped) {
      contents.skipped.push_back(
          {"...", absl::StrCat(num_skipped_ - kMaxSkipped, " more values"),
           unlisted_});
    }
    for (const size_t index : undecided_) {
      Entry& entry = contents.entries[index];
      // Those releases of burn wrote UUIDs. Any other id is from strida's
      // writer, which puts no integers beside 16-bit floats.
      if (!ParseParamId(entry.attributes.id)) {
        LeaveUndecided(contents.metadata, entry);
      }
    }
    // The writer makes a parameter of every tensor.
    contents.is_flattened |= num_parameters_ != contents.entries.size();
  }

 private:
  // Returns the entry if the value is itself a tensor.
  std::optional<size_t> Walk() {
    const Kind kind = decoder_.Peek();
    if (kind == Kind::kMap) return WalkMap();
    if (kind == Kind::kSequence) {
      WalkSequence();
      return std::nullopt;
    }
    // A module's constants, such as a stride, are recorded as null.
    if (kind == Kind::kNull) {
      decoder_.Skip();
    } else {
      NoteSkipped(kind == Kind::kBool ? "bool"
                  : IsScalar(kind)    ? "number"
                                      : "string",
                  SkipLeaf());
    }
    return std::nullopt;
  }

  // Gives a spelling of the value, the same in each encoding where it can be.
  std::string SkipLeaf() {
    const Kind kind = decoder_.Peek();
    const std::string_view start = decoder_.rest();
    decoder_.Skip();
    const std::string_view bytes =
        start.substr(0, start.size() - decoder_.rest().size());
    std::string text;
    const auto spell = [&](Decoder& leaf) {
      if (kind == Kind::kBool) text = leaf.Number<bool>() ? "true" : "false";
      if (kind == Kind::kUnsigned) text = absl::StrCat(leaf.Number<uint64_t>());
      if (kind == Kind::kNegative) text = absl::StrCat(leaf.Number<int64_t>());
      if (kind == Kind::kString) text = absl::StrCat("'", leaf.String());
      if (kind == Kind::kFloat) {
        text =
            absl::StrCat("f", std::bit_cast<uint64_t>(leaf.Number<double>()));
      }
    };
    if (DecodeWith(encoding_, bytes, spell).ok() && !text.empty()) return text;
    return absl::StrCat(encoding_.name, ":", bytes);
  }

  std::optional<size_t> WalkChild(std::string_view name) {
    const size_t size = path_.size();
    if (size + name.size() >= kMaxRecordName) {
      decoder_.Fail(
          absl::StrCat("a name is longer than ", kMaxRecordName, " bytes"));
      return std::nullopt;
    }
    absl::StrAppend(&path_, size == 0 ? "" : ".", name);
    const Kind kind = decoder_.Peek();
    const size_t before = num_tensors();
    const std::optional<size_t> entry = Walk();
    // No name tells the writer of a module or a list without tensors.
    tensors_.contents().is_flattened |=
        num_tensors() == before
            ? kind >= Kind::kSequence && !IsConvolutionArray(name)
            : absl::StrContains(name, '.');
    if (!decoder_.ok() && failed_at_.empty()) failed_at_ = Quoted(path_);
    path_.resize(size);
    return entry;
  }

  void WalkSequence() {
    size_t index = 0;
    size_t scalars = 0;
    std::string spelling;
    const size_t at_start = num_tensors();
    size_t before_last = at_start;
    decoder_.Sequence([&] {
      before_last = num_tensors();
      if (IsScalar(decoder_.Peek())) {
        absl::StrAppend(&spelling, index, "=", SkipLeaf(), ",");
        if (spelling.size() > 4096) spelling = Digest(spelling);
        ++scalars;
      } else {
        WalkChild(absl::StrCat(index));
      }
      ++index;
    });
    if (scalars > 0) NoteSkipped(absl::StrCat(scalars, " numbers"), spelling);
    // A written list ends with its last tensor.
    tensors_.contents().is_flattened |=
        num_tensors() > at_start && num_tensors() == before_last;
  }

  std::optional<size_t> WalkMap() {
    Fields fields;
    decoder_.Map([&](std::string_view key) {
      if (ReadField(key, fields)) return;
      const std::optional<size_t> entry = WalkChild(key);
      if (key == "param") fields.param = entry;
    });
    if (!decoder_.ok()) return std::nullopt;
    if (fields.bytes || fields.value || (fields.shape && InParameter())) {
      return AddTensor(fields);
    }
    if (fields.id && fields.param) {
      Entry& entry = tensors_.contents().entries[*fields.param];
      entry.name = path_;
      entry.attributes.id = *std::move(fields.id);
      ++num_parameters_;
    } else if (fields.id || fields.shape || fields.dtype) {
      NoteSkipped(
          "part of a tensor or a parameter",
          absl::StrCat(fields.shape ? absl::StrCat(*fields.shape) : "", ",",
                       fields.dtype ? BurnDTypeName(*fields.dtype) : "", ",",
                       fields.id.value_or("")));
    }
    return std::nullopt;
  }

  // False if the value is not what a tensor or a parameter has under `key`: a
  // module's own field may have the same name, as attention's `value` does.
  bool ReadField(std::string_view key, Fields& fields) {
    const Kind kind = decoder_.Peek();
    const auto set = [&](auto& field, auto value) {
      if (field) decoder_.Fail("a field is repeated");
      field = std::move(value);
      return true;
    };
    if (key == "id" && kind == Kind::kString) {
      return set(fields.id, std::string(decoder_.String()));
    }
    if (key == "dtype" && (kind == Kind::kString || HasDTypePayload())) {
      return set(fields.dtype, DecodeBurnDType(decoder_, std::nullopt));
    }
    if (key != "bytes" && key != "value" && key != "shape") return false;
    const std::optional<Kind> first = FirstNumber();
    if (key == "bytes" && (first || kind == Kind::kBytes)) {
      return set(fields.bytes, LocateElements(decoder_, DType::kU8));
    }
    if (!first) return false;
    if (key == "shape") return set(fields.shape, DecodeShape(decoder_));
    DecideValueDType(*first, fields);
    return set(fields.value, LocateElements(decoder_, fields.value_dtype));
  }

  bool InParameter() const {
    return path_ == "param" || path_.ends_with(".param");
  }

  bool HasDTypePayload() const {
    const std::string variant = PeekKeys(encoding_, decoder_.rest()).outer;
    return variant == "Bool" || variant == "QFloat";
  }

  // If a sequence of numbers is next: the kind of its first, or kFloat if it is
  // empty. In a parameter, nulls and strings are bad numbers, to be refused.
  std::optional<Kind> FirstNumber() const {
    if (decoder_.Peek() != Kind::kSequence) return std::nullopt;
    Kind first = Kind::kFloat;
    encoding_.with_decoder(decoder_.rest(), [&](Decoder& probe) {
      probe.Sequence([&] {
        first = probe.Peek();
        probe.Fail("enough");
      });
    });
    if (IsScalar(first)) return first;
    const bool nests = first == Kind::kMap || first == Kind::kSequence;
    return InParameter() && !nests ? std::optional(Kind::kFloat) : std::nullopt;
  }

  // DataSerialize has the record's float type, its integer type or bool, and
  // only the values tell which. 16-bit floats are written as unsigned integers,
  // so a negative value shows integers, and one past their range shows floats.
  void DecideValueDType(Kind first, Fields& fields) {
    fields.value_dtype = DType::kBool;
    if (first == Kind::kBool) return;
    const Metadata& metadata = tensors_.contents().metadata;
    const absl::StatusOr<DType> real = RecordElement(metadata, "float");
    const absl::StatusOr<DType> integer = RecordElement(metadata, "int");
    if (!real.ok() || !integer.ok()) {
      return decoder_.Fail((real.ok() ? integer : real).status().message());
    }
    const auto fits = [&](DType dtype) {
      return DecodeWith(encoding_, decoder_.rest(),
                        [&](Decoder& probe) { LocateElements(probe, dtype); })
          .ok();
    };
    fields.value_dtype = *real;
    if (first == Kind::kFloat || !fits(*integer)) return;
    if (SizeOf(*real) != 2 || !fits(*real)) {
      fields.value_dtype = *integer;
    } else if (!IsFloat(*integer)) {
      fields.value_dtype = chosen_.value_or(*real);
      fields.is_undecided = !chosen_;
    }
  }

  std::optional<size_t> AddTensor(const Fields& fields) {
    absl::StatusOr<Entry*> entry = Invalid("a tensor lacks its shape or dtype");
    if (fields.shape && fields.value && !fields.bytes) {
      entry = tensors_.Add(fields.value_dtype, *fields.shape, *fields.value);
    } else if (fields.shape && fields.bytes && fields.dtype) {
      entry = tensors_.Add(*fields.dtype, *fields.shape, *fields.bytes);
    }
    if (!entry.ok()) {
      decoder_.Fail(entry.status().message());
      return std::nullopt;
    }
    (*entry)->name = path_;
    if (fields.is_undecided) undecided_.push_back(num_tensors() - 1);
    return num_tensors() - 1;
  }

  size_t num_tensors() const { return tensors_.contents().entries.size(); }

  void NoteSkipped(std::string description, std::string_view spelling) {
    if (++num_skipped_ > kMaxSkipped) {
      unlisted_ =
          Digest(absl::StrCat(unlisted_, path_.size(), ":", path_, spelling));
      return;
    }
    tensors_.contents().skipped.push_back(
        {path_, std::move(description), Digest(spelling)});
  }

  const serde::Encoding& encoding_;
  Decoder& decoder_;
  StoredTensors& tensors_;
  std::optional<DType> chosen_;
  std::vector<size_t> undecided_;  // Entries.
  size_t num_parameters_ = 0;
  std::string path_;
  std::string failed_at_;
  size_t num_skipped_ = 0;
  std::string unlisted_;  // The fingerprint of those past kMaxSkipped.
};

}  // namespace

void DecodeRecordMetadata(Decoder& decoder, Metadata& metadata) {
  decoder.Struct(kRecordMetadataFields, [&](size_t field) {
    metadata[std::string(kRecordMetadataFields[field])] = decoder.String();
  });
}

absl::StatusOr<DType> RecordElement(const Metadata& metadata,
                                    std::string_view field) {
  const auto found = metadata.find(field);
  if (found == metadata.end()) return Invalid("the record has no metadata");
  // A Rust type, such as "half::binary16::f16".
  const std::string_view type = found->second;
  absl::StatusOr<DType> dtype = ParseDType(type.substr(type.rfind(':') + 1));
  if (dtype.ok() && serde::IsPrimitive(*dtype)) return dtype;
  return Invalid("the record's ", field, " type ", Quoted(type), " is unknown");
}

void LeaveUndecided(const Metadata& metadata, Entry& entry) {
  entry.kind = EntryKind::kOpaque;
  entry.opaque_type =
      absl::StrCat(entry.dtype, " or ",
                   RecordElement(metadata, "int").value_or(DType::kI16));
  entry.opaque_advice = absl::StrCat(
      "before 0.14 burn did not record which, and the values fit both, so ",
      kMissingElement);
}

std::optional<DType> ChosenElement(const Metadata& metadata,
                                   std::optional<DType> element) {
  for (const std::string_view field : {"float", "int"}) {
    const absl::StatusOr<DType> type = RecordElement(metadata, field);
    if (type.ok() && *type == element) return element;
  }
  return std::nullopt;
}

absl::StatusOr<OpenedFile> OpenNamedRecord(const Input& input,
                                           const serde::Encoding& encoding,
                                           const ReadOptions& options) {
  constexpr std::string_view kFields[] = {"metadata", "item"};
  StoredTensors tensors;
  Metadata& metadata = tensors.contents().metadata;
  // The item needs the metadata, so if it comes first there is a second pass.
  for (bool walked = false; !walked;) {
    const absl::Status status =
        DecodeAll(encoding, input.bytes(), [&](Decoder& decoder) {
          decoder.Struct(kFields, [&](size_t field) {
            if (field == 0) return DecodeRecordMetadata(decoder, metadata);
            if (metadata.empty()) return decoder.Skip();
            ItemWalker(encoding, decoder, options.element, tensors).Run();
            walked = true;
          });
        });
    if (status.ok()) continue;
    return metadata.empty() ? Annotate("this is not a burn record", status)
                            : status;
  }
  return std::move(tensors).Finish(input, encoding);
}

}  // namespace strida::internal
