#include "strida/serde/bytes/raw_data.h"

#include <algorithm>
#include <bit>
#include <utility>
#include <vector>

#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/memory.h"

namespace strida::internal {
namespace {

static_assert(std::endian::native == std::endian::little,
              "strida's files need a little-endian host");

int64_t PartSize(DType dtype) {
  return IsComplex(dtype) ? SizeOf(dtype) / 2 : SizeOf(dtype);
}

template <size_t kSize>
void ReverseEach(absl::Span<std::byte> bytes) {
  for (size_t i = 0; i + kSize <= bytes.size(); i += kSize) {
    std::reverse(bytes.data() + i, bytes.data() + i + kSize);
  }
}

}  // namespace

int64_t PackedSize(DType dtype, int64_t count) {
  const int64_t bits = BitWidth(dtype);
  return (count / 8 * bits) + (((count % 8 * bits) + 7) / 8);
}

absl::Status CheckRawSize(DType dtype, const Shape& shape, uint64_t size) {
  STRIDA_RETURN_IF_ERROR(shape.Validate(SizeOf(dtype)));
  const int64_t needed = PackedSize(dtype, shape.num_elements());
  if (std::cmp_equal(needed, size)) return absl::OkStatus();
  return Invalid(TypeString(dtype, shape), " takes ", needed,
                 " bytes, but the data has ", size);
}

void PackBits(DType dtype, absl::Span<const std::byte> elements,
              absl::Span<std::byte> packed) {
  const int bits = BitWidth(dtype);
  const unsigned mask = (1U << bits) - 1;
  std::byte* out = packed.data();
  unsigned pending = 0;
  int num_pending = 0;
  for (const std::byte element : elements) {
    pending |= (static_cast<unsigned>(element) & mask) << num_pending;
    num_pending += bits;
    if (num_pending >= 8) {
      *out++ = static_cast<std::byte>(pending);
      pending >>= 8;
      num_pending -= 8;
    }
  }
  if (num_pending > 0) *out = static_cast<std::byte>(pending);
}

void UnpackBits(DType dtype, absl::Span<const std::byte> packed,
                absl::Span<std::byte> elements) {
  const int bits = BitWidth(dtype);
  const unsigned mask = (1U << bits) - 1;
  const unsigned sign =
      KindOf(dtype) == DTypeKind::kSigned ? 1U << (bits - 1) : 0;
  const std::byte* in = packed.data();
  unsigned pending = 0;
  int num_pending = 0;
  for (std::byte& element : elements) {
    if (num_pending < bits) {
      pending |= static_cast<unsigned>(*in++) << num_pending;
      num_pending += 8;
    }
    element = static_cast<std::byte>(((pending & mask) ^ sign) - sign);
    pending >>= bits;
    num_pending -= bits;
  }
}

void SwapBytes(DType dtype, absl::Span<std::byte> elements) {
  const int64_t size = PartSize(dtype);
  if (size == 2) ReverseEach<2>(elements);
  if (size == 4) ReverseEach<4>(elements);
  if (size == 8) ReverseEach<8>(elements);
}

absl::StatusOr<Tensor<>> LoadRaw(const Input& data, DType dtype,
                                 const Shape& shape, const Device& device) {
  STRIDA_RETURN_IF_ERROR(CheckRawSize(dtype, shape, data.size()));
  return FillBytes(shape, dtype, device, [&](absl::Span<std::byte> out) {
    // Unpacking from the tail never overtakes its own input.
    const absl::Span<std::byte> tail = out.last(data.size());
    absl::Status status = data.Read(0, tail);
    if (status.ok() && BitWidth(dtype) < 8) UnpackBits(dtype, tail, out);
    return status;
  });
}

absl::StatusOr<TensorView<>> MapRaw(const Input& data, DType dtype,
                                    const Shape& shape, const Device& device) {
  if (CanMap(data, dtype, device)) {
    STRIDA_RETURN_IF_ERROR(CheckRawSize(dtype, shape, data.size()));
    return MapLayout(data, dtype, Layout::Contiguous(shape), device);
  }
  STRIDA_ASSIGN_OR_RETURN(const Tensor<> copy,
                          LoadRaw(data, dtype, shape, device));
  return copy.View();
}

bool CanMap(const Input& data, DType dtype, const Device& device) {
  const auto address = reinterpret_cast<uintptr_t>(data.bytes().data());
  return device.info().is_host && data.size() > 0 && BitWidth(dtype) >= 8 &&
         address % PartSize(dtype) == 0;
}

absl::StatusOr<TensorView<>> MapLayout(const Input& data, DType dtype,
                                       const Layout& layout,
                                       const Device& device) {
  const auto* bytes = reinterpret_cast<const std::byte*>(data.bytes().data());
  return WrapMemory(absl::MakeConstSpan(bytes, data.size()), layout, dtype,
                    device, [owner = data.owner()] {});
}

absl::Status WithRaw(const TensorView<>& tensor,
                     absl::FunctionRef<absl::Status(std::string_view)> use) {
  return WithBytes(tensor, [&](absl::Span<const std::byte> elements) {
    if (BitWidth(tensor.dtype()) >= 8) return use(AsChars(elements));
    std::vector<std::byte> packed(
        PackedSize(tensor.dtype(), tensor.num_elements()));
    PackBits(tensor.dtype(), elements, absl::MakeSpan(packed));
    return use(AsChars(packed));
  });
}

absl::Status WriteRaw(const TensorView<>& tensor, Output& output) {
  return WithRaw(tensor,
                 [&](std::string_view bytes) { return output.Write(bytes); });
}

}  // namespace strida::internal
