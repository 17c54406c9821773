#include "strida/tensor/print/host_elements.h"

#include <complex>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/narrow_float.h"
#include "strida/tensor/core/scalar.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/eval.h"
#include "strida/tensor/graph/primitives.h"
#include "strida/tensor/tensor.h"

namespace strida::internal {
namespace {

template <typename T>
T Load(const std::byte* address) {
  T value;
  std::memcpy(&value, address, sizeof(T));
  return value;
}

DType Widened(DType storage_only) {
  if (IsComplex(storage_only)) return DType::kC64;
  return IsFloat(storage_only) ? DType::kF32 : DType::kI32;
}

}  // namespace

HostElements::HostElements(DType dtype, std::vector<std::byte> bytes)
    : dtype_(dtype), bytes_(std::move(bytes)) {}

absl::StatusOr<HostElements> HostElements::Read(const TensorView<>& tensor) {
  if (IsStorageOnly(tensor.dtype())) {
    STRIDA_ASSIGN_OR_RETURN(
        const Tensor<> wide,
        Eval(graph::Convert(tensor, Widened(tensor.dtype()))));
    return Read(wide);
  }
  std::vector<std::byte> bytes(tensor.num_bytes());
  STRIDA_RETURN_IF_ERROR(tensor.ReadBytes(absl::MakeSpan(bytes)));
  return HostElements(tensor.dtype(), std::move(bytes));
}

Scalar HostElements::operator[](int64_t i) const {
  const std::byte* address = bytes_.data() + i * SizeOf(dtype_);
  switch (dtype_) {
    case DType::kBool:
      return Load<uint8_t>(address) != 0;
    case DType::kI8:
      return Load<int8_t>(address);
    case DType::kI16:
      return Load<int16_t>(address);
    case DType::kI32:
      return Load<int32_t>(address);
    case DType::kI64:
      return Load<int64_t>(address);
    case DType::kU8:
      return Load<uint8_t>(address);
    case DType::kU16:
      return Load<uint16_t>(address);
    case DType::kU32:
      return Load<uint32_t>(address);
    case DType::kU64:
      return Load<uint64_t>(address);
    case DType::kF16:
      return Load<Half>(address);
    case DType::kBF16:
      return Load<BFloat16>(address);
    case DType::kF32:
      return Load<float>(address);
    case DType::kF64:
      return Load<double>(address);
    case DType::kC64:
      return Load<std::complex<float>>(address);
    default:
      return Load<std::complex<double>>(address);
  }
}

}  // namespace strida::internal
