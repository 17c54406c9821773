#ifndef STRIDA_DEVICE_TESTING_ARRANGEMENT_H_
#define STRIDA_DEVICE_TESTING_ARRANGEMENT_H_

#include <cstdint>
#include <string_view>

#include "strida/tensor/core/layout.h"
#include "strida/tensor/core/shape.h"

namespace strida::conformance {

// How a test's operand lies in its buffer.
enum class Arrangement : uint8_t {
  kContiguous,
  kOffset,      // Contiguous, one element past an aligned address.
  kTransposed,  // Column-major.
  kReversed,    // Every stride is negative.
  kPadded,      // With a gap after each row.
  kStepped,     // With a gap after each element.
  // For inputs only: the first or the last stride is 0.
  kBroadcastFirst,
  kBroadcastLast,
};

inline constexpr Arrangement kInputArrangements[] = {
    Arrangement::kContiguous,     Arrangement::kOffset,
    Arrangement::kTransposed,     Arrangement::kReversed,
    Arrangement::kPadded,         Arrangement::kStepped,
    Arrangement::kBroadcastFirst, Arrangement::kBroadcastLast};

// One that an output may have, so that a test varies both in one loop.
Arrangement ForOutput(Arrangement arrangement);

std::string_view NameOf(Arrangement arrangement);

// A layout with unused elements before and after it, in a buffer of `capacity`.
struct Placement {
  Layout layout;
  int64_t capacity;
};
Placement Place(const Shape& shape, Arrangement arrangement);

}  // namespace strida::conformance

#endif  // STRIDA_DEVICE_TESTING_ARRANGEMENT_H_
