#include "strida/onnx/runtime/inputs.h"

#include <cstddef>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "strida/onnx/model.h"
#include "strida/onnx/runtime/session.h"
#include "strida/onnx/type.h"
#include "strida/onnx/type_check.h"
#include "strida/serde/bytes/text.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/sparse/sparse_tensor.h"
#include "strida/tensor/tensor.h"

namespace strida::onnx::internal {
namespace {

using ::strida::internal::Invalid;
using ::strida::internal::Quoted;

Type WithoutOptional(const Type& type) {
  const auto* optional = type.As<OptionalType>();
  return optional != nullptr ? optional->elem_type : type;
}

// The type of the tensor, or of the sequence's tensors.
Type Innermost(const Type& declared) {
  const Type type = WithoutOptional(declared);
  const auto* sequence = type.As<SequenceType>();
  return sequence != nullptr ? sequence->elem_type : type;
}

bool IsSupported(const Type& declared) {
  const Type type = Innermost(declared);
  const auto* tensor = type.As<TensorType>();
  return tensor != nullptr ? tensor->elem_type.dtype().has_value()
                           : type == Type();
}

// `type` with each size unknown that `declared` only names. Exporters give one
// name, such as "?" or "sequence", to axes that have nothing in common.
Type WithoutNamedSizes(const Type& type, const Type& declared) {
  const auto* wanted = declared.As<TensorType>();
  TensorType given = *type.As<TensorType>();
  if (wanted == nullptr || wanted->elem_type != given.elem_type ||
      !wanted->shape || !given.shape ||
      wanted->shape->size() != given.shape->size()) {
    return type;
  }
  for (size_t axis = 0; axis < given.shape->size(); ++axis) {
    if ((*wanted->shape)[axis].name() != nullptr) (*given.shape)[axis] = {};
  }
  return given;
}

// Its sizes are checked as a dense tensor's are.
absl::Status CheckSparse(const ValueInfo& input, const SparseTensor& sparse,
                         const Device& device) {
  const auto* declared = input.type.As<SparseTensorType>();
  if (declared == nullptr)
    return Invalid("input ", Quoted(input.name), " is sparse, not ",
                   input.type);
  if (sparse.device() != device) {
    return Invalid("input ", Quoted(input.name), " is on ", sparse.device(),
                   " but the session on ", device, ": move it with To()");
  }
  const Type wanted = TensorType{declared->elem_type, declared->shape};
  STRIDA_ASSIGN_OR_RETURN(const Type type, TypeOf(sparse.values()));
  const TensorType given = {
      type.As<TensorType>()->elem_type,
      Dimensions(sparse.shape().begin(), sparse.shape().end())};
  return TypeChecker().Check(input.name, wanted,
                             WithoutNamedSizes(given, wanted));
}

absl::Status CheckValue(const ValueInfo& input, const Value& value,
                        const Device& device) {
  if (value.sparse()) return CheckSparse(input, *value.sparse(), device);
  if (!value.sequence() && !value.tensor().has_value()) {
    if (input.has_default || input.type.As<OptionalType>() != nullptr) {
      return absl::OkStatus();
    }
    return Invalid("input ", Quoted(input.name), " (", input.type,
                   ") is missing");
  }
  if (value.sequence() && value.sequence()->empty() &&
      WithoutOptional(input.type).As<TensorType>() != nullptr) {
    return Invalid("input ", Quoted(input.name), " is a sequence, not ",
                   input.type);
  }
  for (const TensorView<>& tensor : TensorsOf(value)) {
    if (tensor.device() != device) {
      return Invalid("input ", Quoted(input.name), " is on ", tensor.device(),
                     " but the session on ", device, ": move it with To()");
    }
    STRIDA_ASSIGN_OR_RETURN(Type type, TypeOf(tensor));
    type = WithoutNamedSizes(type, Innermost(input.type));
    STRIDA_RETURN_IF_ERROR(TypeChecker().Check(
        input.name, input.type,
        value.sequence() ? Type(SequenceType{type}) : type));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckSignature(const Signature& signature) {
  for (const auto* list : {&signature.inputs, &signature.outputs}) {
    for (const ValueInfo& value : *list) {
      const auto* sparse = value.type.As<SparseTensorType>();
      if (sparse != nullptr
              ? list == &signature.inputs && sparse->elem_type.dtype()
              : IsSupported(value.type))
        continue;
      return absl::UnimplementedError(absl::StrCat(
          Quoted(value.name), " is ", value.type, ", which is not supported"));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<Value>> OrderInputs(const Signature& signature,
                                               const Values& given,
                                               const Device& device) {
  std::vector<Value> ordered(signature.inputs.size());
  size_t found = 0;
  for (size_t i = 0; i < ordered.size(); ++i) {
    const auto it = given.find(signature.inputs[i].name);
    if (it == given.end()) continue;
    ordered[i] = it->second;
    ++found;
  }
  for (auto it = given.begin(); found < given.size(); ++it) {
    std::string names;
    bool is_known = false;
    for (const ValueInfo& input : signature.inputs) {
      is_known |= input.name == it->first;
      if (!input.has_default) absl::StrAppend(&names, " ", Quoted(input.name));
    }
    if (!is_known) {
      return Invalid("the model has no input ", Quoted(it->first), "; it needs",
                     names.empty() ? " none" : names);
    }
  }
  for (size_t i = 0; i < ordered.size(); ++i) {
    STRIDA_RETURN_IF_ERROR(CheckValue(signature.inputs[i], ordered[i], device));
  }
  return ordered;
}

std::vector<TensorView<>> TensorsOf(const Value& value) {
  if (value.tensor().has_value()) return {value.tensor()};
  return value.sequence().value_or(std::vector<TensorView<>>());
}

}  // namespace strida::onnx::internal
