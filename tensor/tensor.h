#ifndef STRIDA_TENSOR_TENSOR_H_
#define STRIDA_TENSOR_TENSOR_H_

// The ownership types. They govern who may write; every one of them keeps its
// buffer alive, so none can dangle. Their shared methods are in tensor_base.h.
//
// Thread safety, for all of them: a tensor may move between threads, and any
// number of threads may read it at once. Writing elements needs the same care
// as for an array: no other thread may read or write those elements meanwhile,
// while disjoint windows may be written at once. A non-const method needs the
// object to itself.

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/tensor/accessor.h"
#include "strida/tensor/array/handle.h"
#include "strida/tensor/array/tensor_base.h"  // IWYU pragma: export
#include "strida/tensor/array/untyped.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/status_macros.h"

namespace strida {

// NOLINTBEGIN(google-explicit-constructor): forgetting is implicit by design.

// The owner of its elements. Move-only: Clone() copies.
template <typename T, int Rank>
class Tensor : public internal::TensorBase<T, Rank, TensorView> {
  using Base = internal::TensorBase<T, Rank, TensorView>;

 public:
  Tensor() = default;
  Tensor(Tensor&&) = default;
  Tensor& operator=(Tensor&&) = default;
  template <typename U, int R>
    requires internal::Forgets<U, R, T, Rank>
  Tensor(Tensor<U, R>&& other)
      : Base(internal::CoreAccess::Take(std::move(other))) {}

  TensorMut<T, Rank> Mut() {
    return internal::CoreAccess::Make<TensorMut<T, Rank>>(this->core_);
  }

  // Moves into a static type. After an error this tensor is as it was.
  template <typename U, int R = kDynamicRank>
  absl::StatusOr<Tensor<U, R>> Into() && {
    STRIDA_RETURN_IF_ERROR(
        internal::CheckType(this->core_, internal::StaticDType<U>(), R));
    return internal::CoreAccess::Make<Tensor<U, R>>(std::move(this->core_));
  }

 private:
  friend struct internal::CoreAccess;
  explicit Tensor(internal::TensorCore core) : Base(std::move(core)) {}
};

// A read-only window, which every tensor type converts to. It sees later writes
// by the owner. Copying one copies no elements.
template <typename T, int Rank>
class TensorView : public internal::TensorBase<T, Rank, strida::TensorView> {
  using Base = internal::TensorBase<T, Rank, strida::TensorView>;

 public:
  TensorView() = default;
  template <typename U, int R, template <typename, int> class W>
    requires internal::Forgets<U, R, T, Rank>
  TensorView(const internal::TensorBase<U, R, W>& other)
      : Base(internal::CoreAccess::Get(other)) {}

 private:
  friend struct internal::CoreAccess;
  explicit TensorView(internal::TensorCore core) : Base(std::move(core)) {}
};

// A writable window: writes go through to the owner. As with a pointer, a const
// TensorMut can still write. Assign() in eval.h writes a whole expression.
template <typename T, int Rank>
class TensorMut : public internal::TensorBase<T, Rank, strida::TensorMut> {
  using Base = internal::TensorBase<T, Rank, strida::TensorMut>;

 public:
  TensorMut() = default;
  template <typename U, int R>
    requires internal::Forgets<U, R, T, Rank>
  TensorMut(const TensorMut<U, R>& other)
      : Base(internal::CoreAccess::Get(other)) {}
  template <typename U, int R>
    requires internal::Forgets<U, R, T, Rank>
  TensorMut(Tensor<U, R>& owner) : Base(internal::CoreAccess::Get(owner)) {}

  // Writes one element, on any device. For a run-time dtype, name its type.
  template <Element U = T>
  absl::Status Set(absl::Span<const int64_t> index,
                   std::type_identity_t<U> value) const {
    STRIDA_RETURN_IF_ERROR(
        internal::CheckType(this->core_, kDTypeOf<U>, kDynamicRank));
    STRIDA_ASSIGN_OR_RETURN(const internal::TensorCore element,
                            internal::ElementCore(this->core_, index));
    return internal::WriteCore(
        element, {reinterpret_cast<const std::byte*>(&value), sizeof(value)});
  }
  // Writes every element from `bytes`, which are in row-major order.
  absl::Status WriteBytes(absl::Span<const std::byte> bytes) const {
    return internal::WriteCore(this->core_, bytes);
  }
  // As Access(), for writing.
  template <Element U = T, int R = Rank>
  absl::StatusOr<Accessor<U, R>> AccessMut() const {
    return this->template MakeAccessor<U, R>();
  }

 private:
  friend struct internal::CoreAccess;
  explicit TensorMut(internal::TensorCore core) : Base(std::move(core)) {}
};

// Owned or borrowed. A borrowed one copies before the first write, so the
// lender is never changed. Move-only.
template <typename T, int Rank>
class TensorCow : public internal::TensorBase<T, Rank, TensorView> {
  using Base = internal::TensorBase<T, Rank, TensorView>;

 public:
  TensorCow() = default;
  TensorCow(TensorCow&&) = default;
  TensorCow& operator=(TensorCow&&) = default;
  template <typename U, int R>
    requires internal::Forgets<U, R, T, Rank>
  TensorCow(TensorCow<U, R>&& other) : owned_(other.is_owned()) {
    this->core_ = internal::CoreAccess::Take(std::move(other));
  }
  template <typename U, int R>
    requires internal::Forgets<U, R, T, Rank>
  TensorCow(Tensor<U, R>&& owner)
      : Base(internal::CoreAccess::Take(std::move(owner))), owned_(true) {}
  template <typename U, int R>
    requires internal::Forgets<U, R, T, Rank>
  TensorCow(const TensorView<U, R>& view)
      : Base(internal::CoreAccess::Get(view)) {}

  bool is_owned() const { return owned_; }

  // Copies first if borrowed, and is owned from then on.
  absl::StatusOr<TensorMut<T, Rank>> Mut() {
    STRIDA_RETURN_IF_ERROR(Own());
    return internal::CoreAccess::Make<TensorMut<T, Rank>>(this->core_);
  }
  // Copies only if borrowed.
  absl::StatusOr<Tensor<T, Rank>> IntoOwned() && {
    STRIDA_RETURN_IF_ERROR(Own());
    return internal::CoreAccess::Make<Tensor<T, Rank>>(std::move(this->core_));
  }
  // Moves into a static type. After an error this tensor is as it was.
  template <typename U, int R = kDynamicRank>
  absl::StatusOr<TensorCow<U, R>> Into() && {
    STRIDA_RETURN_IF_ERROR(
        internal::CheckType(this->core_, internal::StaticDType<U>(), R));
    return internal::CoreAccess::Make<TensorCow<U, R>>(std::move(this->core_),
                                                       owned_);
  }

 private:
  friend struct internal::CoreAccess;
  TensorCow(internal::TensorCore core, bool owned)
      : Base(std::move(core)), owned_(owned) {}

  absl::Status Own() {
    if (owned_) return absl::OkStatus();
    STRIDA_ASSIGN_OR_RETURN(this->core_, internal::CloneCore(this->core_, {}));
    owned_ = true;
    return absl::OkStatus();
  }

  bool owned_ = false;
};

// NOLINTEND(google-explicit-constructor)

}  // namespace strida

#endif  // STRIDA_TENSOR_TENSOR_H_
