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

// One entry of a NumPy subscript. `x[-1, 2:8:2, None, ...]` reads
// `x.Slice({-1, Range(2, 8, 2), kNewAxis, kEllipsis})`.
struct Index {
  enum class Kind : uint8_t { kPosition, kRange, kNewAxis, kEllipsis };

  // NOLINTBEGIN(google-explicit-constructor)
  template <internal::Integer T>
  constexpr Index(T position)
      : kind(Kind::kPosition),
        range(Shape::Extent(position).too_large
                  ? INT64_MAX
                  : static_cast<int64_t>(position),
              {}) {}
  constexpr Index(Range range) : kind(Kind::kRange), range(range) {}
  // NOLINTEND(google-explicit-constructor)
  constexpr explicit Index(Kind kind) : kind(kind), range({}, {}) {}

  Kind kind;
  Range range;  // A position is held as `start`.
};

inline constexpr Index kAll(Index::Kind::kRange);
inline constexpr Index kNewAxis(Index::Kind::kNewAxis);
inline constexpr Index kEllipsis(Index::Kind::kEllipsis);

}  // namespace strida

#endif  // STRIDA_TENSOR_CORE_INDEX_H_
