#ifndef STRIDA_TENSOR_ACCESSOR_H_
#define STRIDA_TENSOR_ACCESSOR_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <type_traits>

#include "strida/tensor/core/layout.h"
#include "strida/tensor/core/shape.h"

namespace strida {

inline constexpr int kDynamicRank = -1;

// Unchecked access to a host tensor's elements, as cheap as a pointer. It does
// not keep the tensor alive. `T` is const for reading. Iteration is in logical,
// row-major order whatever the strides. As thread-safe as a pointer.
template <typename T, int Rank = kDynamicRank>
class Accessor {
  using PerAxis =
      std::conditional_t<Rank == kDynamicRank, Dims,
                         std::array<int64_t, (Rank < 0 ? 0 : Rank)>>;

 public:
  // Valid while its accessor lives and stays in place.
  class iterator {
   public:
    using iterator_category = std::forward_iterator_tag;
    using value_type = std::remove_const_t<T>;
    using difference_type = std::ptrdiff_t;
    using pointer = T*;
    using reference = T&;

    iterator() = default;
    T& operator*() const { return owner_->data_[offset_]; }
    iterator& operator++() {
      --remaining_;
      for (size_t axis = index_.size(); axis-- > 0;) {
        if (++index_[axis] < owner_->extents_[axis]) {
          offset_ += owner_->strides_[axis];
          break;
        }
        offset_ -= (index_[axis] - 1) * owner_->strides_[axis];
        index_[axis] = 0;
      }
      return *this;
    }
    iterator operator++(int) {
      iterator before = *this;
      ++*this;
      return before;
    }
    friend bool operator==(const iterator& a, const iterator& b) {
      return a.remaining_ == b.remaining_;
    }

   private:
    friend class Accessor;

    const Accessor* owner_ = nullptr;
    int64_t offset_ = 0;
    int64_t remaining_ = 0;
    PerAxis index_{};
  };
  using const_iterator = iterator;
  using value_type = std::remove_const_t<T>;

  // `data` is the element at index 0; the layout's offset is not added.
  Accessor(T* data, const Layout& layout) : data_(data) {
    if constexpr (Rank == kDynamicRank) {
      extents_ = layout.shape.dims();
      strides_ = layout.strides;
    } else {
      for (int axis = 0; axis < Rank; ++axis) {
        extents_[axis] = layout.shape[axis];
        strides_[axis] = layout.strides[axis];
      }
    }
  }

  // One index for each axis, each in [0, extent).
  template <internal::Integer... I>
    requires(Rank == kDynamicRank || sizeof...(I) == Rank)
  T& operator()(I... index) const {
    [[maybe_unused]] size_t axis = 0;
    int64_t offset = 0;
    ((offset += static_cast<int64_t>(index) * strides_[axis++]), ...);
    return data_[offset];
  }

  T* data() const { return data_; }
  int64_t extent(int axis) const { return extents_[axis]; }
  int64_t stride(int axis) const { return strides_[axis]; }

  iterator begin() const {
    iterator first;
    first.owner_ = this;
    first.remaining_ = 1;
    if constexpr (Rank == kDynamicRank) first.index_.resize(extents_.size());
    for (const int64_t extent : extents_) first.remaining_ *= extent;
    return first;
  }
  iterator end() const { return {}; }

 private:
  T* data_;
  PerAxis extents_{};
  PerAxis strides_{};
};

}  // namespace strida

#endif  // STRIDA_TENSOR_ACCESSOR_H_
