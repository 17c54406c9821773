#include "strida/onnx/type_check.h"

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "strida/onnx/element_type.h"
#include "strida/onnx/string_tensor.h"
#include "strida/onnx/type.h"
#include "strida/serde/bytes/text.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/sparse/sparse_tensor.h"
#include "strida/tensor/tensor.h"

namespace strida::onnx {
namespace {

using ::strida::internal::Annotate;
using ::strida::internal::Invalid;
using ::strida::internal::Printable;
using ::strida::internal::Quoted;

Dimensions Fixed(const Shape& shape) { return {shape.begin(), shape.end()}; }

// The shapes at the bottom of two types. Null where a rank is unknown.
struct Shapes {
  const Dimensions* declared = nullptr;
  const Dimensions* actual = nullptr;
};

template <typename Kind>
std::optional<Shapes> MatchTensor(const Kind& declared, const Kind* actual) {
  if (actual == nullptr || actual->elem_type != declared.elem_type) return {};
  if (!declared.shape || !actual->shape) return Shapes();
  if (declared.shape->size() != actual->shape->size()) return {};
  return Shapes{&*declared.shape, &*actual->shape};
}

// Nothing if the types differ in more than the sizes of their dimensions.
std::optional<Shapes> Match(const Type& declared, const Type& actual) {
  if (const auto* tensor = declared.As<TensorType>()) {
    return MatchTensor(*tensor, actual.As<TensorType>());
  }
  if (const auto* sparse = declared.As<SparseTensorType>()) {
    return MatchTensor(*sparse, actual.As<SparseTensorType>());
  }
  if (const auto* sequence = declared.As<SequenceType>()) {
    const auto* given = actual.As<SequenceType>();
    if (given == nullptr) return {};
    return Match(sequence->elem_type, given->elem_type);
  }
  if (const auto* map = declared.As<MapType>()) {
    const auto* given = actual.As<MapType>();
    if (given == nullptr || given->key_type != map->key_type) return {};
    return Match(map->value_type, given->value_type);
  }
  if (const auto* optional = declared.As<OptionalType>()) {
    const auto* given = actual.As<OptionalType>();
    return Match(optional->elem_type, given ? given->elem_type : actual);
  }
  if (declared.As<OpaqueType>() && declared.kind() != actual.kind()) return {};
  return Shapes();
}

}  // namespace

absl::StatusOr<Type> TypeOf(const TensorView<>& tensor) {
  if (!tensor.has_value()) return Invalid("the tensor has no value");
  STRIDA_ASSIGN_OR_RETURN(const auto type, ElementType::Of(tensor.dtype()));
  return TensorType{type, Fixed(tensor.shape())};
}

absl::StatusOr<Type> TypeOf(const SparseTensor& tensor) {
  STRIDA_ASSIGN_OR_RETURN(const auto type, ElementType::Of(tensor.dtype()));
  return SparseTensorType{type, Fixed(tensor.shape())};
}

absl::StatusOr<Type> TypeOf(const StringTensor& tensor) {
  STRIDA_RETURN_IF_ERROR(tensor.shape.Validate());
  return TensorType{ElementType::String(), Fixed(tensor.shape)};
}

absl::Status TypeChecker::Check(std::string_view input, const Type& declared,
                                const absl::StatusOr<Type>& actual) {
  absl::Status status = actual.status();
  if (status.ok()) {
    const std::optional<Shapes> shapes = Match(declared, *actual);
    if (!shapes) {
      status = Invalid("expected ", declared, ", but got ", *actual);
    } else if (shapes->declared != nullptr) {
      status = CheckShape(input, *shapes->declared, *shapes->actual);
    }
  }
  if (status.ok()) return status;
  return Annotate(absl::StrCat("input ", Quoted(input)), status);
}

absl::Status TypeChecker::CheckShape(std::string_view input,
                                     const Dimensions& declared,
                                     const Dimensions& actual) {
  Bindings added;
  for (size_t axis = 0; axis < declared.size(); ++axis) {
    const int64_t* size = actual[axis].size();
    if (size == nullptr) continue;
    if (const int64_t* fixed = declared[axis].size();
        fixed != nullptr && *fixed >= 0 && *fixed != *size) {
      return Invalid("dimension ", axis, " is ", *size, ", but must be ",
                     *fixed);
    }
    const std::string* name = declared[axis].name();
    if (name == nullptr || name->empty()) continue;
    const auto earlier = bindings_.find(*name);
    const Binding& bound =
        earlier != bindings_.end()
            ? earlier->second
            : added.try_emplace(*name, Binding{*size, std::string(input)})
                  .first->second;
    if (bound.size != *size) {
      return Invalid("dimension ", axis, " (", Printable(*name), ") is ", *size,
                     ", but ", Quoted(bound.input), " bound ", Printable(*name),
                     " to ", bound.size);
    }
  }
  bindings_.merge(added);
  return absl::OkStatus();
}

std::optional<int64_t> TypeChecker::SizeOf(std::string_view dimension) const {
  const auto found = bindings_.find(dimension);
  if (found == bindings_.end()) return std::nullopt;
  return found->second.size;
}

}  // namespace strida::onnx
