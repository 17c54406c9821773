#ifndef STRIDA_TENSOR_QUANTIZED_CHECKS_H_
#define STRIDA_TENSOR_QUANTIZED_CHECKS_H_

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "strida/tensor/backend/block_format.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/shape.h"

namespace strida::internal {

// `format` if it can describe that axis of `shape`, with a block that covers
// the axis brought to a size that kernels take.
absl::StatusOr<BlockFormat> CheckedFormat(BlockFormat format,
                                          const Shape& shape, int axis);
absl::Status CheckScaleDType(DType dtype);

}  // namespace strida::internal

#endif  // STRIDA_TENSOR_QUANTIZED_CHECKS_H_
