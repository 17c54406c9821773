#ifndef STRIDA_TENSOR_MEMORY_H_
#define STRIDA_TENSOR_MEMORY_H_

// Tensors from, over and into the caller's memory. Bytes are the elements in
// the host's byte order, SizeOf(dtype) each.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <type_traits>
#include <utility>
#include <vector>

#include "absl/functional/any_invocable.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/layout.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/tensor.h"

namespace strida {

// A dense tensor whose elements are not initialized.
absl::StatusOr<Tensor<>> Empty(const Shape& shape, DType dtype,
                               const Device& device,
                               Order order = Order::kRowMajor);

// A copy of `bytes`, which must be exactly the shape's elements, in `order`.
absl::StatusOr<Tensor<>> FromBytes(absl::Span<const std::byte> bytes,
                                   const Shape& shape, DType dtype,
                                   const Device& device,
                                   Order order = Order::kRowMajor);

// As FromBytes, with the bytes written by `fill`: on a host device straight
// into the tensor, and otherwise into a staging copy.
absl::StatusOr<Tensor<>> FillBytes(
    const Shape& shape, DType dtype, const Device& device,
    absl::FunctionRef<absl::Status(absl::Span<std::byte>)> fill,
    Order order = Order::kRowMajor);

// Shows `use` the elements' bytes in row-major order, with no copy if the
// tensor is row-major on a host device. The span ends with the call.
absl::Status WithBytes(
    const TensorView<>& tensor,
    absl::FunctionRef<absl::Status(absl::Span<const std::byte>)> use);

// A copy of `values`, which lie in `order`. One -1 in `shape` is inferred.
//   AsArray<float>({1, 2, 3, 4, 5, 6}, {2, 3}, cpu)
template <Element T>
absl::StatusOr<Tensor<T>> AsArray(absl::Span<const T> values,
                                  const Shape& shape, const Device& device,
                                  Order order = Order::kRowMajor) {
  STRIDA_ASSIGN_OR_RETURN(const Shape inferred,
                          shape.Infer(static_cast<int64_t>(values.size())));
  STRIDA_ASSIGN_OR_RETURN(
      Tensor<> tensor,
      FromBytes({reinterpret_cast<const std::byte*>(values.data()),
                 values.size() * sizeof(T)},
                inferred, kDTypeOf<T>, device, order));
  return std::move(tensor).Into<T>();
}
template <Element T, typename Allocator>
absl::StatusOr<Tensor<T>> AsArray(const std::vector<T, Allocator>& values,
                                  const Shape& shape, const Device& device,
                                  Order order = Order::kRowMajor) {
  if constexpr (std::is_same_v<T, bool>) {
    const auto unpacked = std::make_unique<bool[]>(values.size());
    for (size_t i = 0; i < values.size(); ++i) unpacked[i] = values[i];
    return AsArray<T>(absl::MakeConstSpan(unpacked.get(), values.size()), shape,
                      device, order);
  } else {
    return AsArray<T>(absl::MakeConstSpan(values), shape, device, order);
  }
}

// Called once, on any thread, when no tensor or expression uses the memory any
// more; also if wrapping fails.
using ReleaseCallback = absl::AnyInvocable<void() &&>;

// A window on the caller's memory, with no copy, on a host device. The layout
// must lie within `memory`, which must be aligned to the element type (to one
// part of a complex number) and stay valid until `release` is called.
absl::StatusOr<TensorMut<>> WrapMemoryMut(absl::Span<std::byte> memory,
                                          const Layout& layout, DType dtype,
                                          const Device& device,
                                          ReleaseCallback release = nullptr);
absl::StatusOr<TensorView<>> WrapMemory(absl::Span<const std::byte> memory,
                                        const Layout& layout, DType dtype,
                                        const Device& device,
                                        ReleaseCallback release = nullptr);

// The same for row-major `values`.
template <Element T>
absl::StatusOr<TensorMut<T>> WrapMemoryMut(absl::Span<T> values,
                                           const Shape& shape,
                                           const Device& device,
                                           ReleaseCallback release = nullptr);
template <Element T>
absl::StatusOr<TensorView<T>> WrapMemory(absl::Span<const T> values,
                                         const Shape& shape,
                                         const Device& device,
                                         ReleaseCallback release = nullptr);

// A window on a buffer that a backend has made, such as one over a VkBuffer.
absl::StatusOr<TensorMut<>> WrapBuffer(std::shared_ptr<backend::Buffer> buffer,
                                       const Layout& layout, DType dtype);

namespace internal {

CoreOr WrapValues(const void* data, int64_t count, const Shape& shape,
                  DType dtype, const Device& device, ReleaseCallback release);

}  // namespace internal

template <Element T>
absl::StatusOr<TensorMut<T>> WrapMemoryMut(absl::Span<T> values,
                                           const Shape& shape,
                                           const Device& device,
                                           ReleaseCallback release) {
  return internal::Wrap<TensorMut<T>>(
      internal::WrapValues(values.data(), static_cast<int64_t>(values.size()),
                           shape, kDTypeOf<T>, device, std::move(release)));
}

template <Element T>
absl::StatusOr<TensorView<T>> WrapMemory(absl::Span<const T> values,
                                         const Shape& shape,
                                         const Device& device,
                                         ReleaseCallback release) {
  return internal::Wrap<TensorView<T>>(
      internal::WrapValues(values.data(), static_cast<int64_t>(values.size()),
                           shape, kDTypeOf<T>, device, std::move(release)));
}

}  // namespace strida

#endif  // STRIDA_TENSOR_MEMORY_H_
