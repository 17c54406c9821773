#ifndef STRIDA_TENSOR_TENSOR_MUTABLE_H_
#define STRIDA_TENSOR_TENSOR_MUTABLE_H_

#include <cstdint>
#include <optional>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "strida/tensor/array/handle.h"
#include "strida/tensor/array/untyped.h"
#include "strida/tensor/core/layout.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/eval.h"
#include "strida/tensor/tensor.h"

namespace strida {

enum class MutableVariant : uint8_t {
  kOwned,       // A result with no memory of the caller's behind it.
  kMut,         // The caller's memory, worked on directly.
  kToBeCloned,  // The caller's window, and a scratch tensor to work in.
};

// The output of an operation that needs a certain layout, as in Rust's rstsr.
// Reading it, its windows and its layout tests all go to the tensor being
// worked in, which for kToBeCloned is the scratch. Only CloneToMut() writes
// back: the destructor does not. Move-only, and as thread-safe as a Tensor.
template <typename T = void, int Rank = kDynamicRank>
class TensorMutable : public internal::TensorBase<T, Rank, TensorView> {
  using Base = internal::TensorBase<T, Rank, TensorView>;
  using CoreAccess = internal::CoreAccess;
  using TensorCore = internal::TensorCore;
  using enum MutableVariant;

 public:
  // The three variants. Construction checks nothing.
  static TensorMutable Owned(Tensor<T, Rank> tensor) {
    return {CoreAccess::Take(std::move(tensor)), kOwned, {}};
  }
  static TensorMutable Mut(TensorMut<T, Rank> window) {
    return {CoreAccess::Take(std::move(window)), kMut, {}};
  }
  static TensorMutable ToBeCloned(TensorMut<T, Rank> window,
                                  Tensor<T, Rank> scratch) {
    return {CoreAccess::Take(std::move(scratch)), kToBeCloned,
            CoreAccess::Take(std::move(window))};
  }

  // Mut if `window` prefers `order`, or with no order either one. Otherwise
  // ToBeCloned, with a dense copy of the window's values as the scratch.
  static absl::StatusOr<TensorMutable> Preferring(
      TensorMut<T, Rank> window, std::optional<Order> order = std::nullopt) {
    if ((order != Order::kColumnMajor && window.c_prefer()) ||
        (order != Order::kRowMajor && window.f_prefer())) {
      return Mut(std::move(window));
    }
    STRIDA_ASSIGN_OR_RETURN(auto scratch,
                            window.Clone(order.value_or(Order::kRowMajor)));
    return ToBeCloned(std::move(window), std::move(scratch));
  }

  TensorMutable() = default;
  TensorMutable(TensorMutable&&) = default;
  TensorMutable& operator=(TensorMutable&&) = default;
  template <typename U, int R>
    requires internal::Forgets<U, R, T, Rank>
  TensorMutable(TensorMutable<U, R>&& other)  // NOLINT(*-explicit-constructor)
      : TensorMutable(std::move(other.core_), other.variant_,
                      std::move(other.target_)) {}

  MutableVariant variant() const { return variant_; }

  TensorMut<T, Rank> ViewMut() {
    return CoreAccess::Make<TensorMut<T, Rank>>(this->core_);
  }

  // Copies only for kMut. The window of a kToBeCloned is never written.
  absl::StatusOr<Tensor<T, Rank>> IntoOwned() && {
    if (variant_ == kMut) return ToOwned();
    return CoreAccess::Make<Tensor<T, Rank>>(std::move(this->core_));
  }
  // Always copies.
  absl::StatusOr<Tensor<T, Rank>> ToOwned() const { return this->Clone(); }

  // Turns kToBeCloned into kMut by assigning the scratch, broadcast, to the
  // window. The other variants pass through.
  absl::StatusOr<TensorMutable> CloneToMut() && {
    if (variant_ != kToBeCloned) return std::move(*this);
    STRIDA_RETURN_IF_ERROR(
        Assign(CoreAccess::Make<TensorMut<>>(target_), this->View()));
    this->core_ = {};
    return TensorMutable(std::move(target_), kMut, {});
  }

  // Reverses the axes of both tensors. No element moves.
  TensorMutable IntoReverseAxes() && {
    return {internal::ReverseAxes(std::move(this->core_)), variant_,
            internal::ReverseAxes(std::move(target_))};
  }

  // Moves into a static type, which both tensors must have. After an error this
  // one is as it was.
  template <typename U, int R = kDynamicRank>
  absl::StatusOr<TensorMutable<U, R>> Into() && {
    constexpr auto kDType = internal::StaticDType<U>();
    STRIDA_RETURN_IF_ERROR(internal::CheckType(this->core_, kDType, R));
    if (variant_ == kToBeCloned) {
      STRIDA_RETURN_IF_ERROR(internal::CheckType(target_, kDType, R));
    }
    return TensorMutable<U, R>(std::move(this->core_), variant_,
                               std::move(target_));
  }
  // The same for the rank alone, which may be kDynamicRank. It never reshapes.
  template <int R>
  absl::StatusOr<TensorMutable<T, R>> IntoDim() && {
    return std::move(*this).template Into<T, R>();
  }
  // As IntoDim, but a wrong rank ends the program.
  template <int R>
  TensorMutable<T, R> IntoDimOrDie() && {
    auto result = std::move(*this).template IntoDim<R>();
    internal::CheckOkOrDie(result.status());
    return *std::move(result);
  }

 private:
  template <typename, int>
  friend class TensorMutable;

  TensorMutable(TensorCore active, MutableVariant variant, TensorCore target)
      : Base(std::move(active)),
        variant_(variant),
        target_(std::move(target)) {}

  MutableVariant variant_ = kOwned;
  TensorCore target_;  // The caller's window, for kToBeCloned.
};

}  // namespace strida

#endif  // STRIDA_TENSOR_TENSOR_MUTABLE_H_
