#ifndef STRIDA_TENSOR_LINALG_SPECTRAL_JACOBI_H_
#define STRIDA_TENSOR_LINALG_SPECTRAL_JACOBI_H_

// Tiny eigenproblems and SVDs by Jacobi's rotations, whose steps are the same
// for every matrix, so that each SIMD lane can have a matrix of its own.

#include <cstdint>

#include "strida/tensor/linalg/host/lanes.h"
#include "strida/tensor/linalg/host/matrix.h"
#include "strida/tensor/linalg/spectral/outcome.h"

namespace strida::internal::linalg {

// The most rows or columns.
inline constexpr int kJacobiSize = 16;

struct LaneOutcome {
  Outcome outcome = Outcome::kDone;
  int64_t lane = -1;  // The first that failed.
};

// These give what Eigh and Svd do, and overwrite `a`. Vectors whose `data` is
// null are left out.
template <typename T>
struct JacobiLoops {
  using Matrices = const Lanes<Real<T>>&;

  LaneOutcome (*eigh)(Matrices a, bool upper, Matrices values,
                      Matrices vectors);
  LaneOutcome (*svd)(Matrices a, Matrices values, Matrices u, Matrices vh);
};

template <typename T>
const JacobiLoops<T>& JacobiLoopsFor(int64_t targets);

}  // namespace strida::internal::linalg

#endif  // STRIDA_TENSOR_LINALG_SPECTRAL_JACOBI_H_
