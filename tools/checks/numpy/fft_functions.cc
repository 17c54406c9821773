#include "strida/tools/checks/numpy/fft_functions.h"

#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "strida/tensor/fft/fft.h"
#include "strida/tensor/fft/short_time.h"
#include "strida/tensor/ops.h"
#include "strida/tools/checks/numpy/bind.h"

namespace strida::numpy_check {
namespace {

using Size = std::optional<int64_t>;

template <Expr (*kTransform)(const Expr&, const fft::Options&)>
Expr Along(const Expr& x, Size n, int64_t axis, fft::Norm norm) {
  return kTransform(x, {n, axis, norm});
}

template <Expr (*kTransform)(const Expr&, const fft::NdOptions&)>
Expr Over(const Expr& x, const std::optional<Integers>& s, const Axes& axes,
          fft::Norm norm) {
  return kTransform(x, {s.value_or(Integers()), axes, norm});
}

Expr Stft(const Expr& x, int64_t n_fft, Size hop,
          const std::optional<Expr>& window, bool center, PadMode pad_mode,
          bool normalized, std::optional<bool> onesided) {
  return fft::Stft(x, n_fft,
                   {hop, window, center, pad_mode, normalized, onesided});
}

Expr Istft(const Expr& spectra, int64_t n_fft, Size hop,
           const std::optional<Expr>& window, bool center, bool normalized,
           Size length, bool return_complex) {
  return fft::Istft(spectra, n_fft,
                    {hop, window, center, normalized, length, return_complex});
}

}  // namespace

std::vector<std::pair<std::string_view, Function>> FftFunctions() {
  return {
      {"fft", Bind(Along<fft::Fft>)},      {"fftfreq", Bind(fft::FftFreq)},
      {"fftn", Bind(Over<fft::Fftn>)},     {"fftshift", Bind(fft::FftShift)},
      {"hfft", Bind(Along<fft::Hfft>)},    {"ifft", Bind(Along<fft::Ifft>)},
      {"ifftn", Bind(Over<fft::Ifftn>)},   {"ifftshift", Bind(fft::IfftShift)},
      {"ihfft", Bind(Along<fft::Ihfft>)},  {"irfft", Bind(Along<fft::Irfft>)},
      {"irfftn", Bind(Over<fft::Irfftn>)}, {"istft", Bind(Istft)},
      {"rfft", Bind(Along<fft::Rfft>)},    {"rfftfreq", Bind(fft::RfftFreq)},
      {"rfftn", Bind(Over<fft::Rfftn>)},   {"stft", Bind(Stft)},
  };
}

}  // namespace strida::numpy_check
