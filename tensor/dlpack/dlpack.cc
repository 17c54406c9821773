#include "strida/tensor/dlpack/dlpack.h"

#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "dlpack/dlpack.h"
#include "strida/tensor/array/handle.h"
#include "strida/tensor/array/untyped.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/layout.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/memory.h"
#include "strida/tensor/tensor.h"

namespace strida {
namespace {

using internal::Invalid;

// The dtypes whose code does not follow from their kind.
constexpr std::pair<DType, DLDataTypeCode> kNamedCodes[] = {
    {DType::kBF16, kDLBfloat},
    {DType::kF8E4M3FN, kDLFloat8_e4m3fn},
    {DType::kF8E4M3FNUZ, kDLFloat8_e4m3fnuz},
    {DType::kF8E5M2, kDLFloat8_e5m2},
    {DType::kF8E5M2FNUZ, kDLFloat8_e5m2fnuz},
    {DType::kF8E8M0, kDLFloat8_e8m0fnu},
    {DType::kF6E2M3, kDLFloat6_e2m3fn},
    {DType::kF6E3M2, kDLFloat6_e3m2fn},
    {DType::kF4E2M1, kDLFloat4_e2m1fn},
};
// In the order of DTypeKind.
constexpr DLDataTypeCode kKindCodes[] = {kDLBool, kDLUInt, kDLInt, kDLFloat,
                                         kDLComplex};

bool IsQuantized(DType dtype) {
  return dtype == DType::kQI8 || dtype == DType::kQU8 || dtype == DType::kQI32;
}

DLDataType TypeOf(DType dtype) {
  DLDataTypeCode code = kKindCodes[static_cast<int>(KindOf(dtype))];
  for (const auto& [named, named_code] : kNamedCodes) {
    if (named == dtype) code = named_code;
  }
  return {static_cast<uint8_t>(code), static_cast<uint8_t>(BitWidth(dtype)), 1};
}

absl::StatusOr<DType> DTypeOf(const DLManagedTensorVersioned& managed) {
  const DLDataType type = managed.dl_tensor.dtype;
  if (type.bits < 8 &&
      (managed.flags & DLPACK_FLAG_BITMASK_IS_SUBBYTE_TYPE_PADDED) == 0) {
    return Invalid("packed elements of ", type.bits, " bits need a copy");
  }
  for (int i = 0; i < kNumDTypes && type.lanes == 1; ++i) {
    const DLDataType candidate = TypeOf(static_cast<DType>(i));
    if (candidate.code == type.code && candidate.bits == type.bits) {
      return static_cast<DType>(i);
    }
  }
  return Invalid("no dtype has code ", type.code, ", ", type.bits, " bits and ",
                 type.lanes, " lanes");
}

// What an exported tensor points into.
struct Export {
  DLManagedTensorVersioned managed;
  TensorView<> tensor;
  Dims shape;
  Dims strides;
};

absl::StatusOr<DlpackPtr> Share(const TensorView<>& tensor, uint64_t flags) {
  // Not every library heeds the read-only flag.
  const absl::StatusOr<std::byte*> data =
      internal::WritableHostAddress(internal::CoreAccess::Get(tensor));
  if (!data.ok()) return internal::Annotate("ToDlpack", data.status());
  if (IsQuantized(tensor.dtype())) {
    return Invalid("ToDlpack: DLPack has no type for ", tensor.dtype());
  }
  if (BitWidth(tensor.dtype()) < 8) {
    flags |= DLPACK_FLAG_BITMASK_IS_SUBBYTE_TYPE_PADDED;
  }
  auto* shared = new Export;
  shared->tensor = tensor;
  shared->shape = tensor.shape().dims();
  shared->strides = tensor.layout().strides;
  shared->managed = {
      .version = {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION},
      .manager_ctx = shared,
      .deleter =
          [](DLManagedTensorVersioned* self) {
            delete static_cast<Export*>(self->manager_ctx);
          },
      .flags = flags,
      .dl_tensor = {.data = tensor.num_elements() > 0 ? *data : nullptr,
                    .device = {kDLCPU, 0},
                    .ndim = tensor.rank(),
                    .dtype = TypeOf(tensor.dtype()),
                    .shape = shared->shape.data(),
                    .strides = shared->strides.data()}};
  return DlpackPtr(&shared->managed);
}

// The layout of `tensor` within the smallest buffer that holds it.
absl::StatusOr<Layout> LayoutOf(const DLTensor& tensor, DType dtype) {
  if (tensor.ndim < 0 || tensor.ndim > kMaxRank ||
      (tensor.ndim > 0 && tensor.shape == nullptr)) {
    return Invalid("no valid shape of rank ", tensor.ndim);
  }
  const Shape shape = Dims(tensor.shape, tensor.shape + tensor.ndim);
  STRIDA_RETURN_IF_ERROR(shape.Validate(SizeOf(dtype)));
  Layout layout = Layout::Contiguous(shape);
  if (tensor.strides == nullptr || shape.num_elements() == 0) return layout;
  layout.strides.assign(tensor.strides, tensor.strides + tensor.ndim);
  // Start in the middle of the largest buffer to learn if the strides are sane.
  const int64_t capacity = INT64_MAX / SizeOf(dtype);
  layout.offset = capacity / 2;
  STRIDA_RETURN_IF_ERROR(layout.Validate(capacity));
  layout.offset -= layout.Bounds().first;
  return layout;
}

absl::StatusOr<TensorMut<>> Adopt(DlpackPtr managed, const Device& device,
                                  uint64_t refused_flags) {
  if (managed == nullptr) return Invalid("the tensor is null");
  if (managed->version.major != DLPACK_MAJOR_VERSION) {
    return Invalid("DLPack version ", managed->version.major, " is not 1");
  }
  if ((managed->flags & refused_flags) != 0) {
    return Invalid("the tensor is read-only");
  }
  const DLTensor& tensor = managed->dl_tensor;
  const DLDeviceType type = tensor.device.device_type;
  if (type != kDLCPU && type != kDLCUDAHost && type != kDLROCMHost) {
    return Invalid("device type ", static_cast<int>(type),
                   " is not host memory");
  }
  STRIDA_ASSIGN_OR_RETURN(const DType dtype, DTypeOf(*managed));
  STRIDA_ASSIGN_OR_RETURN(const Layout layout, LayoutOf(tensor, dtype));
  const auto size = static_cast<size_t>(layout.Bounds().second * SizeOf(dtype));
  std::byte* start = nullptr;
  if (size > 0) {
    if (tensor.data == nullptr) return Invalid("the data is null");
    start = static_cast<std::byte*>(tensor.data) + tensor.byte_offset -
            layout.offset * SizeOf(dtype);
  }
  return WrapMemoryMut({start, size}, layout, dtype, device,
                       [owned = std::move(managed)] {});
}

}  // namespace

absl::StatusOr<DlpackPtr> ToDlpack(const TensorView<>& tensor) {
  return Share(tensor, DLPACK_FLAG_BITMASK_READ_ONLY);
}

absl::StatusOr<DlpackPtr> ToDlpackMut(const TensorMut<>& tensor) {
  return Share(tensor, 0);
}

absl::StatusOr<TensorView<>> FromDlpack(DlpackPtr managed,
                                        const Device& device) {
  const auto tensor = Adopt(std::move(managed), device, 0);
  if (!tensor.ok()) return internal::Annotate("FromDlpack", tensor.status());
  return tensor->View();
}

absl::StatusOr<TensorMut<>> FromDlpackMut(DlpackPtr managed,
                                          const Device& device) {
  auto tensor =
      Adopt(std::move(managed), device, DLPACK_FLAG_BITMASK_READ_ONLY);
  if (!tensor.ok()) return internal::Annotate("FromDlpack", tensor.status());
  return tensor;
}

}  // namespace strida
