#include "strida/device/testing/arrangement.h"

#include <cstdint>
#include <string_view>

#include "strida/tensor/core/layout.h"
#include "strida/tensor/core/shape.h"

namespace strida::conformance {

using enum Arrangement;

Arrangement ForOutput(Arrangement arrangement) {
  if (arrangement == kBroadcastFirst) return kContiguous;
  return arrangement == kBroadcastLast ? kTransposed : arrangement;
}

std::string_view NameOf(Arrangement arrangement) {
  constexpr std::string_view kNames[] = {
      "contiguous", "offset",  "transposed",      "reversed",
      "padded",     "stepped", "broadcast-first", "broadcast-last"};
  return kNames[static_cast<int>(arrangement)];
}

Placement Place(const Shape& shape, Arrangement arrangement) {
  constexpr int64_t kMargin = 64;
  const int rank = shape.rank();
  Layout layout{shape, Dims(rank), kMargin + (arrangement == kOffset ? 1 : 0)};
  int64_t span = arrangement == kStepped ? 2 : 1;
  for (int i = 0; i < rank; ++i) {
    const int axis = arrangement == kTransposed ? i : rank - 1 - i;
    if ((arrangement == kBroadcastFirst && axis == 0) ||
        (arrangement == kBroadcastLast && axis == rank - 1)) {
      continue;
    }
    layout.strides[axis] = arrangement == kReversed ? -span : span;
    span = span * shape[axis] + (arrangement == kPadded ? 3 : 0);
  }
  if (arrangement == kReversed) layout.offset += span - 1;
  return {layout, span + 2 * kMargin + 1};
}

}  // namespace strida::conformance
