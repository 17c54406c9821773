#ifndef STRIDA_TOOLS_CHECKS_NUMPY_LINALG_FUNCTIONS_H_
#define STRIDA_TOOLS_CHECKS_NUMPY_LINALG_FUNCTIONS_H_

#include <string_view>
#include <utility>
#include <vector>

#include "strida/tools/checks/numpy/bind.h"

namespace strida::numpy_check {

// Those of strida::linalg, as "linalg.solve" and so on. The four that the main
// namespace has too are the same functions, and are left out.
std::vector<std::pair<std::string_view, Function>> LinalgFunctions();

}  // namespace strida::numpy_check

#endif  // STRIDA_TOOLS_CHECKS_NUMPY_LINALG_FUNCTIONS_H_
