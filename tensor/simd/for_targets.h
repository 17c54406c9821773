#ifndef STRIDA_TENSOR_SIMD_FOR_TARGETS_H_
#define STRIDA_TENSOR_SIMD_FOR_TARGETS_H_

#include <cstdint>

#include "hwy/highway.h"

// The body of a function that returns `kRoutines` of the best target that this
// file is compiled for, among a CPU device's `targets`. Highway gives better
// targets lower bits.
#define STRIDA_RETURN_BEST_ROUTINES(targets)        \
  const int64_t usable = (targets) & (HWY_TARGETS); \
  HWY_VISIT_TARGETS(STRIDA_RETURN_IF_BEST)          \
  return HWY_STATIC_DISPATCH(kRoutines);
#define STRIDA_RETURN_IF_BEST(TARGET, N) \
  if ((usable & -usable) == (TARGET)) return N::kRoutines;

#endif  // STRIDA_TENSOR_SIMD_FOR_TARGETS_H_
