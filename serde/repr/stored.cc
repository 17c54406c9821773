#include "strida/serde/repr/stored.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "strida/serde/bytes/raw_data.h"
#include "strida/serde/repr/tensor_data.h"
#include "strida/serde/writer.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/memory.h"

namespace strida::internal {
namespace {

using serde::Decoder;

class StoredReader final : public TensorReader {
 public:
  struct Item {
    DType dtype;
    Shape shape;
    StoredElements elements;
  };

  StoredReader(Input input, const serde::Encoding& encoding,
               std::vector<Item> items)
      : input_(std::move(input)),
        encoding_(encoding),
        items_(std::move(items)) {}

  absl::StatusOr<Tensor<>> Load(size_t index,
                                const Device& device) const override {
    const Item& item = items_[index];
    const auto fill = [&](absl::Span<std::byte> to) {
      return Read(item.elements, to);
    };
    if (!item.elements.is_bool_u32) {
      return FillBytes(item.shape, item.dtype, device, fill);
    }
    std::vector<std::byte> words(item.elements.size);
    STRIDA_RETURN_IF_ERROR(fill(absl::MakeSpan(words)));
    return BoolsFromWords(words, item.shape, device);
  }

  absl::StatusOr<TensorView<>> Map(size_t index,
                                   const Device& device) const override {
    const auto& [dtype, shape, elements] = items_[index];
    if (elements.encoded_as || elements.is_bool_u32) {
      return TensorReader::Map(index, device);
    }
    STRIDA_ASSIGN_OR_RETURN(const Input data,
                            input_.Slice(OffsetOf(elements), elements.size));
    return MapRaw(data, dtype, shape, device);
  }

 private:
  uint64_t OffsetOf(const StoredElements& elements) const {
    return static_cast<uint64_t>(elements.bytes.data() - input_.bytes().data());
  }

  absl::Status Read(const StoredElements& elements,
                    absl::Span<std::byte> to) const {
    if (!elements.encoded_as) return input_.Read(OffsetOf(elements), to);
    // Unlike the map, Read reports a file that has shrunk since it was opened.
    std::byte last;
    STRIDA_RETURN_IF_ERROR(input_.Read(
        OffsetOf(elements) + elements.bytes.size() - 1, {&last, 1}));
    size_t size = 0;
    STRIDA_RETURN_IF_ERROR(
        DecodeAll(encoding_, elements.bytes, [&](Decoder& decoder) {
          decoder.Elements(*elements.encoded_as,
                           [&](absl::Span<const std::byte> piece, size_t) {
                             if (size + piece.size() <= to.size()) {
                               std::memcpy(to.data() + size, piece.data(),
                                           piece.size());
                             }
                             size += piece.size();
                           });
        }));
    if (size == to.size()) return absl::OkStatus();
    return absl::DataLossError("the file has changed since it was opened");
  }

  Input input_;
  const serde::Encoding& encoding_;
  std::vector<Item> items_;
};

}  // namespace

StoredElements LocateElements(Decoder& decoder, DType dtype) {
  const std::string_view start = decoder.rest();
  StoredElements elements = {.encoded_as = dtype};
  decoder.Elements(dtype, [&](absl::Span<const std::byte> piece, size_t) {
    const std::string_view chars = AsChars(piece);
    elements.size += piece.size();
    if (std::less_equal<>()(start.data(), chars.data()) &&
        std::less<>()(chars.data(), start.data() + start.size())) {
      elements.bytes = chars;
      elements.encoded_as.reset();
    }
  });
  if (elements.encoded_as) {
    elements.bytes = start.substr(0, start.size() - decoder.rest().size());
  }
  return elements;
}

Shape DecodeShape(Decoder& decoder) {
  std::vector<uint64_t> extents;
  decoder.Sequence([&] {
    extents.push_back(decoder.Number<uint64_t>());
    if (extents.size() > kMaxRank) {
      decoder.Fail(absl::StrCat("a shape has more than ", kMaxRank, " axes"));
    }
  });
  return extents;
}

absl::StatusOr<Entry*> StoredTensors::Add(DType dtype, const Shape& shape,
                                          const StoredElements& elements) {
  STRIDA_RETURN_IF_ERROR(CheckRawSize(
      elements.is_bool_u32 ? DType::kU32 : dtype, shape, elements.size));
  elements_.push_back(elements);
  return &contents_.entries.emplace_back(Entry{.dtype = dtype, .shape = shape});
}

absl::StatusOr<Entry*> StoredTensors::Add(BurnDType dtype, const Shape& shape,
                                          StoredElements elements) {
  elements.is_bool_u32 = dtype == BurnDType::kBoolU32;
  if (const std::optional<DType> element = ToDType(dtype)) {
    return Add(*element, shape, elements);
  }
  elements_.push_back(elements);
  return &contents_.entries.emplace_back(
      Entry{.kind = EntryKind::kOpaque,
            .shape = shape,
            .opaque_type = std::string(BurnDTypeName(dtype))});
}

OpenedFile StoredTensors::Finish(const Input& input,
                                 const serde::Encoding& encoding) && {
  std::vector<StoredReader::Item> items;
  items.reserve(elements_.size());
  for (size_t i = 0; i < elements_.size(); ++i) {
    const Entry& entry = contents_.entries[i];
    items.push_back({entry.dtype, entry.shape, elements_[i]});
  }
  return {std::move(contents_),
          std::make_unique<StoredReader>(input, encoding, std::move(items))};
}

FirstKeys PeekKeys(const serde::Encoding& encoding, std::string_view bytes) {
  FirstKeys keys;
  encoding.with_decoder(bytes.substr(0, 512), [&](Decoder& decoder) {
    decoder.Map([&](std::string_view outer) {
      keys.outer = outer;
      decoder.Map([&](std::string_view inner) {
        keys.inner = inner;
        decoder.Fail("enough");
      });
      decoder.Fail("enough");
    });
  });
  return keys;
}

absl::Status DecodeAll(const serde::Encoding& encoding, std::string_view bytes,
                       absl::FunctionRef<void(Decoder&)> read) {
  return DecodeWith(encoding, bytes,
                    [&](Decoder& decoder) {
                      read(decoder);
                      decoder.ExpectEnd();
                    })
      .status();
}

absl::Status EncodeInto(Output& output, const serde::Encoding& encoding,
                        absl::FunctionRef<void(serde::Encoder&)> write) {
  return EncodeWith(
      encoding, [&](std::string_view bytes) { return output.Write(bytes); },
      write);
}

absl::Status WithSourceBytes(
    const TensorSource& source, size_t index,
    absl::FunctionRef<absl::Status(absl::Span<const std::byte>)> use) {
  STRIDA_ASSIGN_OR_RETURN(const TensorView<> tensor, source.dense(index));
  return WithBytes(tensor, use);
}

absl::StatusOr<BurnDType> BurnDTypeOf(const Entry& entry,
                                      std::optional<BurnVersion> version,
                                      std::string_view format) {
  const std::optional<BurnDType> dtype = ToBurnDType(entry.dtype);
  if (!dtype) return CannotHold(format, entry);
  if (version && !BurnHas(*dtype, std::max(*version, kFirstWithTensorData))) {
    return CannotHold(
        absl::StrCat(format, " ", version->major, ".", version->minor), entry);
  }
  return *dtype;
}

}  // namespace strida::internal
