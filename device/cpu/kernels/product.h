#ifndef STRIDA_DEVICE_CPU_KERNELS_PRODUCT_H_
#define STRIDA_DEVICE_CPU_KERNELS_PRODUCT_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "absl/status/status.h"
#include "strida/device/cpu/kernels/grid.h"
#include "strida/device/cpu/kernels/kernels.h"
#include "strida/device/cpu/kernels/packer.h"
#include "strida/device/cpu/kernels/tile_program.h"
#include "strida/device/cpu/kernels/zero_points.h"
#include "strida/device/cpu/runtime/context.h"
#include "strida/device/cpu/simd/narrow_gemm.h"
#include "strida/device/cpu/simd/routines.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/core/shape.h"

namespace strida::internal::cpu {

// A batched matrix product with its epilogue. A thread takes a block of the
// output and packs its own part of `b`, so threads never wait for each other.
// A subclass says where `b` comes from.
class Product : public CpuKernel {
 public:
  struct Problem {
    Dims batch;
    int64_t m, n, k;
    // Over the axes [batch, m, n]: a, b, their zero points, the epilogue's
    // inputs, the output and then any positions that the subclass wants, which
    // start at 0.
    std::vector<Stream> streams;
    int64_t a_depth_stride;  // Along k.
    bool b_is_bound_first;
    // The most of k that one pass takes. It fixes the order of summation.
    int64_t max_depth;
    bool uses_dot;
    // Whether blocks of `b` are packed, and so should fit in L2.
    bool packs_b;
    // Whether Right::upcoming is set, and so shares L2 with them.
    bool fetches_b;
    // Whether LoadRight does no work, so that small blocks cost little.
    bool b_lies_ready = false;
    bool has_a_zero = false;
    bool has_b_zero = false;
  };

  absl::Status Run(Bindings operands, Scalars scalars) const final;

 protected:
  // One pass over the block of `b` that starts at `depth` and `column`.
  struct Pass {
    const Address* addresses;  // Of Problem::streams, at the block's corner.
    int64_t depth, column;
    int64_t k, n;
    std::byte* scratch;
  };
  // A block of `b`, as GemmBlock takes it, with perhaps a last panel elsewhere.
  struct Right {
    const std::byte* data;
    int64_t pitch;
    int64_t panel_stride;
    const std::byte* last_panel = nullptr;
    Runs upcoming = {};
  };

  Product(DType dtype, Context& context)
      : Product(dtype, dtype, nullptr, context) {}
  // Without `narrow`, both sides are widened to the dtype of the sums.
  Product(DType a, DType b, const NarrowGemm* narrow, Context& context);

  absl::Status Plan(const Problem& problem, const backend::Epilogue& epilogue);
  virtual Right LoadRight(const Pass& pass) const = 0;

  Right Panels(const std::byte* data, int64_t k, Runs upcoming = {}) const;
  const Problem& problem() const { return problem_; }
  const Packer& a_packer() const { return a_packer_; }
  const Packer& packer() const { return packer_; }  // For `b`.
  int64_t depth_step() const { return depth_step_; }
  Context& context() const { return context_; }

 private:
  ZeroPoints::Options DescribeZeroPoints() const;
  void ChooseBlocks(const Problem& problem);
  absl::Status PlanEpilogue(const Problem& problem,
                            const backend::Epilogue& epilogue);
  void RunBlock(const Grid::Cursor& at,
                std::optional<TileProgram::Runner>& epilogue,
                std::byte* scratch) const;
  void Multiply(GemmBlock block, const Right& right) const;

  Context& context_;
  const NarrowGemm* const narrow_;
  const Packer a_packer_;
  const Packer packer_;
  const DType sum_dtype_;
  const int64_t sum_size_;
  Problem problem_;
  size_t inputs_ = 0;  // The places of the epilogue's among the streams.
  size_t output_ = 0;
  Dims row_strides_;  // Of each stream's Address.
  int64_t depth_step_ = 0;
  int64_t block_rows_ = 0;
  int64_t block_columns_ = 0;
  int64_t strip_rows_ = 0;  // Staged, multiplied and finished at a time.
  bool stages_a_ = false;
  bool sums_in_output_ = false;
  int64_t sums_pitch_ = 0;
  std::optional<ZeroPoints> zero_points_;
  std::optional<TileProgram> epilogue_;
  Grid grid_;
  int rows_ = 0;  // Axes of the grid.
  int columns_ = 0;
  int64_t a_scratch_ = 0;  // Offsets in scratch.
  int64_t b_scratch_ = 0;
  int64_t sums_scratch_ = 0;
  int64_t zeros_scratch_ = 0;
  Job job_{};
};

}  // namespace strida::internal::cpu

#endif  // STRIDA_DEVICE_CPU_KERNELS_PRODUCT_H_
