#ifndef STRIDA_TENSOR_FFT_HOST_CHIRP_H_
#define STRIDA_TENSOR_FFT_HOST_CHIRP_H_

#include <complex>
#include <cstdint>

#include "absl/status/statusor.h"
#include "strida/tensor/fft/host/tables.h"

namespace strida::fft::internal {

// Bluestein's algorithm turns a transform of any length n into two of a
// convenient length m, at least 2n - 2:
//   fft(x) = chirp * unscaled_ifft(spectrum * fft(chirp * x, m))[:n]
struct Chirp {
  static absl::StatusOr<Chirp> Create(int64_t n, int64_t m,
                                      int64_t simd_targets);

  Tables tables;
  std::complex<double>* chirp = nullptr;
  std::complex<double>* spectrum = nullptr;
};

}  // namespace strida::fft::internal

#endif  // STRIDA_TENSOR_FFT_HOST_CHIRP_H_
