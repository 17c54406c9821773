#ifndef APP_BACKEND_ELEMENT_H_
#define APP_BACKEND_ELEMENT_H_

#include <cstdint>

#include "strida/tensor/backend/program.h"
#include "strida/tensor/core/dtype.h"

namespace app {

// One number: its bits, zero-extended, and their type.
struct Element {
  strida::DType dtype;
  uint64_t bits;
};

Element Cast(Element x, strida::DType dtype);
// The value of a float.
double ToDouble(Element x);
// `value`, rounded to a float `dtype`.
Element FromDouble(double value, strida::DType dtype);

// Any op from Op::kNegate on. One that takes one argument ignores `y`.
Element Apply(strida::backend::Op op, Element x, Element y);

// The order of sorting, in which NaN is the largest value.
bool IsBefore(Element x, Element y);
bool IsNan(Element x);

}  // namespace app

#endif  // APP_BACKEND_ELEMENT_H_
