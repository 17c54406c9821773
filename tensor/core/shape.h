#ifndef STRIDA_TENSOR_CORE_SHAPE_H_
#define STRIDA_TENSOR_CORE_SHAPE_H_

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iosfwd>
#include <iterator>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/tensor/core/dtype.h"

namespace strida {

inline constexpr int kMaxRank = 64;

// One integer for each axis: extents, strides or coordinates.
using Dims = absl::InlinedVector<int64_t, 6>;

namespace internal {

template <typename T>
concept Integer = std::integral<T> && !std::same_as<T, bool>;

// An integer of any type.
struct Extent {
  template <Integer T>
  constexpr Extent(T extent)  // NOLINT(google-explicit-constructor)
      : value(static_cast<int64_t>(extent)),
        too_large(extent > 0 &&
                  (value <= 0 || static_cast<T>(value) != extent)) {}
  int64_t value;
  bool too_large;
};

template <typename T>
concept OptsIntoShape = requires(const T& value) { StridaShape(value); };

template <typename T>
concept IntegerRange =
    requires(const T& range) { std::end(range); } &&
    Integer<
        std::remove_cvref_t<decltype(*std::begin(std::declval<const T&>()))>> &&
    !std::convertible_to<const T&, std::string_view> && !OptsIntoShape<T>;

template <typename T>
inline constexpr bool kIsIntegerTuple = false;
template <Integer... T>
inline constexpr bool kIsIntegerTuple<std::tuple<T...>> = true;
template <Integer A, Integer B>
inline constexpr bool kIsIntegerTuple<std::pair<A, B>> = true;

}  // namespace internal

// The extents of a tensor's axes. These convert to it:
//
//   {}                          rank 0: one element
//   5                           rank 1, from an integer of any type
//   {2, rows.size()}            integers of any mix of types
//   array, vector, span, tuple  of integers, of any length
//   a type of your own          given `Shape StridaShape(const Yours&)` in its
//                               namespace
//
// Conversion checks nothing; the function that takes the shape does. A value
// type, with a value's thread safety.
class Shape {
 public:
  using value_type = int64_t;
  using const_iterator = const int64_t*;

  Shape() = default;
  // NOLINTBEGIN(google-explicit-constructor)
  Shape(Dims dims) : dims_(std::move(dims)) {}
  Shape(std::initializer_list<internal::Extent> extents) {
    for (const internal::Extent extent : extents) Append(extent);
  }
  template <internal::Integer T>
  Shape(T extent) {
    Append(extent);
  }
  template <internal::IntegerRange Range>
  Shape(const Range& extents) {
    for (const auto extent : extents) Append(extent);
  }
  template <typename Tuple>
    requires internal::kIsIntegerTuple<Tuple>
  Shape(const Tuple& extents) {
    std::apply([&](auto... extent) { (Append(extent), ...); }, extents);
  }
  template <internal::OptsIntoShape T>
  Shape(const T& value) : Shape(StridaShape(value)) {}
  // NOLINTEND(google-explicit-constructor)

  int rank() const { return static_cast<int>(dims_.size()); }
  int64_t operator[](int64_t axis) const {
    return dims_[static_cast<size_t>(axis)];
  }
  const Dims& dims() const { return dims_; }
  const_iterator begin() const { return dims_.data(); }
  const_iterator end() const { return dims_.data() + dims_.size(); }

  // OK if the rank is at most kMaxRank, no extent is negative, and the product
  // of the non-zero extents and `element_size` fits in an int64.
  absl::Status Validate(int64_t element_size = 1) const;

  // The product of the extents of a valid shape.
  int64_t num_elements() const {
    int64_t count = 1;
    for (const int64_t extent : dims_) count *= extent;
    return count;
  }

  // The valid shape of `count` elements that this one asks for, with its -1, if
  // it has one, inferred.
  absl::StatusOr<Shape> Infer(int64_t count) const;

  // "[2,3]".
  std::string ToString() const;

  friend bool operator==(const Shape& a, const Shape& b) {
    return a.dims_ == b.dims_ && a.too_large_ == b.too_large_;
  }
  template <typename H>
  friend H AbslHashValue(H state, const Shape& shape) {
    return H::combine(std::move(state), shape.dims_);
  }
  template <typename Sink>
  friend void AbslStringify(Sink& sink, const Shape& shape) {
    sink.Append(shape.ToString());
  }
  friend std::ostream& operator<<(std::ostream& stream, const Shape& shape);

 private:
  void Append(internal::Extent extent) {
    dims_.push_back(extent.too_large ? INT64_MAX : extent.value);
    too_large_ |= extent.too_large;
  }

  Dims dims_;
  bool too_large_ = false;  // An extent did not fit in an int64.
};

// The shape that `a` and `b` broadcast to, by NumPy's rule.
absl::StatusOr<Shape> BroadcastShapes(const Shape& a, const Shape& b);

namespace internal {

// `axis` in [0, rank), counting from the end if it is negative.
absl::StatusOr<int> NormalizeAxis(int64_t axis, int rank);
// first, first + 1, ..., end - 1.
Dims AxisRange(int64_t first, int64_t end);
// The axes in [0, rank) that are not among `excluded`, in order.
Dims AxesExcept(int64_t rank, absl::Span<const int64_t> excluded);

// "f32[2,3]", as error messages name a tensor.
std::string TypeString(DType dtype, const Shape& shape);

}  // namespace internal
}  // namespace strida

#endif  // STRIDA_TENSOR_CORE_SHAPE_H_
