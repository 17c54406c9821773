#include "strida/tensor/array/untyped.h"

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <iterator>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "strida/tensor/array/copy.h"
#include "strida/tensor/array/handle.h"
#include "strida/tensor/backend/axis_merger.h"
#include "strida/tensor/backend/backend.h"
#include "strida/tensor/backend/buffer.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/index.h"
#include "strida/tensor/core/layout.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/core/view_map.h"
#include "strida/tensor/memory.h"
#include "strida/tensor/tensor.h"

namespace strida::internal {
namespace {

absl::Status CheckValue(const TensorCore& core) {
  return core.buffer != nullptr ? absl::OkStatus() : NoValueError();
}

const Device& DeviceOf(const TensorCore& core) { return core.buffer->device(); }

CoreOr Window(std::string_view method, const TensorCore& core,
              const absl::StatusOr<ViewMap>& map) {
  STRIDA_RETURN_IF_ERROR(CheckValue(core));
  STRIDA_RETURN_IF_ERROR(
      Annotate(method, map.ok() ? map->shape.Validate(SizeOf(core.dtype))
                                : map.status()));
  return TensorCore{core.buffer, core.dtype, map->Apply(core.layout)};
}

absl::StatusOr<Shape> InferShape(std::string_view method,
                                 const TensorCore& core, const Shape& shape) {
  STRIDA_RETURN_IF_ERROR(CheckValue(core));
  absl::StatusOr<Shape> inferred =
      shape.Infer(core.layout.shape.num_elements());
  STRIDA_RETURN_IF_ERROR(Annotate(method, inferred.status()));
  return inferred;
}

}  // namespace

absl::Status MatchType(DType dtype, const Shape& shape,
                       std::optional<DType> wanted_dtype, int wanted_rank) {
  if (wanted_dtype && *wanted_dtype != dtype) {
    return Invalid("expected dtype ", *wanted_dtype, ", but the tensor is ",
                   TypeString(dtype, shape));
  }
  if (wanted_rank >= 0 && wanted_rank != shape.rank()) {
    return Invalid("expected rank ", wanted_rank, ", but the tensor is ",
                   TypeString(dtype, shape));
  }
  return absl::OkStatus();
}

absl::Status CheckType(const TensorCore& core, std::optional<DType> dtype,
                       int rank) {
  STRIDA_RETURN_IF_ERROR(CheckValue(core));
  return MatchType(core.dtype, core.layout.shape, dtype, rank);
}

void CheckOkOrDie(const absl::Status& status) {
  if (status.ok()) return;
  static_cast<void>(
      std::fprintf(stderr, "Check failed: %s\n", status.ToString().c_str()));
  std::abort();
}

absl::Status CheckByteCount(DType dtype, const Shape& shape, size_t count) {
  const int64_t needed = shape.num_elements() * SizeOf(dtype);
  if (std::cmp_equal(count, needed)) return absl::OkStatus();
  return Invalid(TypeString(dtype, shape), " has ", needed, " bytes, not ",
                 count);
}

backend::Binding BindingOf(const TensorCore& core) {
  return {core.buffer.get(), core.layout.offset * SizeOf(core.dtype)};
}

CoreOr SliceCore(const TensorCore& core, absl::Span<const Index> indices) {
  return Window("Slice", core, SliceMap(core.layout.shape, indices));
}

CoreOr PermuteCore(const TensorCore& core, absl::Span<const int64_t> axes) {
  return Window("PermuteDims", core, PermuteMap(core.layout.shape, axes));
}

CoreOr BroadcastCore(const TensorCore& core, const Shape& shape) {
  return Window("BroadcastTo", core, BroadcastMap(core.layout.shape, shape));
}

CoreOr DiagonalCore(const TensorCore& core, int64_t offset, int64_t axis1,
                    int64_t axis2) {
  return Window("Diagonal", core,
                DiagonalMap(core.layout.shape, offset, axis1, axis2));
}

CoreOr ViewCoreAs(const TensorCore& core, const Shape& shape) {
  STRIDA_ASSIGN_OR_RETURN(const Shape target,
                          InferShape("ViewAs", core, shape));
  std::optional<Layout> layout = core.layout.Reshaped(target);
  if (!layout) {
    return Invalid("ViewAs: the strides of ",
                   TypeString(core.dtype, core.layout.shape), " cannot give ",
                   target, " without a copy: use Reshape");
  }
  return TensorCore{core.buffer, core.dtype, *std::move(layout)};
}

CoreOr ReinterpretCore(const TensorCore& core, DType dtype) {
  STRIDA_RETURN_IF_ERROR(CheckValue(core));
  if (SizeOf(dtype) != SizeOf(core.dtype)) {
    return Invalid("Reinterpret: ", core.dtype, " and ", dtype,
                   " differ in size");
  }
  if (!IsAligned(core.buffer->host_data(), dtype)) {
    return Invalid("Reinterpret: the memory is not aligned for ", dtype);
  }
  return TensorCore{core.buffer, dtype, core.layout};
}

bool IsAligned(const void* address, DType dtype) {
  const bool has_parts = dtype == DType::kC64 || dtype == DType::kC128;
  const int64_t alignment = SizeOf(dtype) / (has_parts ? 2 : 1);
  return reinterpret_cast<uintptr_t>(address) % alignment == 0;
}

TensorCore ReverseAxes(TensorCore core) {
  core.layout = core.layout.Reversed();
  return core;
}

CoreOr AllocateCore(const Shape& shape, DType dtype, const Device& device,
                    Order order) {
  STRIDA_RETURN_IF_ERROR(shape.Validate(SizeOf(dtype)));
  STRIDA_ASSIGN_OR_RETURN(
      auto buffer, device.Allocate(shape.num_elements() * SizeOf(dtype)));
  return TensorCore{std::move(buffer), dtype, Layout::Contiguous(shape, order)};
}

CoreOr CloneCore(const TensorCore& core, std::optional<Order> order) {
  STRIDA_RETURN_IF_ERROR(CheckValue(core));
  const Layout& layout = core.layout;
  STRIDA_ASSIGN_OR_RETURN(TensorCore copy,
                          AllocateCore(layout.shape, core.dtype, DeviceOf(core),
                                       order.value_or(Order::kRowMajor)));
  if (!order && !layout.c_contig() && !layout.MayOverlapItself()) {
    const int64_t count = layout.shape.num_elements();
    if (count * SizeOf(core.dtype) == core.buffer->size()) {
      copy.layout = layout;
    } else {
      int64_t stride = count;
      for (const int64_t axis :
           SlowestFirst(AxisRange(0, layout.rank()), layout.strides)) {
        copy.layout.strides[axis] = stride /= layout.shape[axis];
      }
    }
  }
  STRIDA_RETURN_IF_ERROR(CopyElements(core, copy));
  return copy;
}

CoreOr TransferCore(const TensorCore& core, const Device& device) {
  STRIDA_RETURN_IF_ERROR(CheckValue(core));
  if (DeviceOf(core) == device) return CloneCore(core, Order::kRowMajor);
  STRIDA_ASSIGN_OR_RETURN(
      TensorCore copy,
      AllocateCore(core.layout.shape, core.dtype, device, Order::kRowMajor));
  const auto size = static_cast<size_t>(core.layout.shape.num_elements() *
                                        SizeOf(core.dtype));
  STRIDA_RETURN_IF_ERROR(
      device.info().is_host ? ReadCore(core, {copy.buffer->host_data(), size})
                            : WithBytes(CoreAccess::Make<TensorView<>>(core),
                                        [&](absl::Span<const std::byte> bytes) {
                                          return WriteCore(copy, bytes);
                                        }));
  return copy;
}

absl::StatusOr<CowCore> ReshapeCore(const TensorCore& core,
                                    const Shape& shape) {
  STRIDA_ASSIGN_OR_RETURN(const Shape target,
                          InferShape("Reshape", core, shape));
  if (std::optional<Layout> layout = core.layout.Reshaped(target)) {
    return CowCore{{core.buffer, core.dtype, *std::move(layout)}, false};
  }
  STRIDA_ASSIGN_OR_RETURN(TensorCore copy, CloneCore(core, Order::kRowMajor));
  copy.layout = Layout::Contiguous(target);
  return CowCore{std::move(copy), true};
}

absl::StatusOr<CowCore> ContiguousCore(const TensorCore& core, Order order) {
  STRIDA_RETURN_IF_ERROR(CheckValue(core));
  if (order == Order::kRowMajor ? core.layout.c_contig()
                                : core.layout.f_contig()) {
    return CowCore{core, false};
  }
  STRIDA_ASSIGN_OR_RETURN(TensorCore copy, CloneCore(core, order));
  return CowCore{std::move(copy), true};
}

absl::Status ReadCore(const TensorCore& core, absl::Span<std::byte> bytes) {
  STRIDA_RETURN_IF_ERROR(CheckValue(core));
  STRIDA_RETURN_IF_ERROR(
      CheckByteCount(core.dtype, core.layout.shape, bytes.size()));
  if (bytes.empty()) return absl::OkStatus();
  STRIDA_ASSIGN_OR_RETURN(const CowCore dense,
                          ContiguousCore(core, Order::kRowMajor));
  return DeviceOf(core).backend()->Read(BindingOf(dense.core), bytes);
}

absl::Status WriteCore(const TensorCore& core,
                       absl::Span<const std::byte> bytes) {
  STRIDA_RETURN_IF_ERROR(CheckValue(core));
  STRIDA_RETURN_IF_ERROR(
      CheckByteCount(core.dtype, core.layout.shape, bytes.size()));
  if (bytes.empty()) return absl::OkStatus();
  if (core.layout.MayOverlapItself()) {
    return Invalid("cannot write ", TypeString(core.dtype, core.layout.shape),
                   ", which overlaps itself");
  }
  core.buffer->NoteWrite();
  if (core.layout.c_contig()) {
    return DeviceOf(core).backend()->Write(BindingOf(core), bytes);
  }
  STRIDA_ASSIGN_OR_RETURN(const TensorCore dense,
                          AllocateCore(core.layout.shape, core.dtype,
                                       DeviceOf(core), Order::kRowMajor));
  STRIDA_RETURN_IF_ERROR(WriteCore(dense, bytes));
  return CopyElements(dense, core);
}

CoreOr ElementCore(const TensorCore& core, absl::Span<const int64_t> index) {
  STRIDA_RETURN_IF_ERROR(CheckValue(core));
  if (std::ssize(index) != core.layout.rank()) {
    return Invalid("an element of ", TypeString(core.dtype, core.layout.shape),
                   " has ", core.layout.rank(), " coordinates, not ",
                   index.size());
  }
  const std::vector<Index> positions(index.begin(), index.end());
  return Window("element", core, SliceMap(core.layout.shape, positions));
}

absl::Status CheckSingle(const TensorCore& core) {
  STRIDA_RETURN_IF_ERROR(CheckValue(core));
  if (core.layout.shape.num_elements() == 1) return absl::OkStatus();
  return Invalid("Item: ", TypeString(core.dtype, core.layout.shape),
                 " does not have exactly one element");
}

absl::StatusOr<std::byte*> HostAddress(const TensorCore& core) {
  STRIDA_RETURN_IF_ERROR(CheckValue(core));
  if (!DeviceOf(core).info().is_host) {
    return Invalid("the tensor is on ", DeviceOf(core),
                   ", whose memory the host cannot address: copy it with To()");
  }
  return core.buffer->host_data() + BindingOf(core).offset;
}

absl::StatusOr<std::byte*> WritableHostAddress(const TensorCore& core) {
  STRIDA_ASSIGN_OR_RETURN(std::byte * address, HostAddress(core));
  core.buffer->NoteUntrackedWrites();
  return address;
}

}  // namespace strida::internal
