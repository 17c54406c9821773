#ifndef STRIDA_TENSOR_FFT_TESTS_REFERENCE_H_
#define STRIDA_TENSOR_FFT_TESTS_REFERENCE_H_

// The transforms by their definition, summed in long double.

#include <array>
#include <cstdint>

#include "strida/tensor/fft/fft.h"
#include "strida/tensor/ops.h"

namespace strida::fft {

struct Function {
  const char* name;
  Expr (*call)(const Expr&, const Options&);
  bool takes_reals, takes_half, gives_half, is_inverse;
};

inline constexpr std::array<Function, 8> kFunctions = {{
    {"Fft", Fft, false, false, false, false},
    {"Ifft", Ifft, false, false, false, true},
    {"Fft of reals", Fft, true, false, false, false},
    {"Ifft of reals", Ifft, true, false, false, true},
    {"Rfft", Rfft, true, false, true, false},
    {"Ihfft", Ihfft, true, false, true, true},
    {"Irfft", Irfft, false, true, false, true},
    {"Hfft", Hfft, false, true, false, false},
}};

// Seeded numbers in [-1, 1), in f32, f64, c64 or c128. If `nonzeros` is given,
// only about so many are not 0.
Tensor<> Noise(const Shape& shape, DType dtype, const Device& device,
               int64_t nonzeros = 0);

// The root mean square of the errors in `y`, as the result of `function`, over
// that of a typical result, in units of epsilon. Where comparing every element
// would take long, it compares a sample of each line. `options` has an `n`.
double ErrorOf(const Tensor<>& y, const Function& function, const Tensor<>& x,
               const Options& options);

}  // namespace strida::fft

#endif  // STRIDA_TENSOR_FFT_TESTS_REFERENCE_H_
