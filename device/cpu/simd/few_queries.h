#ifndef STRIDA_DEVICE_CPU_SIMD_FEW_QUERIES_H_
#define STRIDA_DEVICE_CPU_SIMD_FEW_QUERIES_H_

#include <cstdint>

#include "strida/device/cpu/simd/routines.h"
#include "strida/tensor/core/dtype.h"

namespace strida::internal::cpu {

// The two products of attention for a few f32 queries, which read the rows of a
// cache where they lie, in its own dtype. A row's length must be a multiple of
// `lanes`.
struct FewQueryRoutines {
  int64_t lanes = 1;
  // As GemmRoutines::dot, without `accumulate`. It fetches one of the upcoming
  // runs with each row of `b`.
  void (*score)(const GemmBlock& block) = nullptr;
  // As GemmRoutines::multiply, for a `b` that is not in panels.
  void (*weigh)(const GemmBlock& block) = nullptr;
};

// Both are null if the target has no such loops for `cache`.
FewQueryRoutines FewQueryRoutinesFor(DType cache, const Routines& routines);

}  // namespace strida::internal::cpu

#endif  // STRIDA_DEVICE_CPU_SIMD_FEW_QUERIES_H_
