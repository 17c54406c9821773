#ifndef STRIDA_TENSOR_FFT_FFT_H_
#define STRIDA_TENSOR_FFT_FFT_H_

// Discrete Fourier transforms of any length, as in numpy.fft. They compute in
// f64 for f64, c128 and integers of 32 bits or more, and otherwise in f32.

#include <cstdint>
#include <optional>

#include "strida/tensor/backend/device.h"
#include "strida/tensor/core/axes.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/expr.h"

namespace strida::fft {

// Which direction is divided by the length. kOrtho divides both by its root.
enum class Norm : uint8_t { kBackward, kOrtho, kForward };

struct Options {
  // The transform's length, for which the input is cropped or padded with zeros
  // at its end. By default the axis's extent m, or for Irfft and Hfft 2(m - 1).
  std::optional<int64_t> n = {};
  int64_t axis = -1;
  Norm norm = Norm::kBackward;
};

// y[k] = sum(x[j] * exp(-2 pi i j k / n)), of real or complex `x`.
Expr Fft(const Expr& x, const Options& options = {});
// The inverse of Fft.
Expr Ifft(const Expr& x, const Options& options = {});
// The first n / 2 + 1 numbers of the Fft of real `x`.
Expr Rfft(const Expr& x, const Options& options = {});
// The inverse of Rfft: n reals from the first n / 2 + 1 numbers. It ignores the
// imaginary parts of the first and, for an even n, of the last.
Expr Irfft(const Expr& x, const Options& options = {});
// The Fft, which is real, of the Hermitian sequence that starts with `x`.
Expr Hfft(const Expr& x, const Options& options = {});
// The inverse of Hfft, of real `x`.
Expr Ihfft(const Expr& x, const Options& options = {});

struct NdOptions {
  // Options::n for each of `axes`, where -1 is the axis's extent.
  Integers s = {};
  // Distinct. By default the last axes, one for each of `s`, or else all.
  Axes axes = {};
  Norm norm = Norm::kBackward;
};

// Fft along each of the axes.
Expr Fftn(const Expr& x, const NdOptions& options = {});
// The inverse of Fftn.
Expr Ifftn(const Expr& x, const NdOptions& options = {});
// Rfft along the last of the axes, and Fft along the others.
Expr Rfftn(const Expr& x, const NdOptions& options = {});
// The inverse of Rfftn.
Expr Irfftn(const Expr& x, const NdOptions& options = {});

// The frequency of each result of Fft, for `n` samples that are `spacing`
// apart: 0, 1, ..., and then ..., -2, -1, each over n * spacing.
Expr FftFreq(int64_t n, double spacing, DType dtype, const Device& device);
// The same for Rfft: 0, 1, ..., n / 2, each over n * spacing.
Expr RfftFreq(int64_t n, double spacing, DType dtype, const Device& device);

// Rotates `axes`, by default all, so that frequency 0 is in the middle.
Expr FftShift(const Expr& x, const Axes& axes = {});
// The inverse of FftShift.
Expr IfftShift(const Expr& x, const Axes& axes = {});

}  // namespace strida::fft

#endif  // STRIDA_TENSOR_FFT_FFT_H_
