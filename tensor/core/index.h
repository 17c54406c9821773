#ifndef STRIDA_TENSOR_CORE_INDEX_H_
#define STRIDA_TENSOR_CORE_INDEX_H_

#include <cstdint>
#include <optional>

#include "strida/tensor/core/shape.h"

namespace strida {

// Python's `start:stop:step`. Write `{}` for a bound that is left out:
// `Range({}, {}, -1)` is `::-1`. Bounds are clamped, as in Python.
struct Range {
  constexpr Range(std::optional<int64_t> start, std::optional<int64_t> stop,
                  int64_t step = 1)
      : start(start), stop(stop), step(step) {}

  std::optional<int64_t> start;
  std::optional<int64_t> stop;
  int64_t step;
};

namespace internal {
enum class IndexKind : uint8_t { kPosition, kRange, kNewAxis, kEllipsis };
struct IndexAccess;
}  // namespace internal

// One entry of a NumPy subscript: an integer, a Range or a constant below.
// `x[-1, 2:8:2, None, ...]` reads
// `x.Slice({-1, Range(2, 8, 2), kNewAxis, kEllipsis})`.
class Index {
 public:
  // NOLINTBEGIN(google-explicit-constructor)
  template <internal::Integer T>
  constexpr Index(T position)
      : kind_(internal::IndexKind::kPosition),
        range_(internal::Extent(position).too_large
                   ? INT64_MAX
                   : static_cast<int64_t>(position),
               {}) {}
  constexpr Index(Range range)
      : kind_(internal::IndexKind::kRange), range_(range) {}
  // NOLINTEND(google-explicit-constructor)
  constexpr explicit Index(internal::IndexKind kind)
      : kind_(kind), range_({}, {}) {}

 private:
  friend struct internal::IndexAccess;

  internal::IndexKind kind_;
  Range range_;  // A position is held as `start`.
};

inline constexpr Index kAll(internal::IndexKind::kRange);
inline constexpr Index kNewAxis(internal::IndexKind::kNewAxis);
inline constexpr Index kEllipsis(internal::IndexKind::kEllipsis);

}  // namespace strida

#endif  // STRIDA_TENSOR_CORE_INDEX_H_
