#include "strida/onnx/type.h"

#include <memory>
#include <optional>
#include <ostream>
#include <string>
#include <utility>
#include <variant>

#include "absl/base/no_destructor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "strida/onnx/element_type.h"
#include "strida/serde/bytes/text.h"

namespace strida::onnx {
namespace {

void AppendDimension(std::string* out, const Dimension& dimension) {
  if (dimension.size() != nullptr) {
    absl::StrAppend(out, *dimension.size());
  } else {
    absl::StrAppend(out, dimension.name() ? *dimension.name() : "?");
  }
}

std::string Shaped(ElementType type, const std::optional<Dimensions>& shape) {
  return absl::StrCat(
      type, "[", shape ? absl::StrJoin(*shape, ",", AppendDimension) : "...",
      "]");
}

std::string Print(std::monostate /*unspecified*/) { return "?"; }
std::string Print(const TensorType& type) {
  return Shaped(type.elem_type, type.shape);
}
std::string Print(const SparseTensorType& type) {
  return absl::StrCat("sparse<", Shaped(type.elem_type, type.shape), ">");
}
std::string Print(const SequenceType& type) {
  return absl::StrCat("sequence<", type.elem_type, ">");
}
std::string Print(const MapType& type) {
  return absl::StrCat("map<", type.key_type, ",", type.value_type, ">");
}
std::string Print(const OptionalType& type) {
  return absl::StrCat("optional<", type.elem_type, ">");
}
std::string Print(const OpaqueType& type) {
  return absl::StrCat("opaque<", type.domain, ",", type.name, ">");
}

template <typename T>
std::shared_ptr<const Type::Kind> Share(T kind) {
  return std::make_shared<const Type::Kind>(std::move(kind));
}

}  // namespace

Type::Type(TensorType kind) : kind_(Share(std::move(kind))) {}
Type::Type(SparseTensorType kind) : kind_(Share(std::move(kind))) {}
Type::Type(SequenceType kind) : kind_(Share(std::move(kind))) {}
Type::Type(MapType kind) : kind_(Share(std::move(kind))) {}
Type::Type(OptionalType kind) : kind_(Share(std::move(kind))) {}
Type::Type(OpaqueType kind) : kind_(Share(std::move(kind))) {}

const Type::Kind& Type::kind() const {
  static const absl::NoDestructor<Kind> kUnspecified;
  return kind_ != nullptr ? *kind_ : *kUnspecified;
}

Type Type::WithDenotation(std::string denotation) const {
  Type type = *this;
  type.denotation_ = std::move(denotation);
  return type;
}

std::string Type::ToString() const {
  // The names in a type come from a file.
  return ::strida::internal::Printable(
      std::visit([](const auto& kind) { return Print(kind); }, kind()));
}

bool operator==(const Type& a, const Type& b) {
  return a.denotation_ == b.denotation_ && a.kind() == b.kind();
}

std::ostream& operator<<(std::ostream& stream, const Type& type) {
  return stream << type.ToString();
}

}  // namespace strida::onnx
