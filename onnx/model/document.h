#ifndef STRIDA_ONNX_MODEL_DOCUMENT_H_
#define STRIDA_ONNX_MODEL_DOCUMENT_H_

#include <memory>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "google/protobuf/message.h"
#include "strida/onnx/data_files.h"
#include "strida/onnx/model/inventory.h"
#include "strida/onnx/proto/model.pb.h"
#include "strida/serde/contents.h"
#include "strida/serde/format.h"
#include "strida/serde/input.h"
#include "strida/tensor/core/status_macros.h"

namespace strida::onnx::internal {

// A message of any of ONNX's kinds, with its tensors found and checked.
struct Document {
  std::unique_ptr<google::protobuf::Message> message;
  Inventory inventory;  // Points into `message`.
  DataFiles files;
  Metadata metadata;
};

// Large raw_data fields point into `input`, and keep it alive.
absl::Status ParseInput(const Input& input, google::protobuf::Message& message);

// Checks the weights, and opens their external data.
absl::Status CheckTensors(Document& document);

// `input` is what `message` came from, if anything.
template <typename Proto>
absl::StatusOr<std::shared_ptr<Document>> MakeDocument(Proto message,
                                                       const Input& input) {
  auto owned = std::make_unique<Proto>(std::move(message));
  Inventory inventory = TakeInventory(*owned);
  auto document = std::make_shared<Document>(
      Document{std::move(owned), std::move(inventory), DataFiles(input)});
  STRIDA_RETURN_IF_ERROR(CheckTensors(*document));
  return document;
}

absl::StatusOr<std::shared_ptr<Document>> MakeModel(ModelProto model,
                                                    const Input& input);
absl::StatusOr<std::shared_ptr<Document>> ReadModel(const Input& input);

// The document's weights, as serde reads them.
absl::StatusOr<OpenedFile> OpenWeights(
    std::shared_ptr<const Document> document);

}  // namespace strida::onnx::internal

#endif  // STRIDA_ONNX_MODEL_DOCUMENT_H_
