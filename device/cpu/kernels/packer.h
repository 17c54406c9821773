#ifndef STRIDA_DEVICE_CPU_KERNELS_PACKER_H_
#define STRIDA_DEVICE_CPU_KERNELS_PACKER_H_

#include <cstddef>
#include <cstdint>

#include "strida/device/cpu/kernels/grid.h"
#include "strida/device/cpu/simd/narrow_gemm.h"
#include "strida/device/cpu/simd/routines.h"
#include "strida/tensor/core/dtype.h"

namespace strida::internal::cpu {

// Brings blocks of a matrix, of any strides, into the layouts and the dtype
// that GemmRoutines read.
class Packer {
 public:
  using Matrix = Strided<Address>;

  // For a product in the dtype that `dtype` is computed in.
  Packer(DType dtype, const Routines& routines);
  // For a side of a narrow product, which reads it as `target`.
  Packer(DType dtype, DType target, const NarrowGemm& narrow,
         const Routines& routines);

  const GemmRoutines& gemm() const { return gemm_; }
  DType source_dtype() const { return source_dtype_; }
  DType dtype() const { return dtype_; }
  // Whether elements change, which for bytes means that they are flipped.
  bool widens() const { return convert_ != nullptr; }
  int64_t run() const { return run_; }                  // As NarrowGemm::run.
  int64_t source_size() const { return source_size_; }  // Of an element.
  int64_t size() const { return size_; }

  // Whether rows of that stride can be read where they lie.
  bool IsReady(int64_t column_stride) const {
    return column_stride == 1 && !widens();
  }
  // The most of k that one pass takes, so that a tile's rows of `a` and one
  // panel fit in L1 together. A k a little beyond that is taken whole.
  static int64_t PackedDepth(int64_t k) { return k <= 384 ? k : 256; }
  // The step that cuts `k` into the fewest passes of at most `most`, evenly.
  static int64_t DepthStep(int64_t k, int64_t most);
  // A pitch for rows of that length that spreads them over the cache's sets.
  int64_t Pitch(int64_t columns) const;
  // The elements in the panels of a matrix.
  int64_t PanelElements(int64_t rows, int64_t columns) const;
  // The scratch that the functions below need to give that many elements.
  int64_t ScratchBytes(int64_t elements) const;

  // Writes contiguous rows, Pitch(columns) apart, padded to whole runs.
  void Stage(const Matrix& from, int64_t rows, int64_t columns,
             std::byte* scratch) const;
  // Writes dense panels, one after another.
  void Pack(const Matrix& from, int64_t rows, int64_t columns,
            std::byte* scratch) const;

  // For other layouts: `elements` of the source's dtype are written at
  // Source(), and Finish leaves them widened at `scratch`.
  std::byte* Source(int64_t elements, std::byte* scratch) const;
  void Finish(int64_t elements, std::byte* scratch) const;
  // For whole granules that lie in their layout already.
  void Widen(const std::byte* from, int64_t elements,
             std::byte* scratch) const {
    convert_(scratch, from, nullptr, nullptr, elements, 0);
  }
  CopyTile copy() const { return copy_; }

 private:
  void PackRuns(const Matrix& from, int64_t rows, int64_t columns,
                std::byte* scratch) const;

  const GemmRoutines& gemm_;
  CopyTile copy_;
  CopyTile copy_runs_ = nullptr;
  Loop convert_;
  DType source_dtype_;
  DType dtype_;
  int64_t source_size_;
  int64_t size_;
  int64_t run_ = 1;
};

}  // namespace strida::internal::cpu

#endif  // STRIDA_DEVICE_CPU_KERNELS_PACKER_H_
