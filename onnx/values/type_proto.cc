#include "strida/onnx/type_proto.h"

#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "strida/onnx/element_type.h"
#include "strida/onnx/proto/type.pb.h"
#include "strida/onnx/type.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/status_macros.h"

namespace strida::onnx {
namespace {

using ::strida::internal::Invalid;

template <typename Kind, typename Proto>
absl::StatusOr<Type> ReadShaped(const Proto& proto, std::string_view path) {
  if (proto.elem_type() <= 0) {
    return Invalid(path, ".elem_type is missing or undefined");
  }
  Kind kind{ElementType(proto.elem_type()), std::nullopt};
  if (!proto.has_shape()) return kind;
  kind.shape.emplace();
  for (const TensorShapeProto::Dimension& dim : proto.shape().dim()) {
    Dimension& dimension = kind.shape->emplace_back();
    if (dim.has_dim_value()) dimension.value = dim.dim_value();
    if (dim.has_dim_param()) dimension.value = dim.dim_param();
    dimension.denotation = dim.denotation();
  }
  return kind;
}

bool IsKey(ElementType type) {
  const std::optional<DType> dtype = type.dtype();
  return dtype ? IsInteger(*dtype) && !IsStorageOnly(*dtype)
               : type == ElementType::String();
}

absl::StatusOr<Type> Read(const TypeProto& proto, const std::string& path,
                          int depth);

absl::StatusOr<Type> ReadKind(const TypeProto& proto, const std::string& path,
                              int depth) {
  const auto nested = [&](bool present, const TypeProto& inner,
                          std::string_view field) -> absl::StatusOr<Type> {
    if (!present) return Invalid(path, field, " is missing");
    return Read(inner, absl::StrCat(path, field, "."), depth + 1);
  };
  switch (proto.value_case()) {
    case TypeProto::kTensorType:
      return ReadShaped<TensorType>(proto.tensor_type(), path + "tensor_type");
    case TypeProto::kSparseTensorType:
      return ReadShaped<SparseTensorType>(proto.sparse_tensor_type(),
                                          path + "sparse_tensor_type");
    case TypeProto::kSequenceType: {
      const TypeProto::Sequence& sequence = proto.sequence_type();
      STRIDA_ASSIGN_OR_RETURN(
          const Type element,
          nested(sequence.has_elem_type(), sequence.elem_type(),
                 "sequence_type.elem_type"));
      return SequenceType{element};
    }
    case TypeProto::kOptionalType: {
      const TypeProto::Optional& optional = proto.optional_type();
      STRIDA_ASSIGN_OR_RETURN(
          const Type element,
          nested(optional.has_elem_type(), optional.elem_type(),
                 "optional_type.elem_type"));
      return OptionalType{element};
    }
    case TypeProto::kMapType: {
      const TypeProto::Map& map = proto.map_type();
      const ElementType key(map.key_type());
      if (!IsKey(key)) {
        return Invalid(path, "map_type.key_type is ", key,
                       ", not an integer or a string");
      }
      STRIDA_ASSIGN_OR_RETURN(const Type value,
                              nested(map.has_value_type(), map.value_type(),
                                     "map_type.value_type"));
      return MapType{key, value};
    }
    case TypeProto::kOpaqueType:
      return OpaqueType{proto.opaque_type().domain(),
                        proto.opaque_type().name()};
    case TypeProto::VALUE_NOT_SET:
      break;
  }
  return Type();
}

absl::StatusOr<Type> Read(const TypeProto& proto, const std::string& path,
                          int depth) {
  if (depth > kMaxTypeDepth) {
    return Invalid("types nest more than ", kMaxTypeDepth, " deep");
  }
  STRIDA_ASSIGN_OR_RETURN(const Type type, ReadKind(proto, path, depth));
  return type.WithDenotation(proto.denotation());
}

template <typename Kind, typename Proto>
void WriteShaped(const Kind& kind, Proto& proto) {
  proto.set_elem_type(kind.elem_type.code());
  if (!kind.shape) return;
  TensorShapeProto& shape = *proto.mutable_shape();
  for (const Dimension& dimension : *kind.shape) {
    TensorShapeProto::Dimension& dim = *shape.add_dim();
    if (dimension.size() != nullptr) dim.set_dim_value(*dimension.size());
    if (dimension.name() != nullptr) dim.set_dim_param(*dimension.name());
    if (!dimension.denotation.empty()) dim.set_denotation(dimension.denotation);
  }
}

void Write(std::monostate /*unspecified*/, TypeProto& /*proto*/) {}
void Write(const TensorType& kind, TypeProto& proto) {
  WriteShaped(kind, *proto.mutable_tensor_type());
}
void Write(const SparseTensorType& kind, TypeProto& proto) {
  WriteShaped(kind, *proto.mutable_sparse_tensor_type());
}
void Write(const SequenceType& kind, TypeProto& proto) {
  *proto.mutable_sequence_type()->mutable_elem_type() =
      ToTypeProto(kind.elem_type);
}
void Write(const MapType& kind, TypeProto& proto) {
  proto.mutable_map_type()->set_key_type(kind.key_type.code());
  *proto.mutable_map_type()->mutable_value_type() =
      ToTypeProto(kind.value_type);
}
void Write(const OptionalType& kind, TypeProto& proto) {
  *proto.mutable_optional_type()->mutable_elem_type() =
      ToTypeProto(kind.elem_type);
}
void Write(const OpaqueType& kind, TypeProto& proto) {
  TypeProto::Opaque& opaque = *proto.mutable_opaque_type();
  if (!kind.domain.empty()) opaque.set_domain(kind.domain);
  if (!kind.name.empty()) opaque.set_name(kind.name);
}

}  // namespace

absl::StatusOr<Type> ToType(const TypeProto& proto) {
  return Read(proto, "", 1);
}

TypeProto ToTypeProto(const Type& type) {
  TypeProto proto;
  std::visit([&](const auto& kind) { Write(kind, proto); }, type.kind());
  if (!type.denotation().empty()) proto.set_denotation(type.denotation());
  return proto;
}

}  // namespace strida::onnx
