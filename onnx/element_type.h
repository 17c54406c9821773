#ifndef STRIDA_ONNX_ELEMENT_TYPE_H_
#define STRIDA_ONNX_ELEMENT_TYPE_H_

#include <cstdint>
#include <iosfwd>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "strida/tensor/core/dtype.h"

namespace strida::onnx {

// ONNX's element types: most DTypes, strings, and by their number alone those
// of IR versions after 14. A value type.
class ElementType {
 public:
  // UNDEFINED.
  constexpr ElementType() = default;
  // `code` is a TensorProto::DataType, known or not.
  constexpr explicit ElementType(int32_t code) : code_(code) {}
  static constexpr ElementType String() { return ElementType(8); }
  // An error if ONNX has no such type.
  static absl::StatusOr<ElementType> Of(DType dtype);

  constexpr int32_t code() const { return code_; }
  // Nothing for strings and unknown types.
  std::optional<DType> dtype() const;
  // The first IR version that has this type; 15 for an unknown one.
  int64_t first_ir_version() const;

  // "f32", "string", or "onnx_type_40" for an unknown one.
  std::string ToString() const;

  friend bool operator==(ElementType a, ElementType b) = default;
  template <typename Sink>
  friend void AbslStringify(Sink& sink, ElementType type) {
    sink.Append(type.ToString());
  }
  friend std::ostream& operator<<(std::ostream& stream, ElementType type);

 private:
  int32_t code_ = 0;
};

}  // namespace strida::onnx

#endif  // STRIDA_ONNX_ELEMENT_TYPE_H_
