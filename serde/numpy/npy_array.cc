#include "strida/serde/numpy/npy_array.h"

#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "strida/serde/bytes/raw_data.h"
#include "strida/serde/bytes/strided_data.h"
#include "strida/serde/bytes/text.h"
#include "strida/serde/files/missing_option.h"
#include "strida/serde/numpy/npy_header.h"
#include "strida/serde/numpy/npy_strings.h"
#include "strida/serde/writer.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/memory.h"

namespace strida::internal {
namespace {

std::optional<DType> DTypeOfCode(std::string_view code) {
  if (code == "?") return DType::kBool;
  for (int i = 0; !IsStorageOnly(static_cast<DType>(i)); ++i) {
    if (NpyTypeCode(static_cast<DType>(i)) == code)
      return static_cast<DType>(i);
  }
  return std::nullopt;
}

// Sets the kind, the dtype and the item size from a descr with no byte order.
void SetType(std::string_view code, std::optional<DType> element,
             NpyArray& array) {
  Entry& entry = array.entry;
  int32_t width = 0;
  if (code.empty() || !absl::SimpleAtoi(code.substr(1), &width)) width = 0;
  // NumPy saves the types of ml_dtypes as void, and float8_e5m2 as f1.
  const bool is_untyped = code == "V1" || code == "V2" || code == "f1";
  std::optional<DType> dtype = DTypeOfCode(code);
  if (is_untyped && element && SizeOf(*element) == width) dtype = element;
  if (dtype) {
    entry.dtype = *dtype;
    array.item_size = SizeOf(*dtype);
  } else if (width > 0 && (code[0] == 'U' || code[0] == 'S')) {
    entry.kind = EntryKind::kString;
    array.is_utf32 = code[0] == 'U';
    array.item_size = int64_t{width} * (array.is_utf32 ? 4 : 1);
  } else {
    entry.kind = EntryKind::kOpaque;
    if (is_untyped) {
      entry.opaque_advice = absl::StrCat("NumPy did not record the type, so ",
                                         kMissingElement, ", such as bf16");
    } else if (code.starts_with('O')) {
      entry.opaque_advice = "it holds pickled Python objects, not numbers";
    }
  }
}

}  // namespace

absl::StatusOr<NpyArray> NpyArray::Parse(std::string_view header,
                                         uint64_t total_size,
                                         std::optional<DType> element) {
  STRIDA_ASSIGN_OR_RETURN(NpyHeader parsed, ParseNpyHeader(header));
  STRIDA_ASSIGN_OR_RETURN(
      NpyArray array,
      Describe(std::move(parsed), total_size - header.size(), element));
  array.data_offset = header.size();
  return array;
}

absl::StatusOr<NpyArray> NpyArray::Describe(NpyHeader header, uint64_t size,
                                            std::optional<DType> element) {
  NpyArray array = {.entry = {.shape = std::move(header.shape)},
                    .order = header.order,
                    .is_big_endian = header.descr.starts_with('>')};
  std::string_view code = header.descr;
  if (code.find_first_of("<>|=") == 0) code.remove_prefix(1);
  SetType(code, element, array);
  if (array.entry.kind == EntryKind::kOpaque) {
    array.entry.opaque_type = header.descr;
    return array;
  }
  STRIDA_RETURN_IF_ERROR(array.entry.shape.Validate(array.item_size));
  array.data_size = array.entry.shape.num_elements() * array.item_size;
  // As in NumPy, more may follow.
  if (array.data_size > size) {
    return Invalid("truncated: ", array.entry.TypeString(), " takes ",
                   array.data_size, " bytes, but the data has ", size);
  }
  return array;
}

void NpyArray::Decode(absl::Span<std::byte> elements) const {
  if (is_big_endian) SwapBytes(entry.dtype, elements);
  if (BitWidth(entry.dtype) >= 8) return;
  // ml_dtypes keeps one element in each byte's low bits.
  for (std::byte& element : elements) {
    UnpackBits(entry.dtype, {&element, 1}, {&element, 1});
  }
}

absl::StatusOr<Tensor<>> NpyArray::Load(const Input& npy,
                                        const Device& device) const {
  STRIDA_ASSIGN_OR_RETURN(const Input data, npy.Slice(data_offset, data_size));
  return FillBytes(
      entry.shape, entry.dtype, device, [&](absl::Span<std::byte> out) {
        STRIDA_RETURN_IF_ERROR(ReadStrided(data, layout(), item_size, out));
        Decode(out);
        return absl::OkStatus();
      });
}

absl::StatusOr<TensorView<>> NpyArray::Map(const Input& npy,
                                           const Device& device) const {
  STRIDA_ASSIGN_OR_RETURN(const Input data, npy.Slice(data_offset, data_size));
  if (!is_big_endian && CanMap(data, entry.dtype, device)) {
    return MapLayout(data, entry.dtype, layout(), device);
  }
  STRIDA_ASSIGN_OR_RETURN(const Tensor<> copy, Load(npy, device));
  return copy.View();
}

absl::StatusOr<std::vector<std::string>> NpyArray::LoadStrings(
    const Input& npy) const {
  STRIDA_ASSIGN_OR_RETURN(const Input data, npy.Slice(data_offset, data_size));
  // As a tensor of bytes, with one more axis for those of a string.
  Dims dims = entry.shape.dims();
  dims.push_back(item_size);
  Layout bytes_layout = {std::move(dims), layout().strides};
  for (int64_t& stride : bytes_layout.strides) stride *= item_size;
  bytes_layout.strides.push_back(1);
  std::vector<std::byte> bytes(data_size);
  STRIDA_RETURN_IF_ERROR(
      ReadStrided(data, bytes_layout, 1, absl::MakeSpan(bytes)));
  if (is_utf32 && is_big_endian) SwapBytes(DType::kU32, absl::MakeSpan(bytes));
  return DecodeNpyStrings(AsChars(bytes), item_size, is_utf32);
}

absl::Status CheckNpyTypes(std::string_view format,
                           const FileContents& contents) {
  for (const Entry& entry : contents.entries) {
    if (entry.kind == EntryKind::kDense && !NpyTypeCode(entry.dtype)) {
      return CannotHold(format, entry);
    }
  }
  return absl::OkStatus();
}

absl::Status WithNpyArray(
    const FileContents& contents, const TensorSource& source, size_t index,
    absl::FunctionRef<absl::Status(std::string_view, std::string_view)> use) {
  const Entry& entry = contents.entries[index];
  if (entry.kind == EntryKind::kString) {
    STRIDA_ASSIGN_OR_RETURN(auto strings, source.strings(index));
    auto encoded = EncodeNpyStrings(std::move(strings));
    // With no strings at all, an item still counts as one UTF-32 unit.
    if (const absl::Status fits = entry.shape.Validate(4); !fits.ok()) {
      encoded = fits;
    }
    if (!encoded.ok()) {
      return Annotate(absl::StrCat("tensor ", Quoted(entry.name)),
                      encoded.status());
    }
    return use(FormatNpyHeader(encoded->descr, entry.shape), encoded->data);
  }
  STRIDA_ASSIGN_OR_RETURN(const TensorView<> tensor, source.dense(index));
  const std::string descr = absl::StrCat(SizeOf(entry.dtype) == 1 ? "|" : "<",
                                         NpyTypeCode(entry.dtype).value_or(""));
  return WithRaw(tensor, [&](std::string_view data) {
    return use(FormatNpyHeader(descr, entry.shape), data);
  });
}

}  // namespace strida::internal
