#ifndef STRIDA_DEVICE_CPU_SIMD_NARROW_GEMM_H_
#define STRIDA_DEVICE_CPU_SIMD_NARROW_GEMM_H_

#include <cstdint>

#include "strida/device/cpu/simd/routines.h"
#include "strida/tensor/core/dtype.h"

namespace strida::internal::cpu {

// The loops of a product that reads `b` as f16, bf16 or bytes. Floats are
// summed in f32, and bytes in i32, which wraps.
struct NarrowGemm {
  // What they read. Of two kinds of byte, one is signed and one is not.
  DType a, b;
  // Panels are dense arrays [k / run, panel_width, run]. For `multiply`, they
  // and the rows of `a` are padded with zeros to whole runs.
  int64_t run;
  // Has `multiply`, `pack`, and a `dot` that expects `b` to have the more rows.
  GemmRoutines gemm;

  // These are for bytes.
  // As `multiply`, adding the one row `start` to each in place of `c`.
  void (*multiply_from)(const GemmBlock& block, const void* start);
  // Flips their top bits, which moves them by 128 to the other kind.
  Loop flip;
};

// The loops for `a` by `b`, or null. How they lay out panels depends on `b`
// alone. `a` may have to be widened or flipped first.
const NarrowGemm* FindNarrowGemm(DType a, DType b, const Routines& routines);

}  // namespace strida::internal::cpu

#endif  // STRIDA_DEVICE_CPU_SIMD_NARROW_GEMM_H_
