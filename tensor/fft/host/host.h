#ifndef STRIDA_TENSOR_FFT_HOST_HOST_H_
#define STRIDA_TENSOR_FFT_HOST_HOST_H_

#include <memory>

#include "absl/status/statusor.h"
#include "strida/tensor/backend/host.h"
#include "strida/tensor/backend/kernel.h"

namespace strida::fft::internal {

// A Transform on the CPU.
absl::StatusOr<std::unique_ptr<backend::HostRoutine>> PrepareForHost(
    const backend::RoutineKernel& kernel, backend::Host& host);

}  // namespace strida::fft::internal

#endif  // STRIDA_TENSOR_FFT_HOST_HOST_H_
