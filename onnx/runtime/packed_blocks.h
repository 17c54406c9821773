#ifndef STRIDA_ONNX_RUNTIME_PACKED_BLOCKS_H_
#define STRIDA_ONNX_RUNTIME_PACKED_BLOCKS_H_

// The forms in which a device holds constant integer codes of up to 8 bits.
// `blocks` is on the host.

#include <optional>

#include "absl/status/statusor.h"
#include "strida/onnx/runtime/operators/blocks.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/quantized/quantized_tensor.h"

namespace strida::onnx::internal {

// A matrix for products that sum along `axis`, and for taking lines that run
// along it. Nothing if its blocks do not suit that. The codes that it is given
// are freed early, if nothing else holds them.
absl::StatusOr<std::optional<QuantizedTensor>> PackMatrix(Blocks blocks,
                                                          int axis,
                                                          const Device& device);

// Any other, which each run dequantizes. Codes of up to 4 bits share their
// bytes if `in_pairs`, and are then all unpacked to read any.
absl::StatusOr<Blocks> CopyBlocks(const Blocks& blocks, bool in_pairs,
                                  const Device& device);

}  // namespace strida::onnx::internal

#endif  // STRIDA_ONNX_RUNTIME_PACKED_BLOCKS_H_
