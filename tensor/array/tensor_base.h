#ifndef STRIDA_TENSOR_ARRAY_TENSOR_BASE_H_
#define STRIDA_TENSOR_ARRAY_TENSOR_BASE_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/tensor/accessor.h"
#include "strida/tensor/array/handle.h"
#include "strida/tensor/array/untyped.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/core/axes.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/index.h"
#include "strida/tensor/core/layout.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"

namespace strida {

// `T` is the element type, or void if it is known only at run time. Forgetting
// `T` or `Rank` is an implicit conversion; asserting them is a checked cast.
template <typename T = void, int Rank = kDynamicRank>
class Tensor;
template <typename T = void, int Rank = kDynamicRank>
class TensorView;
template <typename T = void, int Rank = kDynamicRank>
class TensorMut;
template <typename T = void, int Rank = kDynamicRank>
class TensorCow;

namespace internal {

// Whether <To, ToRank> claims no more than <From, FromRank>.
template <typename From, int FromRank, typename To, int ToRank>
concept Forgets = (std::is_void_v<To> || std::is_same_v<From, To>) &&
                  (ToRank == kDynamicRank || ToRank == FromRank);

template <typename T>
constexpr std::optional<DType> StaticDType() {
  if constexpr (std::is_void_v<T>) {
    return std::nullopt;
  } else {
    return kDTypeOf<T>;
  }
}

template <typename TensorType>
absl::StatusOr<TensorType> Wrap(CoreOr core) {
  if (!core.ok()) return std::move(core).status();
  return CoreAccess::Make<TensorType>(*std::move(core));
}
template <typename CowType>
absl::StatusOr<CowType> Wrap(absl::StatusOr<CowCore> cow) {
  if (!cow.ok()) return std::move(cow).status();
  return CoreAccess::Make<CowType>(std::move(cow->core), cow->owned);
}

// The methods that all tensor types share. Those that return a `Window` copy
// nothing: it is a TensorMut on a TensorMut, and otherwise a TensorView.
template <typename T, int Rank, template <typename, int> class Window>
class TensorBase : public TensorHandle {
  static_assert(std::is_void_v<T> || Element<T>);
  static_assert(Rank >= kDynamicRank && Rank <= kMaxRank);
  using AnyRankWindow = Window<T, kDynamicRank>;

 public:
  TensorView<T, Rank> View() const {
    return CoreAccess::Make<TensorView<T, Rank>>(core_);
  }

  // The same elements under a static type, if they have it.
  template <typename U, int R = kDynamicRank>
  absl::StatusOr<Window<U, R>> As() const {
    STRIDA_RETURN_IF_ERROR(CheckType(core_, StaticDType<U>(), R));
    return CoreAccess::Make<Window<U, R>>(core_);
  }
  // The same bits as another dtype of the same size.
  absl::StatusOr<Window<void, Rank>> Reinterpret(DType dtype) const {
    return Wrap<Window<void, Rank>>(ReinterpretCore(core_, dtype));
  }

  // NumPy's basic indexing: see Index.
  absl::StatusOr<AnyRankWindow> Slice(absl::Span<const Index> indices) const {
    return Wrap<AnyRankWindow>(SliceCore(core_, indices));
  }
  // Reverses the order of the axes.
  Window<T, Rank> Transpose() const {
    return CoreAccess::Make<Window<T, Rank>>(ReverseAxes(core_));
  }
  // Axis i of the result is axis `axes[i]`.
  absl::StatusOr<Window<T, Rank>> PermuteDims(const Integers& axes) const {
    return Wrap<Window<T, Rank>>(PermuteCore(core_, axes.values()));
  }
  // As numpy.diagonal.
  absl::StatusOr<AnyRankWindow> Diagonal(int64_t offset = 0, int64_t axis1 = 0,
                                         int64_t axis2 = 1) const {
    return Wrap<AnyRankWindow>(DiagonalCore(core_, offset, axis1, axis2));
  }
  absl::StatusOr<TensorView<T>> BroadcastTo(const Shape& shape) const {
    return Wrap<TensorView<T>>(BroadcastCore(core_, shape));
  }
  // As Reshape, but an error where that would copy: tch's `view`.
  absl::StatusOr<AnyRankWindow> ViewAs(const Shape& shape) const {
    return Wrap<AnyRankWindow>(ViewCoreAs(core_, shape));
  }

