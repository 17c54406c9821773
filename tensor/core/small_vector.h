#ifndef STRIDA_TENSOR_CORE_SMALL_VECTOR_H_
#define STRIDA_TENSOR_CORE_SMALL_VECTOR_H_

#include <algorithm>
#include <cstddef>
#include <memory>
#include <string_view>
#include <type_traits>
#include <utility>

namespace strida::internal {

// A stack of plain values whose first N need no allocation. Unlike
// absl::InlinedVector it never tests where they lie, which matters on the path
// that every Eval takes. It cannot be copied or moved.
template <typename T, size_t N>
class SmallVector {
  static_assert(std::is_trivial_v<T>);

 public:
  using value_type = T;

  SmallVector() {}  // NOLINT(*-use-equals-default): that would zero `inline_`.
  SmallVector(const SmallVector&) = delete;
  SmallVector& operator=(const SmallVector&) = delete;

  size_t size() const { return end_ - begin_; }
  bool empty() const { return end_ == begin_; }
  T* data() { return begin_; }
  const T* data() const { return begin_; }
  const T* begin() const { return begin_; }
  const T* end() const { return end_; }
  const T& operator[](size_t i) const { return begin_[i]; }
  T& operator[](size_t i) { return begin_[i]; }
  T& back() { return end_[-1]; }
  std::string_view bytes() const {
    return {reinterpret_cast<const char*>(begin_), size() * sizeof(T)};
  }

  // Appends `count` values that are not initialized, and returns the first.
  T* Extend(size_t count) {
    if (static_cast<size_t>(limit_ - end_) < count) [[unlikely]]
      Grow(count);
    end_ += count;
    return end_ - count;
  }
  void push_back(T value) { *Extend(1) = value; }
  void Pop(size_t count = 1) { end_ -= count; }
  void clear() { end_ = begin_; }

 private:
  [[gnu::noinline]] void Grow(size_t count) {
    const size_t capacity = 2 * size() + count;
    auto grown = std::make_unique<T[]>(capacity);
    end_ = std::copy(begin_, end_, grown.get());
    begin_ = grown.get();
    limit_ = begin_ + capacity;
    heap_ = std::move(grown);
  }

  T inline_[N];
  T* begin_ = inline_;
  T* end_ = inline_;
  T* limit_ = inline_ + N;
  std::unique_ptr<T[]> heap_;
};

}  // namespace strida::internal

#endif  // STRIDA_TENSOR_CORE_SMALL_VECTOR_H_
