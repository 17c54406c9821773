#ifndef STRIDA_TENSOR_CORE_SANITIZER_H_
#define STRIDA_TENSOR_CORE_SANITIZER_H_

namespace strida::internal {

// Whether the library is built with AddressSanitizer. A macro could differ
// between the files of one program, and is fixed by a precompiled header.
bool UnderAddressSanitizer();

}  // namespace strida::internal

#endif  // STRIDA_TENSOR_CORE_SANITIZER_H_
