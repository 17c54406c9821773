#ifndef STRIDA_ONNX_MODEL_INVENTORY_H_
#define STRIDA_ONNX_MODEL_INVENTORY_H_

#include <string>
#include <vector>

#include "strida/onnx/model/weight.h"
#include "strida/onnx/proto/model.pb.h"
#include "strida/onnx/proto/tensor.pb.h"
#include "strida/onnx/proto/value.pb.h"

namespace strida::onnx::internal {

// Every tensor in a message, at any depth. Taking it changes nothing.
struct Inventory {
  // The main graph's first. Names are unique: where one recurs, as it may in
  // subgraphs and functions, the later weights get "#2", "#3" and so on.
  std::vector<Weight> weights;
  // The dense weights that are in the message, and other attributes' tensors.
  std::vector<TensorProto*> tensors;
  // The values and indices of sparse tensors.
  std::vector<TensorProto*> sparse_parts;
  // Every node, also in subgraphs and functions.
  std::vector<const NodeProto*> nodes;
};

Inventory TakeInventory(ModelProto& model);
Inventory TakeInventory(TensorProto& tensor);
Inventory TakeInventory(SparseTensorProto& tensor);
// Positions and keys join the name with ".": "x.0".
Inventory TakeInventory(SequenceProto& sequence);

// The files of external data, each once, as the tensors spell them.
std::vector<std::string> ListLocations(const Inventory& inventory);

}  // namespace strida::onnx::internal

#endif  // STRIDA_ONNX_MODEL_INVENTORY_H_
