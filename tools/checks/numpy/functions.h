#ifndef STRIDA_TOOLS_CHECKS_NUMPY_FUNCTIONS_H_
#define STRIDA_TOOLS_CHECKS_NUMPY_FUNCTIONS_H_

#include <string_view>

#include "strida/tools/checks/numpy/bind.h"

namespace strida::numpy_check {

// The function that has this name in the array API or in NumPy, or null. It
// takes its arguments in strida's order.
const Function* FindFunction(std::string_view name);

}  // namespace strida::numpy_check

#endif  // STRIDA_TOOLS_CHECKS_NUMPY_FUNCTIONS_H_
