#ifndef STRIDA_DEVICE_CPU_BYTE_CONVOLUTION_CHAIN_PROGRAM_H_
#define STRIDA_DEVICE_CPU_BYTE_CONVOLUTION_CHAIN_PROGRAM_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "absl/types/span.h"
#include "strida/device/cpu/byte_convolution/chain_loop.h"
#include "strida/device/cpu/kernels/grid.h"
#include "strida/device/cpu/kernels/kernels.h"
#include "strida/device/cpu/kernels/tile_program.h"
#include "strida/device/cpu/simd/routines.h"
#include "strida/tensor/backend/program.h"

namespace strida::internal::cpu {

// An epilogue that stays in registers. A requantization has up to twenty cheap
// ops, and a TileProgram would spend most of its time storing their results.
// What is uniform, the same all along a row, is computed beforehand.
class ChainProgram {
 public:
  // `streams` are the inputs, the product and the output, and `rows` is all of
  // their extent along `row_axis`. Nothing is returned if the program has an op
  // that chains lack, or reads what is neither uniform nor dense along rows.
  static std::optional<ChainProgram> Compile(const backend::Program& program,
                                             absl::Span<const Stream> streams,
                                             int row_axis, int64_t rows,
                                             int column_axis,
                                             const Routines& routines);

  double nanoseconds_per_element() const {
    return 0.015 * static_cast<double>(steps_.size());
  }

  int64_t uniforms_bytes() const;
  void ComputeUniforms(Bindings inputs, Scalars scalars,
                       std::byte* uniforms) const;

  // `operands` are those of `first_row`. The product needs kChainPadding.
  void Run(const Address* operands, const std::byte* uniforms,
           int64_t first_row, int64_t rows, int64_t columns) const;

 private:
  class Compiler;

  ChainLoop loop_ = nullptr;
  std::vector<ChainStep> steps_;
  std::vector<int64_t> pitches_;
  int64_t rows_ = 0;
  TileProgram uniforms_;
  std::vector<int> uniform_inputs_;
  int64_t num_uniforms_ = 0;
};

}  // namespace strida::internal::cpu

#endif  // STRIDA_DEVICE_CPU_BYTE_CONVOLUTION_CHAIN_PROGRAM_H_
