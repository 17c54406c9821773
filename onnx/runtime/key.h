#ifndef STRIDA_ONNX_RUNTIME_KEY_H_
#define STRIDA_ONNX_RUNTIME_KEY_H_

#include <string>
#include <string_view>
#include <type_traits>

#include "strida/onnx/runtime/datum.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/shape.h"

namespace strida::onnx::internal {

// Bytes that are equal if the same things were added in the same order.
class Key {
 public:
  template <typename T>
    requires std::is_scalar_v<T>
  void Add(T value) {
    // NOLINTNEXTLINE(bugprone-sizeof-expression): an address is meant.
    bytes_.append(reinterpret_cast<const char*>(&value), sizeof(T));
  }
  void AddText(std::string_view text);
  void Add(DType dtype, const Shape& shape);
  // Its form and, for a tensor, its type. Only a constant adds its elements.
  void Add(const Datum& datum, bool with_elements);

  const std::string& bytes() const { return bytes_; }

 private:
  std::string bytes_;
};

}  // namespace strida::onnx::internal

#endif  // STRIDA_ONNX_RUNTIME_KEY_H_
