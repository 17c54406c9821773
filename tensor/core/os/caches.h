#ifndef STRIDA_TENSOR_CORE_OS_CACHES_H_
#define STRIDA_TENSOR_CORE_OS_CACHES_H_

#include <cstdint>

namespace strida::os {

// The bytes of the largest cache of that level, from 2 on, that one core can
// use. 0 if there is none, or it is not known.
int64_t CacheSize(int level);

}  // namespace strida::os

#endif  // STRIDA_TENSOR_CORE_OS_CACHES_H_
