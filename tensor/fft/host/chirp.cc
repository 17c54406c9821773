#include "strida/tensor/fft/host/chirp.h"

#include <complex>
#include <cstddef>
#include <cstdint>

#include "absl/status/statusor.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/fft/host/lines.h"
#include "strida/tensor/fft/host/method.h"
#include "strida/tensor/fft/host/panel.h"
#include "strida/tensor/fft/host/split_transform.h"
#include "strida/tensor/fft/host/tables.h"

namespace strida::fft::internal {

absl::StatusOr<Chirp> Chirp::Create(int64_t n, int64_t m,
                                    int64_t simd_targets) {
  using Number = std::complex<double>;
  Chirp result;
  STRIDA_ASSIGN_OR_RETURN(result.chirp, result.tables.New<Number>(n));
  STRIDA_ASSIGN_OR_RETURN(result.spectrum, result.tables.New<Number>(m));
  Tables temporaries;
  STRIDA_ASSIGN_OR_RETURN(Number* const kernel, temporaries.New<Number>(m));
  for (int64_t j = 0, square = 0; j < n; ++j) {
    result.chirp[j] = Root(square, 2 * n);
    kernel[j] = kernel[(m - j) % m] = std::conj(result.chirp[j]);
    square = (square + 2 * j + 1) % (2 * n);
  }

  SplitTransform<double> transform;
  STRIDA_RETURN_IF_ERROR(transform.Prepare(m, BestSplit(m, kLanes<double>),
                                           simd_targets, temporaries));
  STRIDA_ASSIGN_OR_RETURN(
      Element<double>* const panel,
      temporaries.New<Element<double>>(transform.panel_size()));
  const auto line = [&](Number* data) {
    return Interleaved(reinterpret_cast<double*>(data), m);
  };
  STRIDA_RETURN_IF_ERROR(
      transform.Run({line(kernel), line(result.spectrum)}, nullptr,
                    OnThisThread{reinterpret_cast<std::byte*>(panel)}));

  // The spectrum is symmetric, and its rounding errors are not.
  for (int64_t k = 0; k <= m / 2; ++k) {
    Number &low = result.spectrum[k], &high = result.spectrum[(m - k) % m];
    low = high = (low + high) / static_cast<double>(2 * m);
  }
  return result;
}

}  // namespace strida::fft::internal
