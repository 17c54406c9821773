#ifndef STRIDA_TENSOR_PRINT_ELEMENT_FORMAT_H_
#define STRIDA_TENSOR_PRINT_ELEMENT_FORMAT_H_

#include <cstdint>
#include <string>
#include <vector>

#include "strida/tensor/print/host_elements.h"

namespace strida::internal {

// The elements as NumPy prints them inside an array: all of one width.
std::vector<std::string> FormatElements(const HostElements& elements,
                                        int precision, bool suppress_small);

// One element as NumPy prints a scalar: "True", "1.0", "(1+2j)".
std::string FormatElement(const HostElements& elements, int64_t i);

}  // namespace strida::internal

#endif  // STRIDA_TENSOR_PRINT_ELEMENT_FORMAT_H_
