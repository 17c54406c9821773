#ifndef STRIDA_TOOLS_CHECKS_NUMPY_FFT_FUNCTIONS_H_
#define STRIDA_TOOLS_CHECKS_NUMPY_FFT_FUNCTIONS_H_

#include <string_view>
#include <utility>
#include <vector>

#include "strida/tools/checks/numpy/bind.h"

namespace strida::numpy_check {

// Those of strida::fft, by their names in NumPy or PyTorch.
std::vector<std::pair<std::string_view, Function>> FftFunctions();

}  // namespace strida::numpy_check

#endif  // STRIDA_TOOLS_CHECKS_NUMPY_FFT_FUNCTIONS_H_