  // The elements in row-major order as `shape`, in which one -1 is inferred.
  // Borrows if the strides allow, and otherwise copies.
  absl::StatusOr<TensorCow<T>> Reshape(const Shape& shape) const {
    return Wrap<TensorCow<T>>(ReshapeCore(core_, shape));
  }
  // Borrows if already dense in `order`, and otherwise copies.
  absl::StatusOr<TensorCow<T, Rank>> ToContiguous(
      Order order = Order::kRowMajor) const {
    return Wrap<TensorCow<T, Rank>>(ContiguousCore(core_, order));
  }
  // A dense copy in `order`, or else with the axes in the same order in memory.
  absl::StatusOr<Tensor<T, Rank>> Clone(
      std::optional<Order> order = std::nullopt) const {
    return Wrap<Tensor<T, Rank>>(CloneCore(core_, order));
  }
  // A row-major copy on `device`, also if that is this tensor's.
  absl::StatusOr<Tensor<T, Rank>> To(const Device& device) const {
    return Wrap<Tensor<T, Rank>>(TransferCore(core_, device));
  }

  // The readers below work on any device, and wait for it. `U` must be the
  // element type exactly.

  // The element at `index`; a negative coordinate counts from the end.
  template <Element U = T>
  absl::StatusOr<U> At(absl::Span<const int64_t> index) const {
    STRIDA_ASSIGN_OR_RETURN(const TensorCore element,
                            ElementCore(core_, index));
    return ReadSingle<U>(element);
  }
  // The only element.
  template <Element U = T>
  absl::StatusOr<U> Item() const {
    STRIDA_RETURN_IF_ERROR(CheckSingle(core_));
    return ReadSingle<U>(core_);
  }
  // The elements in row-major order.
  template <Element U = T>
  absl::StatusOr<std::vector<U>> ToVector() const {
    STRIDA_RETURN_IF_ERROR(CheckType(core_, kDTypeOf<U>, kDynamicRank));
    // First, since a broadcast may be far larger than memory.
    STRIDA_ASSIGN_OR_RETURN(const CowCore dense,
                            ContiguousCore(core_, Order::kRowMajor));
    using Stored = std::conditional_t<std::is_same_v<U, bool>, uint8_t, U>;
    std::vector<Stored> values(static_cast<size_t>(num_elements()));
    STRIDA_RETURN_IF_ERROR(
        ReadCore(dense.core, {reinterpret_cast<std::byte*>(values.data()),
                              values.size() * sizeof(Stored)}));
    if constexpr (std::is_same_v<U, bool>) {
      return std::vector<bool>(values.begin(), values.end());
    } else {
      return values;
    }
  }
  // The elements' bytes in row-major order; `bytes` must have num_bytes().
  absl::Status ReadBytes(absl::Span<std::byte> bytes) const {
    return ReadCore(core_, bytes);
  }

  // Direct access for hot loops and iteration, on a host device only.
  template <Element U = T, int R = Rank>
  absl::StatusOr<Accessor<const U, R>> Access() const {
    return MakeAccessor<const U, R>();
  }

 protected:
  TensorBase() = default;
  explicit TensorBase(TensorCore core) : TensorHandle(std::move(core)) {}
  TensorBase(const TensorBase&) = default;
  TensorBase(TensorBase&&) = default;
  TensorBase& operator=(const TensorBase&) = default;
  TensorBase& operator=(TensorBase&&) = default;
  ~TensorBase() = default;

  template <typename U, int R>
  absl::StatusOr<Accessor<U, R>> MakeAccessor() const {
    STRIDA_RETURN_IF_ERROR(
        CheckType(core_, kDTypeOf<std::remove_const_t<U>>, R));
    STRIDA_ASSIGN_OR_RETURN(std::byte * data, std::is_const_v<U>
                                                  ? HostAddress(core_)
                                                  : WritableHostAddress(core_));
    return Accessor<U, R>(reinterpret_cast<U*>(data), layout());
  }

 private:
  template <typename U>
  static absl::StatusOr<U> ReadSingle(const TensorCore& core) {
    STRIDA_RETURN_IF_ERROR(CheckType(core, kDTypeOf<U>, kDynamicRank));
    std::conditional_t<std::is_same_v<U, bool>, uint8_t, U> value{};
    STRIDA_RETURN_IF_ERROR(
        ReadCore(core, {reinterpret_cast<std::byte*>(&value), sizeof(value)}));
    return static_cast<U>(value);
  }
};

}  // namespace internal
}  // namespace strida

#endif  // STRIDA_TENSOR_ARRAY_TENSOR_BASE_H_
