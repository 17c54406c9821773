#include "strida/serde/pytorch/torch_view.h"

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <limits>
#include <utility>
#include <vector>

#include "strida/serde/bytes/raw_data.h"
#include "strida/serde/bytes/strided_data.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/narrow_float.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/memory.h"

namespace strida::internal {
namespace {

// Negates the floats of `size` bytes that start at `first`, `step` apart.
void FlipSigns(absl::Span<std::byte> bytes, size_t first, size_t size,
               size_t step) {
  for (size_t i = first + size - 1; i < bytes.size(); i += step) {
    bytes[i] ^= std::byte{0x80};
  }
}

// Gives the row-major elements, of the stored dtype.
absl::Status ReadElements(const TorchView& view, absl::Span<std::byte> out) {
  const DType dtype = view.dtype;
  const int64_t size = SizeOf(dtype);
  const absl::Span<std::byte> stored =
      out.last(view.layout.shape.num_elements() * size);
  if (stored.size() == view.storage->member().size && view.layout.c_contig()) {
    STRIDA_RETURN_IF_ERROR(view.storage->ReadAll(stored));
  } else {
    STRIDA_ASSIGN_OR_RETURN(const Input data, view.storage->Content());
    STRIDA_RETURN_IF_ERROR(ReadStrided(data, view.layout, size, stored));
  }
  if (BitWidth(dtype) < 8) UnpackBits(dtype, stored, out);
  if (view.is_big_endian) SwapBytes(dtype, out);
  const int64_t part = IsComplex(dtype) ? size / 2 : size;
  if (view.is_negated) FlipSigns(out, 0, part, part);
  if (view.is_conjugated && IsComplex(dtype)) FlipSigns(out, part, part, size);
  return absl::OkStatus();
}

absl::Status ReadAsBFloat16(const TorchView& view, absl::Span<std::byte> out) {
  std::vector<float> wide(out.size() / sizeof(BFloat16));
  STRIDA_RETURN_IF_ERROR(ReadElements(
      view, {reinterpret_cast<std::byte*>(wide.data()), 2 * out.size()}));
  for (size_t i = 0; i < wide.size(); ++i) {
    const uint16_t bits = BFloat16(wide[i]).bits();
    std::memcpy(&out[i * sizeof(bits)], &bits, sizeof(bits));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status TorchView::Place(Layout window, int64_t base) {
  // A byte of f4 becomes two elements.
  STRIDA_RETURN_IF_ERROR(
      window.shape.Validate(dtype == DType::kF4E2M1 ? 2 : SizeOf(dtype)));
  if (window.offset < 0 || base < 0 ||
      window.offset > std::numeric_limits<int64_t>::max() - base) {
    return Invalid("its offset is not a size");
  }
  if (std::ranges::any_of(window.strides, [](int64_t s) { return s < 0; })) {
    return Invalid("it has a negative stride");
  }
  window.offset += base;
  layout = window.shape.num_elements() == 0 ? Layout::Contiguous(window.shape)
                                            : std::move(window);
  return layout.Validate(static_cast<int64_t>(storage->member().size) /
                         SizeOf(dtype));
}

Shape TorchView::shape() const {
  if (dtype != DType::kF4E2M1) return layout.shape;
  Dims dims = layout.shape.dims();
  if (dims.empty()) dims.push_back(1);
  dims.back() *= 2;
  return dims;
}

absl::StatusOr<Tensor<>> TorchView::Load(const Device& device) const {
  const ZipMember& member = storage->member();
  const int64_t total = layout.shape.num_elements() * SizeOf(dtype);
  if (std::cmp_greater(total, member.size)) {
    STRIDA_RETURN_IF_ERROR(
        CheckExpansion(static_cast<int64_t>(member.stored.size()), total));
  }
  return FillBytes(shape(), is_widened_bf16 ? DType::kBF16 : dtype, device,
                   [&](absl::Span<std::byte> out) {
                     return is_widened_bf16 ? ReadAsBFloat16(*this, out)
                                            : ReadElements(*this, out);
                   });
}

absl::StatusOr<TensorView<>> TorchView::Map(const Device& device) const {
  const ZipMember& member = storage->member();
  if (!member.is_deflated && !is_big_endian && !is_conjugated && !is_negated &&
      !is_widened_bf16 && CanMap(member.stored, dtype, device)) {
    STRIDA_ASSIGN_OR_RETURN(const Input data, storage->Content());
    return MapLayout(data, dtype, layout, device);
  }
  STRIDA_ASSIGN_OR_RETURN(const Tensor<> copy, Load(device));
  return copy.View();
}

}  // namespace strida::internal
