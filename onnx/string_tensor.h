#ifndef STRIDA_ONNX_STRING_TENSOR_H_
#define STRIDA_ONNX_STRING_TENSOR_H_

#include <string>
#include <vector>

#include "strida/tensor/core/shape.h"

namespace strida::onnx {

// A tensor of byte strings, which never reaches a device. A value type.
struct StringTensor {
  Shape shape;
  std::vector<std::string> values;  // In row-major order.

  friend bool operator==(const StringTensor&, const StringTensor&) = default;
};

}  // namespace strida::onnx

#endif  // STRIDA_ONNX_STRING_TENSOR_H_
