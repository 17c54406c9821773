#ifndef STRIDA_TENSOR_ARRAY_UNTYPED_H_
#define STRIDA_TENSOR_ARRAY_UNTYPED_H_

// The untemplated bodies of the tensor types' methods, which document them.

#include <cstddef>
#include <cstdint>
#include <optional>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/tensor/array/handle.h"
#include "strida/tensor/backend/buffer.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/index.h"
#include "strida/tensor/core/layout.h"
#include "strida/tensor/core/shape.h"

namespace strida::internal {

using CoreOr = absl::StatusOr<TensorCore>;

// A borrowed window, or a copy where one would not do.
struct CowCore {
  TensorCore core;
  bool owned;
};

// OK if `dtype` and `shape` are as wanted, where anything is wanted: a negative
// rank is any.
absl::Status MatchType(DType dtype, const Shape& shape,
                       std::optional<DType> wanted_dtype, int wanted_rank);
// The same, for a tensor that must have a value.
absl::Status CheckType(const TensorCore& core, std::optional<DType> dtype,
                       int rank);
// Ends the program, printing `status`, unless it is OK.
void CheckOkOrDie(const absl::Status& status);

// OK if `count` is the number of bytes in a dense tensor of a valid `shape`.
absl::Status CheckByteCount(DType dtype, const Shape& shape, size_t count);
bool IsAligned(const void* address, DType dtype);
backend::Binding BindingOf(const TensorCore& core);

CoreOr SliceCore(const TensorCore& core, absl::Span<const Index> indices);
CoreOr PermuteCore(const TensorCore& core, absl::Span<const int64_t> axes);
CoreOr BroadcastCore(const TensorCore& core, const Shape& shape);
CoreOr DiagonalCore(const TensorCore& core, int64_t offset, int64_t axis1,
                    int64_t axis2);
CoreOr ViewCoreAs(const TensorCore& core, const Shape& shape);
CoreOr ReinterpretCore(const TensorCore& core, DType dtype);
TensorCore ReverseAxes(TensorCore core);

CoreOr AllocateCore(const Shape& shape, DType dtype, const Device& device,
                    Order order);
// With no order, keeps the order of the axes in memory.
CoreOr CloneCore(const TensorCore& core, std::optional<Order> order);
CoreOr TransferCore(const TensorCore& core, const Device& device);
absl::StatusOr<CowCore> ReshapeCore(const TensorCore& core, const Shape& shape);
absl::StatusOr<CowCore> ContiguousCore(const TensorCore& core, Order order);

absl::Status ReadCore(const TensorCore& core, absl::Span<std::byte> bytes);
absl::Status WriteCore(const TensorCore& core,
                       absl::Span<const std::byte> bytes);
// The rank-0 window on one element.
CoreOr ElementCore(const TensorCore& core, absl::Span<const int64_t> index);
// OK if there is exactly one element.
absl::Status CheckSingle(const TensorCore& core);
// The address of the element at index 0, on a host device.
absl::StatusOr<std::byte*> HostAddress(const TensorCore& core);
// The same for someone who may write through it at any later time.
absl::StatusOr<std::byte*> WritableHostAddress(const TensorCore& core);

}  // namespace strida::internal

#endif  // STRIDA_TENSOR_ARRAY_UNTYPED_H_
