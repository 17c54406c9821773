#include <algorithm>
#include <cstddef>
#include <utility>

#include "absl/base/no_destructor.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "strida/onnx/data_files.h"
#include "strida/onnx/element_type.h"
#include "strida/onnx/formats.h"
#include "strida/onnx/messages/wire.h"
#include "strida/onnx/model/document.h"
#include "strida/onnx/model/fingerprint.h"
#include "strida/onnx/model/model_writer.h"
#include "strida/onnx/model/weight.h"
#include "strida/onnx/proto/model.pb.h"
#include "strida/onnx/proto/tensor.pb.h"
#include "strida/onnx/type.h"
#include "strida/onnx/type_proto.h"
#include "strida/onnx/values/tensor_fields.h"
#include "strida/serde/contents.h"
#include "strida/serde/format.h"
#include "strida/serde/input.h"
#include "strida/serde/output.h"
#include "strida/tensor/core/status_macros.h"

namespace strida::onnx {
namespace {

Match Sniff(const Input& input) {
  const internal::FieldSurvey survey = internal::SurveyFields(input.bytes());
  // A tensor with int64_data has the same two, and a number as its field 2.
  if (!survey.HasNumber(ModelProto::kIrVersionFieldNumber) ||
      !survey.HasBytes(ModelProto::kGraphFieldNumber) ||
      survey.HasNumber(TensorProto::kDataTypeFieldNumber)) {
    return Match::kNo;
  }
  return survey.is_intact ? Match::kYes : Match::kMaybe;
}

absl::StatusOr<OpenedFile> Open(const Input& input,
                                const ReadOptions& /*options*/) {
  STRIDA_ASSIGN_OR_RETURN(const auto document, internal::ReadModel(input));
  STRIDA_ASSIGN_OR_RETURN(OpenedFile opened, internal::OpenWeights(document));
  if (!opened.contents.has_program) return opened;
  STRIDA_ASSIGN_OR_RETURN(
      opened.contents.program_fingerprint,
      internal::ProgramFingerprint(
          static_cast<const ModelProto&>(*document->message), document->files));
  return opened;
}

// Adds an initializer with no data yet, which is also an output.
absl::Status AddInitializer(const Entry& entry, ModelProto& model) {
  STRIDA_ASSIGN_OR_RETURN(const ElementType type,
                          internal::ElementTypeOf(entry, ModelFormat()));
  model.set_ir_version(std::max(model.ir_version(), type.first_ir_version()));
  GraphProto& graph = *model.mutable_graph();
  const Dimensions shape(entry.shape.begin(), entry.shape.end());
  ValueInfoProto& output = *graph.add_output();
  output.set_name(entry.name);
  if (entry.kind == EntryKind::kSparse) {
    SparseTensorProto& sparse = *graph.add_sparse_initializer();
    *sparse.mutable_values() = internal::MakeHeader(entry.name, type, {0});
    sparse.mutable_dims()->Add(entry.shape.begin(), entry.shape.end());
    *output.mutable_type() = ToTypeProto(SparseTensorType{type, shape});
  } else {
    *graph.add_initializer() =
        internal::MakeHeader(entry.name, type, entry.shape);
    *output.mutable_type() = ToTypeProto(TensorType{type, shape});
  }
  return absl::OkStatus();
}

// onnxruntime gives a sparse output only as a matrix, and fails the whole run
// over any other. It does not even load a graph with no output.
void DropUnrunnableOutputs(GraphProto& graph) {
  const auto is_unrunnable = [](const ValueInfoProto& output) {
    return output.type().has_sparse_tensor_type() &&
           output.type().sparse_tensor_type().shape().dim_size() != 2;
  };
  auto& outputs = *graph.mutable_output();
  if (std::all_of(outputs.begin(), outputs.end(), is_unrunnable)) return;
  outputs.erase(std::remove_if(outputs.begin(), outputs.end(), is_unrunnable),
                outputs.end());
}

absl::Status Write(const FileContents& contents, const TensorSource& source,
                   const WriteOptions& options, Output& output) {
  // The oldest versions that suffice, for the most readers.
  ModelProto model;
  model.set_ir_version(8);
  model.add_opset_import()->set_version(15);
  model.set_producer_name("strida");
  model.mutable_graph()->set_name("tensors");
  for (const auto& [key, value] : contents.metadata) {
    StringStringEntryProto& property = *model.add_metadata_props();
    property.set_key(key);
    property.set_value(value);
  }
  for (const Entry& entry : contents.entries) {
    STRIDA_RETURN_IF_ERROR(AddInitializer(entry, model));
  }
  DropUnrunnableOutputs(*model.mutable_graph());
  // The inventory has the dense initializers first.
  size_t next_dense = 0;
  size_t next_sparse = model.graph().initializer_size();
  const DataFiles no_files;
  internal::ModelWriter writer(model, no_files);
  for (size_t i = 0; i < contents.entries.size(); ++i) {
    const Entry& entry = contents.entries[i];
    size_t& next = entry.kind == EntryKind::kSparse ? next_sparse : next_dense;
    STRIDA_RETURN_IF_ERROR(writer.Replace(next++, entry, source, i));
  }
  return std::move(writer).Write({.old_files = options.old_files}, output);
}

}  // namespace

const Format& ModelFormat() {
  static const absl::NoDestructor<Format> kFormat(Format{
      .name = "onnx",
      .extensions = {".onnx"},
      .sniff = Sniff,
      .open = Open,
      .write = Write,
      .holds = {.sparse = true, .strings = true, .metadata = true},
  });
  return *kFormat;
}

}  // namespace strida::onnx
