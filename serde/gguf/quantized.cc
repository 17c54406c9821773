// Between ggml's blocks and QuantizedTensor.

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <new>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "strida/serde/bytes/text.h"
#include "strida/serde/gguf/blocks.h"
#include "strida/serde/gguf/ggml_type.h"
#include "strida/serde/gguf/gguf.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/eval.h"
#include "strida/tensor/memory.h"

namespace strida {
namespace {

using internal::BlockLayout;
using internal::GgmlType;
using internal::Invalid;

// One of QuantizedParts, while it is filled. The memory is not a device's,
// whose cache would keep it.
template <typename T>
class HostPart {
 public:
  // With an element for every `codes` of `shape`, or none unless `is_present`.
  HostPart(DType dtype, const Shape& shape, int64_t codes,
           bool is_present = true)
      : dtype_(dtype),
        dims_(shape.dims()),
        size_(is_present ? shape.num_elements() / codes : 0),
        elements_(new (std::nothrow) T[size_]) {
    dims_.back() /= codes;
  }

  // Null if there is not enough memory.
  T* data() { return elements_.get(); }

  Expr On(const Device& device) && {
    const absl::Span<const std::byte> bytes(
        reinterpret_cast<const std::byte*>(data()), size_ * sizeof(T));
    if (!device.info().is_host)
      return FromBytes(bytes, Shape(dims_), dtype_, device);
    return WrapMemory(bytes, Layout::Contiguous(Shape(dims_)), dtype_, device,
                      [owner = std::move(elements_)] {});
  }

 private:
  DType dtype_;
  Dims dims_;
  size_t size_;
  std::unique_ptr<T[]> elements_;
};

absl::StatusOr<QuantizedTensor> Repack(const Entry& entry, const Input& blocks,
                                       const Device& device) {
  const std::optional<GgmlType> type = internal::GgmlTypeOf(entry);
  if (!type || !type->layout) {
    return Invalid("strida cannot decode ",
                   internal::Printable(entry.TypeString()));
  }
  const Shape& shape = entry.shape;
  if (shape.num_elements() == 0) return Invalid("it has no elements: use Load");
  const BlockLayout& layout = *type->layout;
  const bool has_offsets = layout.offset_at.has_value();
  const bool has_factors = layout.format.group > 1;
  HostPart<uint8_t> codes(DType::kU8, shape, 1);
  HostPart<uint16_t> scales(layout.scale_dtype, shape, type->elements);
  HostPart<uint16_t> offsets(layout.scale_dtype, shape, type->elements,
                             has_offsets);
  HostPart<int8_t> scale_factors(DType::kI8, shape, layout.format.block,
                                 has_factors);
  HostPart<int8_t> offset_factors(DType::kI8, shape, layout.format.block,
                                  has_factors && has_offsets);
  const internal::UnpackedBlocks out = {codes.data(), scales.data(),
                                        offsets.data(), scale_factors.data(),
                                        offset_factors.data()};
  if (!out.codes || !out.scales || !out.offsets || !out.scale_factors ||
      !out.offset_factors) {
    return absl::ResourceExhaustedError("there is no memory to unpack it in");
  }
  STRIDA_RETURN_IF_ERROR(internal::UnpackBlocks(*type, blocks, out));
  QuantizedParts parts = {.codes = std::move(codes).On(device),
                          .scales = std::move(scales).On(device)};
  if (has_offsets) parts.offsets = std::move(offsets).On(device);
  if (has_factors) parts.scale_factors = std::move(scale_factors).On(device);
  if (has_factors && has_offsets)
    parts.offset_factors = std::move(offset_factors).On(device);
  return QuantizedTensor::FromParts(layout.format, parts);
}

absl::StatusOr<const GgmlType*> TypeFor(const QuantizedTensor& tensor) {
  const QuantizedParts parts = tensor.parts();
  const BlockFormat format = tensor.format();
  if (tensor.axis() == tensor.rank() - 1 && format.group == 1 &&
      !parts.zero_points && parts.scales.dtype() == DType::kF16) {
    for (const GgmlType& type : internal::KnownGgmlTypes()) {
      if (type.layout && type.layout->format == format &&
          type.layout->scale_dtype == DType::kF16 &&
          type.layout->offset_at.has_value() == parts.offsets.has_value()) {
        return &type;
      }
    }
  }
  return Invalid(
      "a quantized tensor can be written as GGUF only in blocks of 32 along "
      "its last axis, with f16 scales, as Q8_0, Q5_0, Q5_1, Q4_0, Q4_1 or "
      "IQ4_NL");
}

// The bits of the elements of `part`, which are the size of T.
template <typename T>
absl::StatusOr<std::vector<T>> BitsOf(const Expr& part) {
  STRIDA_ASSIGN_OR_RETURN(const Tensor<> tensor, Eval(part));
  std::vector<T> bits(tensor.num_elements());
  STRIDA_RETURN_IF_ERROR(
      WithBytes(tensor, [&](absl::Span<const std::byte> bytes) {
        std::memcpy(bits.data(), bytes.data(), bytes.size());
        return absl::OkStatus();
      }));
  return bits;
}

}  // namespace

absl::StatusOr<QuantizedTensor> LoadQuantized(const TensorFile& file,
                                              std::string_view name,
                                              const Device& device) {
  STRIDA_ASSIGN_OR_RETURN(const Input blocks, file.MapBlocks(name));
  absl::StatusOr<QuantizedTensor> tensor =
      Repack(*file.Find(name), blocks, device);
  if (tensor.ok()) return tensor;
  return internal::Annotate(absl::StrCat(internal::Printable(file.path()),
                                         ": tensor ", internal::Quoted(name)),
                            tensor.status());
}

absl::StatusOr<Entry> GgufEntryFor(std::string name,
                                   const QuantizedTensor& tensor) {
  STRIDA_ASSIGN_OR_RETURN(const GgmlType* type, TypeFor(tensor));
  return type->EntryFor(std::move(name), tensor.shape());
}

absl::StatusOr<Input> GgufBlocksOf(const QuantizedTensor& tensor) {
  STRIDA_ASSIGN_OR_RETURN(const GgmlType* type, TypeFor(tensor));
  STRIDA_RETURN_IF_ERROR(type->EntryFor("", tensor.shape()).status());
  const QuantizedParts parts = tensor.parts();
  STRIDA_ASSIGN_OR_RETURN(const auto codes, BitsOf<uint8_t>(parts.codes));
  STRIDA_ASSIGN_OR_RETURN(const auto scales, BitsOf<uint16_t>(parts.scales));
  std::vector<uint16_t> offsets;
  if (parts.offsets) {
    STRIDA_ASSIGN_OR_RETURN(offsets, BitsOf<uint16_t>(*parts.offsets));
  }
  return Input::FromString(internal::PackBlocks(*type, codes, scales, offsets));
}

}  // namespace strida
