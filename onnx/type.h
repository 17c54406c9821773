#ifndef STRIDA_ONNX_TYPE_H_
#define STRIDA_ONNX_TYPE_H_

// ONNX's TypeProto as C++ values, with equality and printing. All of them have
// a value's thread safety.

#include <concepts>
#include <cstdint>
#include <iosfwd>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "strida/onnx/element_type.h"

namespace strida::onnx {

// One axis of a declared shape: `{2, "batch", {}}` has a fixed size, a name,
// and an unknown size that is tied to nothing.
struct Dimension {
  Dimension() = default;
  // NOLINTBEGIN(google-explicit-constructor)
  template <std::integral T>
  Dimension(T size) : value(static_cast<int64_t>(size)) {}
  template <std::convertible_to<std::string> T>
  Dimension(T name) : value(std::string(std::move(name))) {}
  // NOLINTEND(google-explicit-constructor)

  // Null unless the dimension is of that kind.
  const int64_t* size() const { return std::get_if<int64_t>(&value); }
  const std::string* name() const { return std::get_if<std::string>(&value); }

  friend bool operator==(const Dimension& a, const Dimension& b) = default;

  std::variant<std::monostate, int64_t, std::string> value;
  std::string denotation;
};
using Dimensions = std::vector<Dimension>;

struct TensorType;
struct SparseTensorType;
struct SequenceType;
struct MapType;
struct OptionalType;
struct OpaqueType;

// One of the six kinds of type below, or unspecified. Immutable and cheap to
// copy.
class Type {
 public:
  using Kind = std::variant<std::monostate, TensorType, SparseTensorType,
                            SequenceType, MapType, OptionalType, OpaqueType>;

  // Unspecified, which any value satisfies.
  Type() = default;
  // NOLINTBEGIN(google-explicit-constructor)
  Type(TensorType kind);
  Type(SparseTensorType kind);
  Type(SequenceType kind);
  Type(MapType kind);
  Type(OptionalType kind);
  Type(OpaqueType kind);
  // NOLINTEND(google-explicit-constructor)

  const Kind& kind() const;
  // Null unless the type is of kind `T`.
  template <typename T>
  const T* As() const;

  // ONNX's hint at the meaning, such as "IMAGE".
  const std::string& denotation() const { return denotation_; }
  Type WithDenotation(std::string denotation) const;

  // "f32[2,N,?]", "f32[]" for a scalar, "f32[...]" for an unknown rank,
  // "sparse<f32[2,3]>", "sequence<T>", "map<i64,T>", "optional<T>",
  // "opaque<domain,name>" or "?". Denotations are left out.
  std::string ToString() const;

  friend bool operator==(const Type& a, const Type& b);
  template <typename Sink>
  friend void AbslStringify(Sink& sink, const Type& type) {
    sink.Append(type.ToString());
  }

 private:
  std::shared_ptr<const Kind> kind_;
  std::string denotation_;
};

std::ostream& operator<<(std::ostream& stream, const Type& type);

struct TensorType {
  ElementType elem_type;
  // Nothing for an unknown rank, and no dimensions for a scalar.
  std::optional<Dimensions> shape;
  friend bool operator==(const TensorType&, const TensorType&) = default;
};

struct SparseTensorType {
  ElementType elem_type;
  // The dense shape, as for TensorType.
  std::optional<Dimensions> shape;
  friend bool operator==(const SparseTensorType&,
                         const SparseTensorType&) = default;
};

struct SequenceType {
  Type elem_type;
  friend bool operator==(const SequenceType&, const SequenceType&) = default;
};

struct MapType {
  ElementType key_type;  // An integer or a string.
  Type value_type;
  friend bool operator==(const MapType&, const MapType&) = default;
};

struct OptionalType {
  Type elem_type;
  friend bool operator==(const OptionalType&, const OptionalType&) = default;
};

struct OpaqueType {
  std::string domain;
  std::string name;
  friend bool operator==(const OpaqueType&, const OpaqueType&) = default;
};

template <typename T>
const T* Type::As() const {
  return std::get_if<T>(&kind());
}

}  // namespace strida::onnx

#endif  // STRIDA_ONNX_TYPE_H_
