#ifndef STRIDA_TENSOR_CORE_DTYPE_H_
#define STRIDA_TENSOR_CORE_DTYPE_H_

#include <concepts>
#include <cstdint>
#include <iosfwd>
#include <string_view>
#include <type_traits>

#include "absl/status/statusor.h"
#include "strida/tensor/core/narrow_float.h"

#if __cplusplus < 202002L && (!defined(_MSVC_LANG) || _MSVC_LANG < 202002L)
#error "strida needs C++20: pass --cxxopt=-std=c++20 --host_cxxopt=-std=c++20"
#endif

namespace strida {

// The type of a tensor's elements. Later releases may add values.
enum class DType : uint8_t {
  kBool,  // One byte; any value but 0 is true.
  kI8,
  kI16,
  kI32,
  kI64,
  kU8,
  kU16,
  kU32,
  kU64,
  kF16,
  kBF16,
  kF32,
  kF64,
  kC64,
  kC128,
  // The rest are stored, moved and cast, but do not compute. A kind of fewer
  // than 8 bits takes a byte in memory: a float's code sits in the low bits,
  // and an integer is held as the i8 or u8 of the same value.
  kF8E4M3FN,
  kF8E4M3FNUZ,
  kF8E5M2,
  kF8E5M2FNUZ,
  kF8E8M0,
  kF6E2M3,
  kF6E3M2,
  kF4E2M1,
  kI4,
  kU4,
  kI2,
  kU2,
  kC32,  // Two f16.
  kQI8,  // PyTorch's quantized integers, without their scale.
  kQU8,
  kQI32,
};
inline constexpr int kNumDTypes = static_cast<int>(DType::kQI32) + 1;

// In the order of promotion.
enum class DTypeKind : uint8_t { kBool, kUnsigned, kSigned, kFloat, kComplex };

namespace internal {

struct DTypeInfo {
  std::string_view name;
  DTypeKind kind;
  uint8_t bits;
};
extern const DTypeInfo kDTypeInfo[kNumDTypes];

}  // namespace internal

// "f32", "bf16", "f8e4m3fn": the enumerator in lower case.
inline std::string_view DTypeName(DType dtype) {
  return internal::kDTypeInfo[static_cast<int>(dtype)].name;
}
inline DTypeKind KindOf(DType dtype) {
  return internal::kDTypeInfo[static_cast<int>(dtype)].kind;
}
// The bits of an element when packed in a file.
inline int BitWidth(DType dtype) {
  return internal::kDTypeInfo[static_cast<int>(dtype)].bits;
}
// The bytes of an element in memory.
inline int64_t SizeOf(DType dtype) { return (BitWidth(dtype) + 7) / 8; }

inline bool IsInteger(DType dtype) {
  return KindOf(dtype) == DTypeKind::kSigned ||
         KindOf(dtype) == DTypeKind::kUnsigned;
}
inline bool IsFloat(DType dtype) { return KindOf(dtype) == DTypeKind::kFloat; }
// Whether it is f16 or bf16, which are computed in f32.
constexpr bool IsNarrowFloat(DType dtype) {
  return dtype == DType::kF16 || dtype == DType::kBF16;
}
inline bool IsComplex(DType dtype) {
  return KindOf(dtype) == DTypeKind::kComplex;
}
constexpr bool IsStorageOnly(DType dtype) { return dtype > DType::kC128; }

// The inverse of DTypeName. Also takes NumPy's names, such as "float32".
absl::StatusOr<DType> ParseDType(std::string_view name);

template <typename Sink>
void AbslStringify(Sink& sink, DType dtype) {
  sink.Append(DTypeName(dtype));
}
std::ostream& operator<<(std::ostream& stream, DType dtype);

namespace internal {

// Matches std::complex without the cost of including its header.
template <typename T>
concept ComplexNumber = requires(const T& z) {
  { z.real() } -> std::same_as<typename T::value_type>;
  { z.imag() } -> std::same_as<typename T::value_type>;
} && std::floating_point<typename T::value_type>;

// The signed or unsigned integer of `bytes`: 1, 2, 4 or 8.
constexpr DType IntegerDType(int64_t bytes, bool is_signed) {
  const int log2 = bytes == 8 ? 3 : static_cast<int>(bytes / 2);
  return static_cast<DType>(
      static_cast<int>(is_signed ? DType::kI8 : DType::kU8) + log2);
}

// The dtype of the parts of a c64 or c128; else `dtype`.
constexpr DType PartDType(DType dtype) {
  if (dtype == DType::kC64) return DType::kF32;
  return dtype == DType::kC128 ? DType::kF64 : dtype;
}

// What `dtype` is computed and summed in: f32 for f16 and bf16, or else itself.
constexpr DType ComputeDType(DType dtype) {
  return IsNarrowFloat(dtype) ? DType::kF32 : dtype;
}

// Of a float that computes.
constexpr double LowestFinite(DType dtype) {
  if (dtype == DType::kF16) return -0x1.ffcp15;
  if (dtype == DType::kBF16) return -0x1.fep127;
  return dtype == DType::kF32 ? -0x1.fffffep127 : -0x1.fffffffffffffp1023;
}

}  // namespace internal

// A C++ type that has a DType: bool, an integer, Half, BFloat16, float, double,
// std::complex<float> or std::complex<double>.
template <typename T>
concept Element = std::same_as<T, std::remove_cv_t<T>> &&
                  ((std::integral<T> && sizeof(T) <= 8) ||
                   std::same_as<T, Half> || std::same_as<T, BFloat16> ||
                   std::same_as<T, float> || std::same_as<T, double> ||
                   (internal::ComplexNumber<T> && sizeof(T) <= 16));

template <Element T>
inline constexpr DType kDTypeOf = [] {
  if (std::same_as<T, bool>) return DType::kBool;
  if (std::same_as<T, Half>) return DType::kF16;
  if (std::same_as<T, BFloat16>) return DType::kBF16;
  if (std::same_as<T, float>) return DType::kF32;
  if (std::same_as<T, double>) return DType::kF64;
  if (std::integral<T>) {
    return internal::IntegerDType(sizeof(T), std::is_signed_v<T>);
  }
  return sizeof(T) == 8 ? DType::kC64 : DType::kC128;
}();

}  // namespace strida

#endif  // STRIDA_TENSOR_CORE_DTYPE_H_
