#ifndef STRIDA_SERDE_PYTORCH_TORCH_TYPES_H_
#define STRIDA_SERDE_PYTORCH_TORCH_TYPES_H_

#include <string_view>

#include "strida/tensor/core/dtype.h"

namespace strida::internal {

struct TorchType {
  DType dtype;
  std::string_view name;     // Of torch.float32, say.
  std::string_view storage;  // Empty for the newer types, which have no class.
};

inline constexpr TorchType kTorchTypes[] = {
    {DType::kF32, "float32", "FloatStorage"},
    {DType::kF64, "float64", "DoubleStorage"},
    {DType::kF16, "float16", "HalfStorage"},
    {DType::kBF16, "bfloat16", "BFloat16Storage"},
    {DType::kI64, "int64", "LongStorage"},
    {DType::kI32, "int32", "IntStorage"},
    {DType::kI16, "int16", "ShortStorage"},
    {DType::kI8, "int8", "CharStorage"},
    {DType::kU8, "uint8", "ByteStorage"},
    {DType::kBool, "bool", "BoolStorage"},
    {DType::kC64, "complex64", "ComplexFloatStorage"},
    {DType::kC128, "complex128", "ComplexDoubleStorage"},
    {DType::kQI8, "qint8", "QInt8Storage"},
    {DType::kQU8, "quint8", "QUInt8Storage"},
    {DType::kQI32, "qint32", "QInt32Storage"},
    {DType::kU16, "uint16"},
    {DType::kU32, "uint32"},
    {DType::kU64, "uint64"},
    {DType::kC32, "complex32"},
    {DType::kF8E4M3FN, "float8_e4m3fn"},
    {DType::kF8E4M3FNUZ, "float8_e4m3fnuz"},
    {DType::kF8E5M2, "float8_e5m2"},
    {DType::kF8E5M2FNUZ, "float8_e5m2fnuz"},
    {DType::kF8E8M0, "float8_e8m0fnu"},
    // PyTorch's element is a byte that holds two along the last axis.
    {DType::kF4E2M1, "float4_e2m1fn_x2"},
};

// The row whose `field` is `value`, or null.
template <typename T>
const TorchType* FindTorchType(T TorchType::* field, T value) {
  for (const TorchType& type : kTorchTypes) {
    if (type.*field == value) return &type;
  }
  return nullptr;
}

}  // namespace strida::internal

#endif  // STRIDA_SERDE_PYTORCH_TORCH_TYPES_H_
