#ifndef STRIDA_TENSOR_TESTS_ALLOCATION_COUNT_H_
#define STRIDA_TENSOR_TESTS_ALLOCATION_COUNT_H_

#include <cstdint>

namespace strida {

// How often any thread has called operator new, which linking this replaces.
int64_t AllocationCount();

}  // namespace strida

#endif  // STRIDA_TENSOR_TESTS_ALLOCATION_COUNT_H_
