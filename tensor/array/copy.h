#ifndef STRIDA_TENSOR_ARRAY_COPY_H_
#define STRIDA_TENSOR_ARRAY_COPY_H_

#include "absl/status/status.h"
#include "strida/tensor/array/handle.h"

namespace strida::internal {

// Copies every element, bit for bit. The two have one device, dtype and shape,
// and `to` overlaps neither `from` nor itself.
absl::Status CopyElements(const TensorCore& from, const TensorCore& to);

}  // namespace strida::internal

#endif  // STRIDA_TENSOR_ARRAY_COPY_H_
