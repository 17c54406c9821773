#ifndef STRIDA_TENSOR_CORE_OS_CACHES_H_
#define STRIDA_TENSOR_CORE_OS_CACHES_H_

#include <cstdint>

namespace strida::internal {

// The bytes of the largest cache that one core can use, or 0 if not known.
int64_t LastLevelCacheSize();

}  // namespace strida::internal

#endif  // STRIDA_TENSOR_CORE_OS_CACHES_H_
