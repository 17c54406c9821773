#ifndef STRIDA_TENSOR_LINALG_HOST_LANE_LOOPS_H_
#define STRIDA_TENSOR_LINALG_HOST_LANE_LOOPS_H_

// Factorizations of small matrices, one in each SIMD lane. They compute what
// the blocked ones do, and no lane's values affect another's.

#include <cstdint>

#include "strida/tensor/linalg/host/lanes.h"

namespace strida::internal::linalg {

template <typename R>
struct LaneLoops {
  using Matrices = const Lanes<R>&;

  // Leaves L and U in `a`, and L^-1 P b in `b`, which may have no columns. The
  // real row `swaps` gets the number of the row that each step exchanged.
  void (*eliminate)(Matrices a, Matrices b, Matrices swaps);
  // x = t^-1 b, where `x` may be `b`.
  void (*substitute)(Matrices t, bool upper, bool unit_diagonal, Matrices b,
                     Matrices x);
  // Leaves a pivot of 0 or less on the diagonal of `l` as 0.
  void (*cholesky)(Matrices a, Matrices l);
  // Overwrites `a`, and the row `tau` of min(m, n).
  void (*qr)(Matrices a, Matrices tau, Matrices q, Matrices r);
};

// Index 1 is for complex numbers.
struct AllLaneLoops {
  LaneLoops<float> f32[2];
  LaneLoops<double> f64[2];
};

// For Host::simd_targets().
const AllLaneLoops& LaneLoopsFor(int64_t targets);

}  // namespace strida::internal::linalg

#endif  // STRIDA_TENSOR_LINALG_HOST_LANE_LOOPS_H_
