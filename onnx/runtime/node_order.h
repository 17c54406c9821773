#ifndef STRIDA_ONNX_RUNTIME_NODE_ORDER_H_
#define STRIDA_ONNX_RUNTIME_NODE_ORDER_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "strida/onnx/proto/model.pb.h"

namespace strida::onnx::internal {

using NodeProtos = google::protobuf::RepeatedPtrField<NodeProto>;

// "'name' (Conv)", where a node with no name goes by its first output's.
std::string LabelOf(const NodeProto& node);

// The nodes, each after those whose outputs it or its subgraphs use, and
// otherwise in their own order. A cycle is an error that names a node on it.
absl::StatusOr<std::vector<const NodeProto*>> SortNodes(
    const NodeProtos& nodes);

}  // namespace strida::onnx::internal

#endif  // STRIDA_ONNX_RUNTIME_NODE_ORDER_H_
