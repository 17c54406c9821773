#ifndef STRIDA_TENSOR_LINALG_SPECTRAL_OUTCOME_H_
#define STRIDA_TENSOR_LINALG_SPECTRAL_OUTCOME_H_

#include <cstdint>

namespace strida::internal::linalg {

// How a decomposition ended. Want of memory is noted in the Workspace instead,
// and the Outcome then means nothing.
enum class Outcome : uint8_t { kDone, kNotFinite, kNotConverged };

}  // namespace strida::internal::linalg

#endif  // STRIDA_TENSOR_LINALG_SPECTRAL_OUTCOME_H_
