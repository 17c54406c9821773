#include "strida/onnx/model/weight.h"

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "strida/onnx/element_type.h"
#include "strida/onnx/proto/model.pb.h"
#include "strida/onnx/proto/tensor.pb.h"
#include "strida/onnx/sparse_proto.h"
#include "strida/onnx/string_tensor.h"
#include "strida/onnx/tensor_proto.h"
#include "strida/onnx/values/sparse_indices.h"
#include "strida/onnx/values/tensor_fields.h"
#include "strida/serde/bytes/text.h"
#include "strida/serde/contents.h"
#include "strida/serde/format.h"
#include "strida/serde/writer.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/eval.h"
#include "strida/tensor/sparse/sparse_ops.h"
#include "strida/tensor/sparse/sparse_tensor.h"
#include "strida/tensor/tensor.h"

namespace strida::onnx::internal {
namespace {

using ::strida::internal::Invalid;

// A Constant's value_float, value_ints and so on as a tensor, or null.
std::unique_ptr<TensorProto> ReadPlain(const AttributeProto& attribute) {
  auto tensor = std::make_unique<TensorProto>();
  const std::string& name = attribute.name();
  if (name == "value_float") tensor->add_float_data(attribute.f());
  if (name == "value_int") tensor->add_int64_data(attribute.i());
  if (name == "value_string") tensor->add_string_data(attribute.s());
  if (name == "value_floats")
    *tensor->mutable_float_data() = attribute.floats();
  if (name == "value_ints") *tensor->mutable_int64_data() = attribute.ints();
  if (name == "value_strings") {
    *tensor->mutable_string_data() = attribute.strings();
  }
  if (name == "value_float" || name == "value_floats") {
    tensor->set_data_type(TensorProto::FLOAT);
  } else if (name == "value_int" || name == "value_ints") {
    tensor->set_data_type(TensorProto::INT64);
  } else if (name == "value_string" || name == "value_strings") {
    tensor->set_data_type(TensorProto::STRING);
  } else {
    return nullptr;
  }
  if (name.ends_with('s')) {
    tensor->add_dims(tensor->float_data_size() + tensor->int64_data_size() +
                     tensor->string_data_size());
  }
  return tensor;
}

void WritePlain(const TensorProto& tensor, AttributeProto& attribute) {
  if (tensor.dims_size() == 1) {
    *attribute.mutable_floats() = tensor.float_data();
    *attribute.mutable_ints() = tensor.int64_data();
    *attribute.mutable_strings() = tensor.string_data();
    return;
  }
  for (const float value : tensor.float_data()) attribute.set_f(value);
  for (const auto value : tensor.int64_data()) attribute.set_i(value);
  for (const auto& value : tensor.string_data()) attribute.set_s(value);
}

Entry MakeEntry(const Weight& weight, ElementType type, Shape shape) {
  Entry entry{.name = weight.name, .shape = std::move(shape)};
  if (type.dtype()) {
    entry.kind = weight.dense ? EntryKind::kDense : EntryKind::kSparse;
    entry.dtype = *type.dtype();
  } else if (type == ElementType::String()) {
    entry.kind = EntryKind::kString;
  } else {
    entry.kind = EntryKind::kOpaque;
    entry.opaque_type = type.ToString();
  }
  return entry;
}

// Gives `to` the type, dims and data of `from`, which has nothing else.
void Refill(const TensorProto& from, TensorProto& to) {
  ClearData(to);
  to.clear_dims();
  to.MergeFrom(from);
}

absl::StatusOr<TensorProto> AsDense(const Entry& entry,
                                    const TensorSource& source, size_t index,
                                    DataField field) {
  if (entry.kind == EntryKind::kString) {
    STRIDA_ASSIGN_OR_RETURN(auto values, source.strings(index));
    return ToTensorProto(StringTensor{entry.shape, std::move(values)});
  }
  if (entry.kind == EntryKind::kSparse) {
    STRIDA_ASSIGN_OR_RETURN(const SparseTensor sparse, source.sparse(index));
    STRIDA_ASSIGN_OR_RETURN(const Tensor<> dense, Eval(ToDense(sparse)));
    return ToTensorProto(dense, "", field);
  }
  STRIDA_ASSIGN_OR_RETURN(const TensorView<> dense, source.dense(index));
  return ToTensorProto(dense, "", field);
}

absl::StatusOr<SparseTensor> AsSparse(const Entry& entry,
                                      const TensorSource& source,
                                      size_t index) {
  if (entry.kind == EntryKind::kSparse) return source.sparse(index);
  STRIDA_ASSIGN_OR_RETURN(const TensorView<> dense, source.dense(index));
  return ToSparse(dense);
}

}  // namespace

Weight Weight::OfConstant(std::string name, AttributeProto& attribute) {
  Weight weight{.name = std::move(name)};
  // In a function, the value may be the caller's.
  if (!attribute.ref_attr_name().empty()) return weight;
  if (attribute.has_t()) {
    weight.dense = attribute.mutable_t();
  } else if (attribute.has_sparse_tensor()) {
    weight.sparse = attribute.mutable_sparse_tensor();
  } else {
    weight.plain = &attribute;
    weight.copy = ReadPlain(attribute);
    weight.dense = weight.copy.get();
  }
  return weight;
}

absl::Status InTensor(std::string_view name, const absl::Status& status) {
  if (status.ok() || name.empty()) return status;
  return strida::internal::Annotate("tensor " + strida::internal::Quoted(name),
                                    status);
}

absl::StatusOr<Entry> EntryOf(const Weight& weight) {
  if (weight.dense != nullptr) {
    STRIDA_ASSIGN_OR_RETURN(TensorHeader header, ReadHeader(*weight.dense));
    return MakeEntry(weight, header.type, std::move(header.shape));
  }
  STRIDA_ASSIGN_OR_RETURN(SparseHeader header, ReadHeader(*weight.sparse));
  Entry entry = MakeEntry(weight, header.type, std::move(header.shape));
  if (entry.kind == EntryKind::kSparse) entry.num_stored = header.num_stored;
  return entry;
}

absl::StatusOr<ElementType> ElementTypeOf(const Entry& entry,
                                          const Format& format) {
  if (entry.kind == EntryKind::kString) return ElementType::String();
  const absl::StatusOr<ElementType> type = ElementType::Of(entry.dtype);
  return type.ok() ? type : strida::internal::CannotHold(format.name, entry);
}

absl::Status CheckReplacement(const Weight& weight, const Entry& entry) {
  STRIDA_ASSIGN_OR_RETURN(const Entry own, EntryOf(weight));
  const auto is_numeric = [](const Entry& e) {
    return e.kind == EntryKind::kDense || e.kind == EntryKind::kSparse;
  };
  const bool same_type =
      is_numeric(own)
          ? is_numeric(entry) && own.dtype == entry.dtype
          : own.kind == EntryKind::kString && entry.kind == own.kind;
  if (!same_type || own.shape != entry.shape) {
    return Invalid("the model has ", own.TypeString(), ", not ",
                   entry.TypeString());
  }
  if (weight.sparse != nullptr && !is_numeric(own)) {
    return absl::UnimplementedError("sparse strings cannot be replaced");
  }
  return absl::OkStatus();
}

absl::Status Replace(Weight& weight, const Entry& entry,
                     const TensorSource& source, size_t index) {
  if (weight.dense != nullptr) {
    const DataField field = weight.plain ? DataField::kTyped : DataField::kRaw;
    STRIDA_ASSIGN_OR_RETURN(const TensorProto dense,
                            AsDense(entry, source, index, field));
    Refill(dense, *weight.dense);
    if (weight.plain != nullptr) WritePlain(dense, *weight.plain);
    return absl::OkStatus();
  }
  const IndexForm form = weight.sparse->indices().dims_size() == 1
                             ? IndexForm::kLinear
                             : IndexForm::kCoordinates;
  STRIDA_ASSIGN_OR_RETURN(const SparseTensor tensor,
                          AsSparse(entry, source, index));
  STRIDA_ASSIGN_OR_RETURN(const SparseTensorProto sparse,
                          ToSparseTensorProto(tensor, "", form));
  Refill(sparse.values(), *weight.sparse->mutable_values());
  Refill(sparse.indices(), *weight.sparse->mutable_indices());
  return absl::OkStatus();
}

}  // namespace strida::onnx::internal
