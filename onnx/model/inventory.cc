#include "strida/onnx/model/inventory.h"

#include <cstddef>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "strida/onnx/model/weight.h"
#include "strida/onnx/proto/model.pb.h"
#include "strida/onnx/proto/tensor.pb.h"
#include "strida/onnx/proto/value.pb.h"
#include "strida/onnx/values/tensor_fields.h"

namespace strida::onnx::internal {
namespace {

bool IsConstant(const NodeProto& node) {
  return node.op_type() == "Constant" && node.output_size() == 1 &&
         (node.domain().empty() || node.domain() == "ai.onnx");
}

class Walker {
 public:
  void Visit(ModelProto& model) {
    if (model.has_graph()) graphs_.push_back(model.mutable_graph());
    VisitGraphs();
    for (FunctionProto& function : *model.mutable_functions()) {
      for (auto& node : *function.mutable_node()) Visit(node);
      for (auto& value : *function.mutable_attribute_proto()) Visit(value);
    }
    for (TrainingInfoProto& info : *model.mutable_training_info()) {
      if (info.has_initialization()) {
        graphs_.push_back(info.mutable_initialization());
      }
      if (info.has_algorithm()) graphs_.push_back(info.mutable_algorithm());
    }
    VisitGraphs();
  }

  void Add(TensorProto& tensor, std::string name) {
    found_.weights.push_back({.name = std::move(name), .dense = &tensor});
    Visit(tensor);
  }
  void Add(SparseTensorProto& tensor, std::string name) {
    found_.weights.push_back({.name = std::move(name), .sparse = &tensor});
    Visit(tensor);
  }
  void Add(SequenceProto& sequence, const std::string& name,
           const MapProto& keys = MapProto::default_instance()) {
    // Each element repeats the name, so a very long one is cut.
    const std::string prefix = name.empty() ? "" : name.substr(0, 1000) + ".";
    const auto add_all = [&](auto& elements) {
      for (int i = 0; i < elements.size(); ++i) {
        Add(elements[i],
            i < keys.string_keys_size()
                ? absl::StrCat(prefix, keys.string_keys(i))
                : absl::StrCat(prefix,
                               i < keys.keys_size() ? keys.keys(i) : i));
      }
    };
    add_all(*sequence.mutable_tensor_values());
    add_all(*sequence.mutable_sparse_tensor_values());
    add_all(*sequence.mutable_sequence_values());
    add_all(*sequence.mutable_map_values());
    add_all(*sequence.mutable_optional_values());
  }

  Inventory Finish() && {
    absl::flat_hash_map<std::string, int> uses;
    for (const Weight& weight : found_.weights) uses[weight.name] = 0;
    for (Weight& weight : found_.weights) {
      weight.was_external = weight.dense && IsExternal(*weight.dense);
      if (uses[weight.name]++ == 0) continue;
      std::string unique = absl::StrCat(weight.name, "#", uses[weight.name]);
      while (!uses.try_emplace(unique, 1).second) {
        unique = absl::StrCat(weight.name, "#", ++uses[weight.name]);
      }
      weight.name = std::move(unique);
    }
    return std::move(found_);
  }

 private:
  void Add(MapProto& map, const std::string& name) {
    if (map.has_values()) Add(*map.mutable_values(), name, map);
  }
  void Add(OptionalProto& value, const std::string& name) {
    if (value.has_tensor_value()) Add(*value.mutable_tensor_value(), name);
    if (value.has_sparse_tensor_value()) {
      Add(*value.mutable_sparse_tensor_value(), name);
    }
    if (value.has_sequence_value()) Add(*value.mutable_sequence_value(), name);
    if (value.has_map_value()) Add(*value.mutable_map_value(), name);
    if (value.has_optional_value()) Add(*value.mutable_optional_value(), name);
  }

  // Breadth first, so that an outer graph's weights keep their names.
  void VisitGraphs() {
    for (; next_graph_ < graphs_.size(); ++next_graph_) {
      GraphProto& graph = *graphs_[next_graph_];
      for (TensorProto& tensor : *graph.mutable_initializer()) {
        Add(tensor, tensor.name());
      }
      for (SparseTensorProto& tensor : *graph.mutable_sparse_initializer()) {
        Add(tensor, tensor.values().name());
      }
      for (NodeProto& node : *graph.mutable_node()) Visit(node);
    }
  }

  void Visit(NodeProto& node) {
    found_.nodes.push_back(&node);
    bool needs_value = IsConstant(node);
    for (AttributeProto& attribute : *node.mutable_attribute()) {
      Visit(attribute);
      if (!needs_value) continue;
      Weight weight = Weight::OfConstant(node.output(0), attribute);
      needs_value = weight.dense == nullptr && weight.sparse == nullptr;
      if (!needs_value) found_.weights.push_back(std::move(weight));
    }
  }
  void Visit(AttributeProto& attribute) {
    if (attribute.has_t()) Visit(*attribute.mutable_t());
    for (auto& tensor : *attribute.mutable_tensors()) Visit(tensor);
    if (attribute.has_sparse_tensor()) {
      Visit(*attribute.mutable_sparse_tensor());
    }
    for (auto& tensor : *attribute.mutable_sparse_tensors()) Visit(tensor);
    if (attribute.has_g()) graphs_.push_back(attribute.mutable_g());
    for (auto& graph : *attribute.mutable_graphs()) graphs_.push_back(&graph);
  }
  void Visit(TensorProto& tensor) { found_.tensors.push_back(&tensor); }
  void Visit(SparseTensorProto& tensor) {
    std::vector<TensorProto*>& parts = found_.sparse_parts;
    if (tensor.has_values()) parts.push_back(tensor.mutable_values());
    if (tensor.has_indices()) parts.push_back(tensor.mutable_indices());
  }

  Inventory found_;
  std::vector<GraphProto*> graphs_;
  size_t next_graph_ = 0;
};

template <typename Value>
Inventory TakeValue(Value& value, const std::string& name) {
  Walker walker;
  walker.Add(value, name);
  return std::move(walker).Finish();
}

}  // namespace

Inventory TakeInventory(ModelProto& model) {
  Walker walker;
  walker.Visit(model);
  return std::move(walker).Finish();
}

Inventory TakeInventory(TensorProto& tensor) {
  return TakeValue(tensor, tensor.name());
}

Inventory TakeInventory(SparseTensorProto& tensor) {
  return TakeValue(tensor, tensor.values().name());
}

Inventory TakeInventory(SequenceProto& sequence) {
  return TakeValue(sequence, sequence.name());
}

std::vector<std::string> ListLocations(const Inventory& inventory) {
  std::set<std::string> locations;
  for (const auto* tensors : {&inventory.tensors, &inventory.sparse_parts}) {
    for (const TensorProto* tensor : *tensors) {
      if (!IsExternal(*tensor)) continue;
      for (const StringStringEntryProto& entry : tensor->external_data()) {
        if (entry.key() == "location") locations.insert(entry.value());
      }
    }
  }
  return {locations.begin(), locations.end()};
}

}  // namespace strida::onnx::internal
