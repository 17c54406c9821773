#ifndef STRIDA_TENSOR_CORE_OS_SHARED_LIBRARY_H_
#define STRIDA_TENSOR_CORE_OS_SHARED_LIBRARY_H_

#include "absl/status/statusor.h"

namespace strida::os {

// The address of `symbol` in the shared library `file`, which the system's
// loader finds and which then stays loaded.
absl::StatusOr<void*> LoadSymbol(const char* file, const char* symbol);

}  // namespace strida::os

#endif  // STRIDA_TENSOR_CORE_OS_SHARED_LIBRARY_H_
