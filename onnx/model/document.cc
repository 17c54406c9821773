#include "strida/onnx/model/document.h"

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/cord.h"
#include "absl/strings/str_cat.h"
#include "google/protobuf/message.h"
#include "strida/onnx/messages.h"
#include "strida/onnx/model/weight.h"
#include "strida/onnx/proto/model.pb.h"
#include "strida/onnx/proto/tensor.pb.h"
#include "strida/onnx/sparse_proto.h"
#include "strida/onnx/string_tensor.h"
#include "strida/onnx/tensor_proto.h"
#include "strida/onnx/values/tensor_fields.h"
#include "strida/serde/bytes/raw_data.h"
#include "strida/serde/contents.h"
#include "strida/serde/format.h"
#include "strida/serde/input.h"
#include "strida/serde/io/paths.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/sparse/sparse_tensor.h"
#include "strida/tensor/tensor.h"

namespace strida::onnx::internal {
namespace {

class Reader : public TensorReader {
 public:
  explicit Reader(std::shared_ptr<const Document> document)
      : document_(std::move(document)) {}

  absl::StatusOr<Tensor<>> Load(size_t index,
                                const Device& device) const override {
    return ToTensor(*weight(index).dense, device, document_->files);
  }

  absl::StatusOr<TensorView<>> Map(size_t index,
                                   const Device& device) const override {
    STRIDA_ASSIGN_OR_RETURN(const std::optional<Input> part,
                            document_->files.Find(*weight(index).dense));
    if (!part) return TensorReader::Map(index, device);
    STRIDA_ASSIGN_OR_RETURN(const Entry entry, EntryOf(weight(index)));
    return strida::internal::MapRaw(*part, entry.dtype, entry.shape, device);
  }

  absl::StatusOr<SparseTensor> LoadSparse(size_t index,
                                          const Device& device) const override {
    return ToSparseTensor(*weight(index).sparse, device, document_->files);
  }

  absl::StatusOr<std::vector<std::string>> LoadStrings(
      size_t index) const override {
    const Weight& strings = weight(index);
    STRIDA_ASSIGN_OR_RETURN(
        StringTensor tensor,
        strings.dense ? ToStringTensor(*strings.dense)
                      : ToStringTensor(*strings.sparse, document_->files));
    return std::move(tensor.values);
  }

 private:
  const Weight& weight(size_t index) const {
    return document_->inventory.weights[index];
  }

  std::shared_ptr<const Document> document_;
};

}  // namespace

absl::Status ParseInput(const Input& input,
                        google::protobuf::Message& message) {
  return Parse(
      absl::MakeCordFromExternal(input.bytes(), [owner = input.owner()] {}),
      message);
}

absl::Status CheckTensors(Document& document) {
  const Inventory& inventory = document.inventory;
  for (const Weight& weight : inventory.weights) {
    STRIDA_RETURN_IF_ERROR(InTensor(weight.name, EntryOf(weight).status()));
  }
  for (const auto* tensors : {&inventory.tensors, &inventory.sparse_parts}) {
    for (const TensorProto* tensor : *tensors) {
      if (!IsExternal(*tensor)) continue;
      STRIDA_RETURN_IF_ERROR(
          InTensor(tensor->name(), document.files.Add(*tensor)));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<std::shared_ptr<Document>> MakeModel(ModelProto model,
                                                    const Input& input) {
  if (!model.has_graph()) {
    return absl::InvalidArgumentError("not an ONNX model: graph is missing");
  }
  // The operator sets follow the graph, so a file that is cut off between the
  // two would otherwise pass for whole.
  if (model.ir_version() >= 3 && model.opset_import().empty()) {
    return absl::InvalidArgumentError("opset_import is missing");
  }
  Metadata metadata;
  for (const StringStringEntryProto& entry : model.metadata_props()) {
    metadata[entry.key()] = entry.value();
  }
  STRIDA_ASSIGN_OR_RETURN(auto document, MakeDocument(std::move(model), input));
  document->metadata = std::move(metadata);
  return document;
}

absl::StatusOr<std::shared_ptr<Document>> ReadModel(const Input& input) {
  ModelProto model;
  STRIDA_RETURN_IF_ERROR(ParseInput(input, model));
  return MakeModel(std::move(model), input);
}

absl::StatusOr<OpenedFile> OpenWeights(
    std::shared_ptr<const Document> document) {
  OpenedFile opened;
  opened.contents.metadata = document->metadata;
  opened.contents.has_program = !document->inventory.nodes.empty();
  for (const Weight& weight : document->inventory.weights) {
    STRIDA_ASSIGN_OR_RETURN(Entry entry, EntryOf(weight));
    opened.contents.entries.push_back(std::move(entry));
  }
  for (const std::string& location : ListLocations(document->inventory)) {
    opened.sibling_paths.push_back(absl::StrCat(
        strida::internal::Folder(document->files.path()), location));
  }
  opened.reader = std::make_unique<Reader>(std::move(document));
  return opened;
}

}  // namespace strida::onnx::internal
