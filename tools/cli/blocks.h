#ifndef STRIDA_TOOLS_CLI_BLOCKS_H_
#define STRIDA_TOOLS_CLI_BLOCKS_H_

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/index.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/eval.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/tensor.h"

namespace strida::cli {

// Tensors are widened this many elements at a time, never as a whole.
inline constexpr int64_t kBlockElements = 1 << 16;

// The block of the vector `flat` that begins at `start`, cast to `T`.
template <Element T>
absl::StatusOr<std::vector<T>> ReadBlock(const TensorView<>& flat,
                                         int64_t start) {
  STRIDA_ASSIGN_OR_RETURN(
      const Tensor<T> block,
      Eval<T>(AsType(flat.Slice({Range(start, start + kBlockElements)}),
                     kDTypeOf<T>)));
  return block.ToVector();
}

}  // namespace strida::cli

#endif  // STRIDA_TOOLS_CLI_BLOCKS_H_
