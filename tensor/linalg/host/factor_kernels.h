#ifndef STRIDA_TENSOR_LINALG_HOST_FACTOR_KERNELS_H_
#define STRIDA_TENSOR_LINALG_HOST_FACTOR_KERNELS_H_

// The CPU's side of the routines in ../factor_routines.h.

#include <memory>

#include "absl/status/statusor.h"
#include "strida/tensor/backend/host.h"
#include "strida/tensor/backend/kernel.h"

namespace strida::internal::linalg {

using PrepareForHost = absl::StatusOr<std::unique_ptr<backend::HostRoutine>>(
    const backend::RoutineKernel& kernel, backend::Host& host);

PrepareForHost PrepareSolve;  // With one input, it inverts.
PrepareForHost PrepareSolveTriangular;
PrepareForHost PrepareDet;  // With two outputs, they are those of SlogDet.
PrepareForHost PrepareCholesky;
PrepareForHost PrepareLu;
PrepareForHost PrepareQr;

}  // namespace strida::internal::linalg

#endif  // STRIDA_TENSOR_LINALG_HOST_FACTOR_KERNELS_H_
