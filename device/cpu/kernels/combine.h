#ifndef STRIDA_DEVICE_CPU_KERNELS_COMBINE_H_
#define STRIDA_DEVICE_CPU_KERNELS_COMBINE_H_

#include <cmath>
#include <cstdint>

#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/core/dtype.h"

namespace strida::internal::cpu {

template <backend::Combine kCombine, typename T>
T Combined(T a, T b) {
  using enum backend::Combine;
  if constexpr (kCombine == kAdd) return a + b;
  if constexpr (kCombine == kMultiply) return a * b;
  if constexpr (kCombine == kMinimum) return a < b || std::isnan(a) ? a : b;
  if constexpr (kCombine == kMaximum) return a > b || std::isnan(a) ? a : b;
  return b;
}

// `get<T, kCombine>()` for a wide dtype and any Combine but kReplace. Sums and
// products of integers get the unsigned type, which wraps.
template <typename Get>
auto Instantiate(DType dtype, backend::Combine combine, Get get) {
  const auto for_type = [&]<typename T, typename Wrapping = T>() {
    using enum backend::Combine;
    switch (combine) {
      case kAdd:
        return get.template operator()<Wrapping, kAdd>();
      case kMultiply:
        return get.template operator()<Wrapping, kMultiply>();
      case kMinimum:
        return get.template operator()<T, kMinimum>();
      default:
        return get.template operator()<T, kMaximum>();
    }
  };
  switch (dtype) {
    case DType::kI32:
      return for_type.template operator()<int32_t, uint32_t>();
    case DType::kI64:
      return for_type.template operator()<int64_t, uint64_t>();
    case DType::kU32:
      return for_type.template operator()<uint32_t>();
    case DType::kU64:
      return for_type.template operator()<uint64_t>();
    case DType::kF32:
      return for_type.template operator()<float>();
    default:
      return for_type.template operator()<double>();
  }
}

}  // namespace strida::internal::cpu

#endif  // STRIDA_DEVICE_CPU_KERNELS_COMBINE_H_
