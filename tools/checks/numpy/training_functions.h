#ifndef STRIDA_TOOLS_CHECKS_NUMPY_TRAINING_FUNCTIONS_H_
#define STRIDA_TOOLS_CHECKS_NUMPY_TRAINING_FUNCTIONS_H_

#include <string_view>
#include <utility>
#include <vector>

#include "strida/tools/checks/numpy/bind.h"

namespace strida::numpy_check {

// Gradients, layers and losses, under PyTorch's names.
std::vector<std::pair<std::string_view, Function>> TrainingFunctions();

}  // namespace strida::numpy_check

#endif  // STRIDA_TOOLS_CHECKS_NUMPY_TRAINING_FUNCTIONS_H_
