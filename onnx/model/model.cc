#include "strida/onnx/model.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "strida/onnx/data_files.h"
#include "strida/onnx/formats.h"
#include "strida/onnx/model/document.h"
#include "strida/onnx/model/model_writer.h"
#include "strida/onnx/model/weight.h"
#include "strida/onnx/proto/model.pb.h"
#include "strida/onnx/type_proto.h"
#include "strida/serde/bytes/text.h"
#include "strida/serde/contents.h"
#include "strida/serde/format.h"
#include "strida/serde/input.h"
#include "strida/serde/output.h"
#include "strida/serde/writer.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/sparse/sparse_tensor.h"
#include "strida/tensor/tensor.h"

namespace strida::onnx {
namespace {

using ::strida::internal::Annotate;
using ::strida::internal::Printable;
using ::strida::internal::Quoted;

absl::Status InFile(std::string_view path, const absl::Status& status) {
  return path.empty() ? status : Annotate(Printable(path), status);
}

std::string_view Domain(std::string_view domain) {
  return domain == "ai.onnx" ? "" : domain;
}

absl::StatusOr<ValueInfo> ReadValueInfo(std::string_view role,
                                        const ValueInfoProto& proto) {
  const absl::StatusOr<Type> type = ToType(proto.type());
  if (type.ok()) return ValueInfo{proto.name(), *type};
  return Annotate(absl::StrCat(role, " ", Quoted(proto.name())), type.status());
}

}  // namespace

Model::Model(std::shared_ptr<internal::Document> document, TensorFile weights)
    : document_(std::move(document)), weights_(std::move(weights)) {}

absl::StatusOr<Model> Model::Make(
    absl::StatusOr<std::shared_ptr<internal::Document>> document,
    std::string_view path) {
  if (!document.ok()) return InFile(path, document.status());
  STRIDA_ASSIGN_OR_RETURN(OpenedFile opened, internal::OpenWeights(*document));
  STRIDA_ASSIGN_OR_RETURN(
      TensorFile weights,
      TensorFile::FromOpened(path, ModelFormat(), std::move(opened)));
  return Model(*std::move(document), std::move(weights));
}

absl::StatusOr<Model> Model::Open(std::string_view path) {
  STRIDA_ASSIGN_OR_RETURN(const Input input, Input::FromFile(path));
  return Open(input);
}

absl::StatusOr<Model> Model::Open(const Input& input) {
  auto document = internal::ReadModel(input);
  if (!document.ok() && input.path().ends_with(".onnx")) {
    // This tells of an empty file, or of a Git LFS pointer in the model's
    // place.
    const auto format = FormatForReading(input, {.formats = {&ModelFormat()}});
    if (!format.ok()) document = format.status();
  }
  return Make(std::move(document), input.path());
}

absl::StatusOr<Model> Model::FromProto(ModelProto proto) {
  return Make(internal::MakeModel(std::move(proto), Input()), "");
}

const ModelProto& Model::proto() const {
  return static_cast<const ModelProto&>(*document_->message);
}

const DataFiles& Model::files() const { return document_->files; }

absl::StatusOr<Signature> Model::signature() const {
  const GraphProto& graph = proto().graph();
  absl::flat_hash_set<std::string_view> defaults;
  for (const auto& dense : graph.initializer()) defaults.insert(dense.name());
  for (const auto& sparse : graph.sparse_initializer()) {
    defaults.insert(sparse.values().name());
  }
  Signature signature;
  for (const ValueInfoProto& input : graph.input()) {
    STRIDA_ASSIGN_OR_RETURN(ValueInfo info, ReadValueInfo("input", input));
    info.has_default = defaults.contains(info.name);
    signature.inputs.push_back(std::move(info));
  }
  for (const ValueInfoProto& output : graph.output()) {
    STRIDA_ASSIGN_OR_RETURN(ValueInfo info, ReadValueInfo("output", output));
    signature.outputs.push_back(std::move(info));
  }
  return signature;
}

std::map<std::string, int64_t> Model::opsets() const {
  std::map<std::string, int64_t> versions;
  for (const OperatorSetIdProto& opset : proto().opset_import()) {
    int64_t& version = versions[std::string(Domain(opset.domain()))];
    version = std::max(version, opset.version());
  }
  return versions;
}

std::map<std::string, int64_t> Model::CountOperators() const {
  std::map<std::string, int64_t> counts;
  for (const NodeProto* node : document_->inventory.nodes) {
    const std::string_view domain = Domain(node->domain());
    ++counts[absl::StrCat(domain, domain.empty() ? "" : ".", node->op_type())];
  }
  return counts;
}

absl::StatusOr<size_t> Model::PlaceFor(const Entry& entry) const {
  const Entry* own = weights_.Find(entry.name);
  if (own == nullptr) {
    return absl::NotFoundError(
        absl::StrCat("the model has no weight named ", Quoted(entry.name)));
  }
  const size_t index = own - weights_.entries().data();
  STRIDA_RETURN_IF_ERROR(internal::InTensor(
      entry.name,
      internal::CheckReplacement(document_->inventory.weights[index], entry)));
  return index;
}

absl::Status Model::Replace(const Entry& entry, const TensorSource& source) {
  STRIDA_ASSIGN_OR_RETURN(const size_t index, PlaceFor(entry));
  internal::Weight& weight = document_->inventory.weights[index];
  STRIDA_RETURN_IF_ERROR(internal::InTensor(
      entry.name, internal::Replace(weight, entry, source, 0)));
  if (weight.sparse != nullptr) {
    // Its entry counts the stored values.
    STRIDA_ASSIGN_OR_RETURN(*this, Make(document_, weights_.path()));
  }
  return absl::OkStatus();
}

absl::Status Model::Replace(std::string_view name, const TensorView<>& tensor) {
  return Replace(EntryFor(std::string(name), tensor),
                 {.dense = [&](size_t) { return tensor; }});
}

absl::Status Model::Replace(std::string_view name, const SparseTensor& tensor) {
  return Replace(EntryFor(std::string(name), tensor),
                 {.sparse = [&](size_t) { return tensor.Clone(); }});
}

absl::Status Model::Replace(std::string_view name, const StringTensor& tensor) {
  return Replace({.name = std::string(name),
                  .kind = EntryKind::kString,
                  .shape = tensor.shape},
                 {.strings = [&](size_t) { return tensor.values; }});
}

absl::Status Model::Save(std::string_view path,
                         const SaveOptions& options) const {
  return SaveWith(path, {}, {}, options);
}

absl::Status Model::SaveWith(std::string_view path,
                             const FileContents& contents,
                             const TensorSource& source,
                             const SaveOptions& options) const {
  std::vector<size_t> places;
  for (const Entry& entry : contents.entries) {
    const absl::StatusOr<size_t> place = PlaceFor(entry);
    if (!place.ok()) return InFile(weights_.path(), place.status());
    places.push_back(*place);
  }
  // Going through serde's writer has the data checked against the entries.
  Format format = ModelFormat();
  format.write = [&](const FileContents& checked, const TensorSource& data,
                     const WriteOptions&, Output& output) {
    ModelProto copy = proto();  // Shares the large raw_data fields.
    internal::ModelWriter writer(copy, files());
    const auto& weights = document_->inventory.weights;
    for (size_t i = 0; i < weights.size(); ++i) {
      if (weights[i].was_external) writer.KeepExternal(i);
    }
    for (size_t i = 0; i < places.size(); ++i) {
      STRIDA_RETURN_IF_ERROR(
          writer.Replace(places[i], checked.entries[i], data, i));
    }
    return std::move(writer).Write(options, output);
  };
  STRIDA_ASSIGN_OR_RETURN(Output output, Output::ToFile(path));
  return WriteTensors(std::move(output), {contents.entries}, source,
                      {.format = format.name, .formats = {&format}});
}

}  // namespace strida::onnx
