#include "strida/tensor/memory.h"

#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "strida/tensor/array/handle.h"
#include "strida/tensor/array/untyped.h"
#include "strida/tensor/backend/buffer.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/layout.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/tensor.h"

namespace strida {
namespace {

using internal::CoreOr;
using internal::Invalid;
using internal::TensorCore;

// Calls back when it is destroyed.
class Releaser {
 public:
  explicit Releaser(ReleaseCallback release) : release_(std::move(release)) {}
  Releaser(const Releaser&) = delete;
  Releaser& operator=(const Releaser&) = delete;
  ~Releaser() {
    if (release_) std::move(release_)();
  }

 private:
  ReleaseCallback release_;
};

// Runs `use` on `size` bytes of host memory that are not initialized.
absl::Status WithStaging(
    int64_t size, absl::FunctionRef<absl::Status(absl::Span<std::byte>)> use) {
  const std::unique_ptr<std::byte[]> staging(new (std::nothrow)
                                                 std::byte[size]);
  if (staging == nullptr) {
    return absl::ResourceExhaustedError(
        absl::StrCat("cannot allocate ", size, " bytes of host memory"));
  }
  return use({staging.get(), static_cast<size_t>(size)});
}

// The window whose row-major order is the order of the tensor's memory.
TensorMut<> InMemoryOrder(Tensor<>& tensor, Order order) {
  return order == Order::kRowMajor ? tensor.Mut() : tensor.Mut().Transpose();
}

CoreOr CoreOver(std::shared_ptr<backend::Buffer> buffer, Layout layout,
                DType dtype) {
  if (buffer == nullptr || !buffer->device()) {
    return Invalid("the buffer belongs to no device");
  }
  STRIDA_RETURN_IF_ERROR(layout.shape.Validate(SizeOf(dtype)));
  STRIDA_RETURN_IF_ERROR(layout.Validate(buffer->size() / SizeOf(dtype)));
  // Strides and offsets that lead nowhere were not checked, and could overflow.
  if (layout.shape.num_elements() == 0) {
    layout = Layout::Contiguous(layout.shape);
  } else if (!internal::IsAligned(buffer->host_data(), dtype)) {
    return Invalid("the memory is not aligned for ", dtype);
  }
  for (int axis = 0; axis < layout.rank(); ++axis) {
    int64_t& stride = layout.strides[axis];
    if (stride > buffer->size() || stride < -buffer->size()) stride = 0;
  }
  buffer->NoteUntrackedWrites();
  return TensorCore{std::move(buffer), dtype, std::move(layout)};
}

CoreOr WrapBytes(const void* data, int64_t size, const Layout& layout,
                 DType dtype, const Device& device, ReleaseCallback release) {
  // The ownership type, not the pointer, keeps const memory from being written.
  auto* bytes = static_cast<std::byte*>(const_cast<void*>(data));
  STRIDA_ASSIGN_OR_RETURN(
      auto buffer,
      device.Import(bytes, size,
                    std::make_shared<Releaser>(std::move(release))));
  return CoreOver(std::move(buffer), layout, dtype);
}

}  // namespace

absl::StatusOr<Tensor<>> Empty(const Shape& shape, DType dtype,
                               const Device& device, Order order) {
  return internal::Wrap<Tensor<>>(
      internal::AllocateCore(shape, dtype, device, order));
}

absl::StatusOr<Tensor<>> FromBytes(absl::Span<const std::byte> bytes,
                                   const Shape& shape, DType dtype,
                                   const Device& device, Order order) {
  STRIDA_RETURN_IF_ERROR(shape.Validate(SizeOf(dtype)));
  STRIDA_RETURN_IF_ERROR(internal::CheckByteCount(dtype, shape, bytes.size()));
  STRIDA_ASSIGN_OR_RETURN(Tensor<> tensor, Empty(shape, dtype, device, order));
  STRIDA_RETURN_IF_ERROR(InMemoryOrder(tensor, order).WriteBytes(bytes));
  return tensor;
}

absl::StatusOr<Tensor<>> FillBytes(
    const Shape& shape, DType dtype, const Device& device,
    absl::FunctionRef<absl::Status(absl::Span<std::byte>)> fill, Order order) {
  STRIDA_ASSIGN_OR_RETURN(Tensor<> tensor, Empty(shape, dtype, device, order));
  if (device.info().is_host) {
    STRIDA_RETURN_IF_ERROR(
        fill({internal::CoreAccess::Get(tensor).buffer->host_data(),
              static_cast<size_t>(tensor.num_bytes())}));
    return tensor;
  }
  STRIDA_RETURN_IF_ERROR(
      WithStaging(tensor.num_bytes(), [&](absl::Span<std::byte> staging) {
        STRIDA_RETURN_IF_ERROR(fill(staging));
        return InMemoryOrder(tensor, order).WriteBytes(staging);
      }));
  return tensor;
}

absl::Status WithBytes(
    const TensorView<>& tensor,
    absl::FunctionRef<absl::Status(absl::Span<const std::byte>)> use) {
  if (!tensor.device().info().is_host) {
    return WithStaging(tensor.num_bytes(), [&](absl::Span<std::byte> staging) {
      STRIDA_RETURN_IF_ERROR(tensor.ReadBytes(staging));
      return use(staging);
    });
  }
  STRIDA_ASSIGN_OR_RETURN(const TensorCow<> dense, tensor.ToContiguous());
  STRIDA_ASSIGN_OR_RETURN(
      const std::byte* data,
      internal::HostAddress(internal::CoreAccess::Get(dense)));
  return use({data, static_cast<size_t>(dense.num_bytes())});
}

absl::StatusOr<TensorMut<>> WrapMemoryMut(absl::Span<std::byte> memory,
                                          const Layout& layout, DType dtype,
                                          const Device& device,
                                          ReleaseCallback release) {
  return internal::Wrap<TensorMut<>>(
      WrapBytes(memory.data(), std::ssize(memory), layout, dtype, device,
                std::move(release)));
}

absl::StatusOr<TensorView<>> WrapMemory(absl::Span<const std::byte> memory,
                                        const Layout& layout, DType dtype,
                                        const Device& device,
                                        ReleaseCallback release) {
  return internal::Wrap<TensorView<>>(
      WrapBytes(memory.data(), std::ssize(memory), layout, dtype, device,
                std::move(release)));
}

absl::StatusOr<TensorMut<>> WrapBuffer(std::shared_ptr<backend::Buffer> buffer,
                                       const Layout& layout, DType dtype) {
  return internal::Wrap<TensorMut<>>(
      CoreOver(std::move(buffer), layout, dtype));
}

CoreOr internal::WrapValues(const void* data, int64_t count, const Shape& shape,
                            DType dtype, const Device& device,
                            ReleaseCallback release) {
  STRIDA_ASSIGN_OR_RETURN(
      TensorCore core,
      WrapBytes(data, count * SizeOf(dtype), Layout::Contiguous(count), dtype,
                device, std::move(release)));
  STRIDA_ASSIGN_OR_RETURN(const Shape inferred, shape.Infer(count));
  core.layout = Layout::Contiguous(inferred);
  return core;
}

}  // namespace strida
