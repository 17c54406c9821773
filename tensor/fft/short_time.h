#ifndef STRIDA_TENSOR_FFT_SHORT_TIME_H_
#define STRIDA_TENSOR_FFT_SHORT_TIME_H_

// The short-time Fourier transform and its inverse, as torch.stft and
// torch.istft define them, with any number of batch axes.

#include <cstdint>
#include <optional>

#include "strida/tensor/expr.h"
#include "strida/tensor/ops/manipulation.h"

namespace strida::fft {

struct StftOptions {
  // From one frame's start to the next one's. By default n_fft / 4.
  std::optional<int64_t> hop = {};
  // At most n_fft weights, centered in the frame. By default all are 1.
  std::optional<Expr> window = {};
  // Whether the signal is first padded by n_fft / 2 at each end, in `pad_mode`.
  bool center = true;
  PadMode pad_mode = PadMode::kReflect;
  // Whether the result is divided by the root of n_fft.
  bool normalized = false;
  // Whether only the first n_fft / 2 + 1 frequencies are given. By default they
  // are, unless the signal or the window is complex.
  std::optional<bool> onesided = {};
};

// The spectra, [..., frequencies, frames], of the whole frames of `n_fft`
// samples in `x`, [..., samples].
Expr Stft(const Expr& x, int64_t n_fft, const StftOptions& options = {});

// The first four are those that Stft was given.
struct IstftOptions {
  std::optional<int64_t> hop = {};
  std::optional<Expr> window = {};
  bool center = true;
  bool normalized = false;
  // The result is cropped, or padded with zeros, to so many samples.
  std::optional<int64_t> length = {};
  // Whether the result is complex, which takes all n_fft frequencies.
  bool return_complex = false;
};

// The inverse of Stft, by overlapping and adding. `spectra` have n_fft
// frequencies or n_fft / 2 + 1. Evaluation fails if the windows leave a sample
// uncovered: that is, if their squares add up to less than 1e-11 there.
Expr Istft(const Expr& spectra, int64_t n_fft,
           const IstftOptions& options = {});

}  // namespace strida::fft

#endif  // STRIDA_TENSOR_FFT_SHORT_TIME_H_
