#ifndef STRIDA_TOOLS_CLI_CAST_RANGE_H_
#define STRIDA_TOOLS_CLI_CAST_RANGE_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/tensor.h"

namespace strida::cli {

// How many elements a cast to `dtype` would do more to than round: those past
// its range, and NaN and infinities if it has none.
absl::StatusOr<int64_t> CountOutOfRange(const TensorView<>& tensor,
                                        DType dtype);

}  // namespace strida::cli

#endif  // STRIDA_TOOLS_CLI_CAST_RANGE_H_
