// Lists a record that names its fields, without knowing the module. A map with
// a shape and `bytes` is a TensorData, and one with a shape and `value` is a
// DataSerialize. A map with an `id` and such a `param` is a parameter.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "strida/serde/burn/record.h"
#include "strida/serde/repr/burn_dtype.h"
#include "strida/serde/repr/stored.h"
#include "strida/serde/text.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/status_macros.h"

namespace strida::internal {
namespace {

using serde::Decoder;
using Kind = Decoder::Kind;

constexpr size_t kMaxSkipped = 1000;

bool IsScalar(Kind kind) { return kind >= Kind::kBool && kind <= Kind::kFloat; }

// The fields of a map that may make it a tensor or a parameter.
struct Fields {
  std::optional<StoredElements> bytes;
  std::optional<StoredElements> value;
  DType value_dtype = DType::kF32;
  std::optional<Shape> shape;
  std::optional<BurnDType> dtype;
  std::optional<std::string> id;
  std::optional<size_t> param;  // Its entry.
};

class ItemWalker {
 public:
  ItemWalker(const serde::Encoding& encoding, Decoder& decoder,
             StoredTensors& tensors)
      : encoding_(encoding), decoder_(decoder), tensors_(tensors) {}

  void Run() {
    Walk();
    if (!failed_at_.empty()) decoder_.Annotate(failed_at_);
    if (num_skipped_ > kMaxSkipped) {
      tensors_.contents().skipped.push_back(
          {"...", absl::StrCat(num_skipped_ - kMaxSkipped, " more values")});
    }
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
    if (kind != Kind::kNull) {
      NoteSkipped(kind == Kind::kBool ? "bool"
                  : IsScalar(kind)    ? "number"
                                      : "string");
    }
    decoder_.Skip();
    return std::nullopt;
  }

  std::optional<size_t> WalkChild(std::string_view name) {
    const size_t size = path_.size();
    if (size + name.size() >= kMaxRecordName) {
      decoder_.Fail(
          absl::StrCat("a name is longer than ", kMaxRecordName, " bytes"));
      return std::nullopt;
    }
    absl::StrAppend(&path_, size == 0 ? "" : ".", name);
    const std::optional<size_t> entry = Walk();
    if (!decoder_.ok() && failed_at_.empty()) failed_at_ = Quoted(path_);
    path_.resize(size);
    return entry;
  }

  void WalkSequence() {
    size_t index = 0;
    size_t scalars = 0;
    decoder_.Sequence([&] {
      if (IsScalar(decoder_.Peek())) {
        decoder_.Skip();
        ++scalars;
      } else {
        WalkChild(absl::StrCat(index));
      }
      ++index;
    });
    if (scalars > 0) NoteSkipped(absl::StrCat(scalars, " numbers"));
  }

  std::optional<size_t> WalkMap() {
    Fields fields;
    decoder_.Map([&](std::string_view key) {
      if (ReadField(key, fields)) return;
      const bool is_param = key == "param";
      const std::optional<size_t> entry = WalkChild(key);
      if (is_param) fields.param = entry;
    });
    if (!decoder_.ok()) return std::nullopt;
    if (fields.bytes || fields.value || (fields.shape && InParameter())) {
      return AddTensor(fields);
    }
    if (fields.id && fields.param) {
      Entry& entry = tensors_.contents().entries[*fields.param];
      entry.name = path_;
      entry.attributes.id = *std::move(fields.id);
    } else if (fields.id || fields.shape || fields.dtype) {
      NoteSkipped("part of a tensor or a parameter");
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
    fields.value_dtype = ValueDType(*first);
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
  // so beside them integers are recognized only by a negative one.
  DType ValueDType(Kind first) {
    if (first == Kind::kBool) return DType::kBool;
    const Metadata& metadata = tensors_.contents().metadata;
    const absl::StatusOr<DType> real = RecordElement(metadata, "float");
    const absl::StatusOr<DType> integer = RecordElement(metadata, "int");
    if (!real.ok() || !integer.ok()) {
      decoder_.Fail((real.ok() ? integer : real).status().message());
      return DType::kF32;
    }
    if (first == Kind::kFloat) return *real;
    const bool is_half = SizeOf(*real) == 2;
    const DType likely = is_half ? *real : *integer;
    const bool fits =
        DecodeWith(encoding_, decoder_.rest(), [&](Decoder& probe) {
          LocateElements(probe, likely);
        }).ok();
    return fits == is_half ? *real : *integer;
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
    return tensors_.contents().entries.size() - 1;
  }

  void NoteSkipped(std::string description) {
    if (++num_skipped_ > kMaxSkipped) return;
    tensors_.contents().skipped.push_back({path_, std::move(description)});
  }

  const serde::Encoding& encoding_;
  Decoder& decoder_;
  StoredTensors& tensors_;
  std::string path_;
  std::string failed_at_;
  size_t num_skipped_ = 0;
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

absl::StatusOr<OpenedFile> OpenNamedRecord(const Input& input,
                                           const serde::Encoding& encoding) {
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
            ItemWalker(encoding, decoder, tensors).Run();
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
