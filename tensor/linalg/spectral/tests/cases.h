#ifndef STRIDA_TENSOR_LINALG_SPECTRAL_TESTS_CASES_H_
#define STRIDA_TENSOR_LINALG_SPECTRAL_TESTS_CASES_H_

// Matrices that are hard for eigenvalue and singular value iterations.

#include <cstdint>
#include <string>
#include <vector>

#include "strida/tensor/ops.h"

namespace strida::linalg {

struct Cases {
  std::vector<std::string> names;
  Tensor<> matrices;  // One for each name.
};

Cases GeneralCases(int64_t m, int64_t n, DType dtype);
Cases HermitianCases(int64_t n, DType dtype);

}  // namespace strida::linalg

#endif  // STRIDA_TENSOR_LINALG_SPECTRAL_TESTS_CASES_H_
