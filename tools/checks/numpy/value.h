#ifndef STRIDA_TOOLS_CHECKS_NUMPY_VALUE_H_
#define STRIDA_TOOLS_CHECKS_NUMPY_VALUE_H_

#include <cstdint>
#include <string>
#include <vector>

#include "strida/tensor/core/scalar.h"
#include "strida/tensor/expr.h"

namespace strida::numpy_check {

// A Python value, as an argument or a result.
struct Value {
  enum class Kind : uint8_t { kNone, kScalar, kText, kList, kArray };

  Kind kind = Kind::kNone;
  Scalar scalar = 0;
  std::string text;
  std::vector<Value> items;
  Expr array;  // An array that has not been evaluated, or else an error.
};

}  // namespace strida::numpy_check

#endif  // STRIDA_TOOLS_CHECKS_NUMPY_VALUE_H_
