#include <cstddef>
#include <utility>

#include "strida/serde/pytorch/torch_tensor.h"
#include "strida/serde/raw_data.h"
#include "strida/serde/strided_data.h"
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

}  // namespace

Shape TorchView::shape() const {
  if (dtype != DType::kF4E2M1) return layout.shape;
  Dims dims = layout.shape.dims();
  if (dims.empty()) dims.push_back(1);
  dims.back() *= 2;
  return dims;
}

absl::StatusOr<Tensor<>> TorchView::Load(const Device& device) const {
  const int64_t size = SizeOf(dtype);
  const int64_t total = layout.shape.num_elements() * size;
  if (std::cmp_greater(total, storage.size)) {
    STRIDA_RETURN_IF_ERROR(
        CheckExpansion(static_cast<int64_t>(storage.stored.size()), total));
  }
  STRIDA_ASSIGN_OR_RETURN(const Input data, ZipContent(storage));
  return FillBytes(shape(), dtype, device, [&](absl::Span<std::byte> out) {
    STRIDA_RETURN_IF_ERROR(ReadStrided(data, layout, size, out.last(total)));
    if (BitWidth(dtype) < 8) UnpackBits(dtype, out.last(total), out);
    if (is_big_endian) SwapBytes(dtype, out);
    const int64_t part = IsComplex(dtype) ? size / 2 : size;
    if (is_negated) FlipSigns(out, 0, part, part);
    if (is_conjugated && IsComplex(dtype)) FlipSigns(out, part, part, size);
    return absl::OkStatus();
  });
}

absl::StatusOr<TensorView<>> TorchView::Map(const Device& device) const {
  if (!storage.is_deflated && !is_big_endian && !is_conjugated && !is_negated &&
      CanMap(storage.stored, dtype, device)) {
    return MapLayout(storage.stored, dtype, layout, device);
  }
  STRIDA_ASSIGN_OR_RETURN(const Tensor<> copy, Load(device));
  return copy.View();
}

}  // namespace strida::internal
