#ifndef STRIDA_TENSOR_LINALG_SPECTRAL_KERNELS_H_
#define STRIDA_TENSOR_LINALG_SPECTRAL_KERNELS_H_

// The CPU's routines for spectral.h. A decomposition's first output is its
// values, and its vectors follow if they are wanted.

#include <memory>

#include "absl/status/statusor.h"
#include "strida/tensor/backend/host.h"
#include "strida/tensor/backend/kernel.h"

namespace strida::internal::linalg {

using PreparedRoutine = absl::StatusOr<std::unique_ptr<backend::HostRoutine>>;

PreparedRoutine PrepareEig(const backend::RoutineKernel& kernel,
                           backend::Host& host);
// Its attribute is whether to read the upper triangle.
PreparedRoutine PrepareEigh(const backend::RoutineKernel& kernel,
                            backend::Host& host);
PreparedRoutine PrepareSvd(const backend::RoutineKernel& kernel,
                           backend::Host& host);
// From a, b and the tolerance to x, the residuals, the values and an i64 rank.
PreparedRoutine PrepareLstsq(const backend::RoutineKernel& kernel,
                             backend::Host& host);

}  // namespace strida::internal::linalg

#endif  // STRIDA_TENSOR_LINALG_SPECTRAL_KERNELS_H_
