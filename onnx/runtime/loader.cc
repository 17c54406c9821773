#include "strida/onnx/runtime/loader.h"

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "absl/time/time.h"
#include "absl/types/span.h"
#include "strida/onnx/element_type.h"
#include "strida/onnx/model.h"
#include "strida/onnx/proto/model.pb.h"
#include "strida/onnx/runtime/call.h"
#include "strida/onnx/runtime/custom_operator.h"
#include "strida/onnx/runtime/datum.h"
#include "strida/onnx/runtime/deferred_weights.h"
#include "strida/onnx/runtime/graph.h"
#include "strida/onnx/runtime/lowering.h"
#include "strida/onnx/runtime/node_order.h"
#include "strida/onnx/runtime/operator_table.h"
#include "strida/onnx/runtime/operators/table.h"
#include "strida/onnx/runtime/patterns.h"
#include "strida/onnx/runtime/scope.h"
#include "strida/onnx/runtime/sparse_operands.h"
#include "strida/onnx/runtime/weights.h"
#include "strida/onnx/sparse_proto.h"
#include "strida/onnx/tensor_proto.h"
#include "strida/onnx/type_proto.h"
#include "strida/serde/bytes/text.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/sparse/sparse_ops.h"

namespace strida::onnx::internal {
namespace {

using ::strida::internal::Annotate;
using ::strida::internal::Printable;
using ::strida::internal::Quoted;
using OpsetProtos = google::protobuf::RepeatedPtrField<OperatorSetIdProto>;

// By domain.
using Versions = absl::flat_hash_map<std::string_view, int64_t>;

// The highest of each that is imported, and `outer`'s for the others.
Versions VersionsOf(const OpsetProtos& imports, const Versions& outer) {
  Versions versions;
  for (const OperatorSetIdProto& opset : imports) {
    int64_t& version =
        versions.try_emplace(DomainOf(opset.domain()), opset.version())
            .first->second;
    version = std::max(version, opset.version());
  }
  versions.insert(outer.begin(), outer.end());
  return versions;
}

absl::Status CheckAgainst(const Operator& op, const Node& node) {
  const auto count = static_cast<int64_t>(node.inputs.size());
  if (count < op.min_inputs || count > op.max_inputs) {
    return Invalid("it cannot take ", count, " inputs");
  }
  std::set<std::string_view> unknown;
  for (const auto& [name, value] : node.attributes) {
    if (!unknown.insert(name).second) {
      return Invalid("attribute ", Quoted(name), " is repeated");
    }
  }
  for (std::string_view name : absl::StrSplit(op.attributes, ' ')) {
    const bool is_required = absl::ConsumeSuffix(&name, "!");
    if (unknown.erase(name) == 0 && is_required) {
      return Invalid("attribute '", name, "' is missing");
    }
  }
  // ONNX leaves these names to tools, for notes of their own.
  std::erase_if(unknown,
                [](std::string_view name) { return name.starts_with("__"); });
  if (unknown.empty()) return absl::OkStatus();
  return Invalid("it has no attribute ", Quoted(*unknown.begin()));
}

std::vector<int> SlotsReadBy(const Node& node) {
  std::vector<int> slots = node.inputs;
  std::erase(slots, kNoSlot);
  for (const Graph* subgraph : SubgraphsOf(node)) {
    for (const Graph::Capture& capture : subgraph->captures) {
      slots.push_back(capture.outer_slot);
    }
  }
  return slots;
}

class Loader {
 public:
  Loader(const Model& model, const Device& device,
         const OperatorTable& operators)
      : model_(model),
        operators_(operators),
        device_(device),
        host_(HostFor(device)),
        weights_(device) {
    for (const FunctionProto& function : model.proto().functions()) {
      functions_.try_emplace(
          {DomainOf(function.domain()), function.name(), function.overload()},
          &function);
    }
  }

  absl::StatusOr<Graph> Load() {
    const Versions versions =
        VersionsOf(model_.proto().opset_import(), {{"", 0}});
    absl::StatusOr<Graph> graph =
        LoadGraph(model_.proto().graph(), nullptr, {&versions});
    if (unsupported_.empty()) {
      STRIDA_RETURN_IF_ERROR(graph.status());
      STRIDA_RETURN_IF_ERROR(weights_.Pack());
      std::vector<int> sparse;
      for (int i = 0; i < model_.proto().graph().input_size(); ++i) {
        if (model_.proto().graph().input(i).type().has_sparse_tensor_type())
          sparse.push_back(graph->inputs[i]);
      }
      RouteSparseInputs(*graph, sparse);
      return graph;
    }
    return absl::UnimplementedError(
        absl::StrCat("the model uses what is not supported: ",
                     absl::StrJoin(unsupported_, ", ")));
  }

 private:
  // What the nodes of one graph or function body share.
  struct Context {
    const Versions* versions;
    int depth = 0;
    // In a function, the attributes of its call.
    const absl::flat_hash_map<std::string_view, Attribute>* bound = nullptr;
  };

  absl::StatusOr<Datum> LoadTensor(const TensorProto& proto) {
    if (const ElementType type(proto.data_type()); !type.dtype()) {
      unsupported_.insert(absl::StrCat("tensors of ", type));
      return Datum{};
    }
    STRIDA_ASSIGN_OR_RETURN(const Tensor<> tensor,
                            ToTensor(proto, host_, model_.files()));
    return Datum::Of(tensor.View());
  }

  absl::StatusOr<Datum> LoadTensor(const SparseTensorProto& proto) {
    STRIDA_ASSIGN_OR_RETURN(const SparseTensor sparse,
                            ToSparseTensor(proto, host_, model_.files()));
    STRIDA_ASSIGN_OR_RETURN(const Tensor<> dense, Eval(ToDense(sparse)));
    return Datum::Of(dense.View());
  }

  absl::StatusOr<Datum> LoadInitializer(const SparseTensorProto& proto,
                                        const Context& context) {
    if (proto.dims_size() != 2 || context.bound != nullptr)
      return LoadOnce(proto, context);
    STRIDA_ASSIGN_OR_RETURN(SparseTensor sparse,
                            ToSparseTensor(proto, device_, model_.files()));
    return Datum{std::make_shared<Cell>(
        std::make_shared<const SparseTensor>(std::move(sparse)))};
  }

  // Makes a constant of a weight that has been kept in another form.
  absl::Status Force(const Datum& datum) {
    STRIDA_RETURN_IF_ERROR(Densify(datum, host_));
    return weights_.Force(datum);
  }

  // A function's body is loaded for each call, and they share its tensors.
  template <typename Proto>
  absl::StatusOr<Datum> LoadOnce(const Proto& proto, const Context& context) {
    if (context.bound == nullptr) return LoadTensor(proto);
    Datum& datum = function_tensors_[&proto];
    if (datum.is_nothing()) {
      STRIDA_ASSIGN_OR_RETURN(datum, LoadTensor(proto));
    }
    return datum;
  }

  // Leaves unread what may be the codes of a quantized weight.
  absl::StatusOr<Datum> LoadInitializer(const TensorProto& proto,
                                        const Context& context) {
    const DType dtype =
        ElementType(proto.data_type()).dtype().value_or(DType::kBool);
    const Shape shape(Dims(proto.dims().begin(), proto.dims().end()));
    if (!IsInteger(dtype) || BitWidth(dtype) > 8 || shape.rank() < 2 ||
        !shape.Validate().ok() || context.bound != nullptr) {
      return LoadOnce(proto, context);
    }
    return weights_.Defer(dtype, shape, [this, &proto] {
      return ToTensor(proto, host_, model_.files());
    });
  }

  // A name that is taken is an input's, which gets a default, or an earlier
  // initializer's, which is replaced.
  absl::Status AddInitializer(std::string_view name,
                              const absl::StatusOr<Datum>& datum,
                              Scope& scope) {
    STRIDA_RETURN_IF_ERROR(datum.status());
    absl::StatusOr<int> slot = scope.Define(name);
    if (!slot.ok()) slot = scope.Find(name);
    STRIDA_RETURN_IF_ERROR(slot.status());
    scope.graph().slots[*slot] = *datum;
    return scope.IsConstant(*slot) ? absl::OkStatus() : Force(*datum);
  }

  absl::Status AddOutput(std::string_view name, Scope& scope) {
    STRIDA_ASSIGN_OR_RETURN(const int slot, scope.Find(name));
    scope.graph().outputs.push_back(slot);
    return Force(scope.graph().slots[slot]);
  }

  absl::StatusOr<Graph> LoadGraph(const GraphProto& proto, Scope* outer,
                                  const Context& context) {
    Scope scope(outer);
    Graph& graph = scope.graph();
    for (const ValueInfoProto& input : proto.input()) {
      STRIDA_ASSIGN_OR_RETURN(graph.inputs.emplace_back(),
                              scope.Define(input.name()));
    }
    for (const TensorProto& weight : proto.initializer()) {
      STRIDA_RETURN_IF_ERROR(AddInitializer(
          weight.name(), LoadInitializer(weight, context), scope));
    }
    for (const SparseTensorProto& weight : proto.sparse_initializer()) {
      STRIDA_RETURN_IF_ERROR(AddInitializer(
          weight.values().name(), LoadInitializer(weight, context), scope));
    }
    Patterns patterns(scope, weights_);
    STRIDA_RETURN_IF_ERROR(AddNodes(proto.node(), scope, patterns, context));
    for (const ValueInfoProto& output : proto.output()) {
      STRIDA_RETURN_IF_ERROR(AddOutput(output.name(), scope));
      graph.output_types.push_back(ToType(output.type()).value_or(Type()));
    }
    patterns.Finish();
    return std::move(scope).Finish();
  }

  // Replaces the attributes of `call` with the body that they complete.
  absl::Status BindFunction(const FunctionProto& function, Node& call,
                            Context context) {
    Scope scope(nullptr);
    absl::flat_hash_map<std::string_view, Attribute> bound(
        call.attributes.begin(), call.attributes.end());
    for (const AttributeProto& fallback : function.attribute_proto()) {
      if (bound.contains(fallback.name())) continue;
      STRIDA_ASSIGN_OR_RETURN(bound[fallback.name()],
                              LoadAttribute(fallback, scope, context));
    }
    if (call.inputs.size() > static_cast<size_t>(function.input_size())) {
      return Invalid("it cannot take ", call.inputs.size(), " inputs");
    }
    call.inputs.resize(function.input_size(), kNoSlot);
    for (const std::string& input : function.input()) {
      STRIDA_ASSIGN_OR_RETURN(scope.graph().inputs.emplace_back(),
                              scope.Define(input));
    }
    Patterns patterns(scope, weights_);
    const Versions versions =
        VersionsOf(function.opset_import(), *context.versions);
    STRIDA_RETURN_IF_ERROR(AddNodes(function.node(), scope, patterns,
                                    {&versions, context.depth + 1, &bound}));
    for (const std::string& output : function.output()) {
      STRIDA_RETURN_IF_ERROR(AddOutput(output, scope));
    }
    patterns.Finish();
    call.attributes = {
        {"body", std::make_shared<const Graph>(std::move(scope).Finish())}};
    call.op = &FunctionCall();
    call.has_subgraph = true;
    return absl::OkStatus();
  }

  absl::StatusOr<Attribute> LoadAttribute(const AttributeProto& proto,
                                          Scope& scope, Context context) {
    const auto list = [](const auto& field, auto result) -> Attribute {
      result.assign(field.begin(), field.end());
      return result;
    };
    switch (proto.type()) {
      case AttributeProto::INT:
        return int64_t{proto.i()};
      case AttributeProto::FLOAT:
        return double{proto.f()};
      case AttributeProto::STRING:
        return proto.s();
      case AttributeProto::INTS:
        return list(proto.ints(), Ints());
      case AttributeProto::FLOATS:
        return list(proto.floats(), Floats());
      case AttributeProto::STRINGS:
        return list(proto.strings(), std::vector<std::string>());
      case AttributeProto::TENSOR:
        return LoadOnce(proto.t(), context);
      case AttributeProto::SPARSE_TENSOR:
        return LoadOnce(proto.sparse_tensor(), context);
      case AttributeProto::GRAPH: {
        ++context.depth;
        STRIDA_ASSIGN_OR_RETURN(Graph graph,
                                LoadGraph(proto.g(), &scope, context));
        return std::make_shared<const Graph>(std::move(graph));
      }
      default:
        return std::monostate();
    }
  }

  absl::Status AddAttributes(const NodeProto& proto, Node& node, Scope& scope,
                             const Context& context) {
    for (const AttributeProto& attribute : proto.attribute()) {
      Attribute value;
      if (attribute.ref_attr_name().empty()) {
        STRIDA_ASSIGN_OR_RETURN(value,
                                LoadAttribute(attribute, scope, context));
      } else if (context.bound == nullptr) {
        return Invalid("attribute ", Quoted(attribute.name()),
                       " refers to a function's, outside any function");
      } else if (context.bound->contains(attribute.ref_attr_name())) {
        value = context.bound->at(attribute.ref_attr_name());
      } else {
        continue;
      }
      if (const auto* graph =
              std::get_if<std::shared_ptr<const Graph>>(&value)) {
        node.has_subgraph = true;
        if (!attribute.ref_attr_name().empty() && !(*graph)->captures.empty()) {
          unsupported_.insert("a function's graph attribute that captures");
        }
      }
      node.attributes.emplace_back(attribute.name(), std::move(value));
    }
    return absl::OkStatus();
  }

  // Leaves `node.op` null if there is none.
  absl::Status FindOperatorFor(const NodeProto& proto, Node& node,
                               const Context& context) {
    const std::string_view domain = DomainOf(proto.domain());
    const auto function =
        functions_.find({domain, proto.op_type(), proto.overload()});
    if (function != functions_.end()) {
      return BindFunction(*function->second, node, context);
    }
    const auto version = context.versions->find(domain);
    node.opset = version != context.versions->end() ? version->second : 1;
    node.op = operators_.Find(domain, proto.op_type(), node.opset);
    if (node.op != nullptr) return CheckAgainst(*node.op, node);
    std::string name = Printable(
        absl::StrCat(domain, domain.empty() ? "" : ".", proto.op_type()));
    if (operators_.HasAnyVersion(domain, proto.op_type()))
      absl::StrAppend(&name, " in opset ", node.opset);
    unsupported_.insert(std::move(name));
    return absl::OkStatus();
  }

  // A node that fails here may sit in a branch that is never taken, so it is
  // left to fail when it runs.
  bool Fold(const Node& node, Scope& scope) const {
    if (node.has_subgraph) return false;
    const bool is_constant = std::ranges::all_of(
        node.reads, [&](int slot) { return scope.IsConstant(slot); });
    if (!is_constant || node.random_stream || !unsupported_.empty()) {
      return false;
    }
    std::vector<Datum>& slots = scope.graph().slots;
    Lowering lowering(device_, absl::InfiniteFuture());
    const auto is_tensor = [&](int slot) {
      return slot == kNoSlot || (slots[slot].tensor != nullptr &&
                                 slots[slot].tensor->is_constant());
    };
    if (lowering.Lower(node, slots).ok() &&
        std::all_of(node.outputs.begin(), node.outputs.end(), is_tensor)) {
      return true;
    }
    for (const int slot : node.outputs) {
      if (slot != kNoSlot) slots[slot] = {};
    }
    return false;
  }

  absl::Status AddNode(const NodeProto& proto, Scope& scope, Patterns& patterns,
                       const Context& context) {
    Node node{.label = LabelOf(proto)};
    for (const std::string& name : proto.input()) {
      STRIDA_ASSIGN_OR_RETURN(node.inputs.emplace_back(),
                              name.empty() ? kNoSlot : scope.Find(name));
    }
    STRIDA_RETURN_IF_ERROR(AddAttributes(proto, node, scope, context));
    STRIDA_RETURN_IF_ERROR(FindOperatorFor(proto, node, context));
    const auto is_seed = [](const auto& entry) {
      return entry.first == "seed";
    };
    if (std::ranges::any_of(node.attributes, is_seed)) {
      const auto next = static_cast<int>(random_streams_.size());
      node.random_stream =
          random_streams_.try_emplace(&proto, next).first->second;
    }
    for (const std::string& name : proto.output()) {
      STRIDA_ASSIGN_OR_RETURN(node.outputs.emplace_back(),
                              name.empty() ? kNoSlot : scope.Define(name));
    }
    if (unsupported_.empty()) {
      STRIDA_RETURN_IF_ERROR(DensifyInputs(node, scope, host_));
      if (weights_.Absorb(node, scope)) return absl::OkStatus();
      STRIDA_RETURN_IF_ERROR(patterns.Rewrite(node));
      STRIDA_RETURN_IF_ERROR(weights_.Bind(node, scope));
    }
    node.reads = SlotsReadBy(node);
    if (!Fold(node, scope)) scope.graph().nodes.push_back(std::move(node));
    return absl::OkStatus();
  }

  absl::Status AddNodes(const NodeProtos& nodes, Scope& scope,
                        Patterns& patterns, const Context& context) {
    if (context.depth > kMaxGraphDepth) {
      return Invalid("graphs and functions nest more than ", kMaxGraphDepth,
                     " deep");
    }
    if ((num_nodes_ += nodes.size()) > kMaxNodes) {
      return Invalid("the model expands to more than ", kMaxNodes, " nodes");
    }
    STRIDA_ASSIGN_OR_RETURN(const auto sorted, SortNodes(nodes));
    for (const NodeProto* node : sorted) {
      if (const absl::Status status = AddNode(*node, scope, patterns, context);
          !status.ok()) {
        return Annotate(absl::StrCat("node ", LabelOf(*node)), status);
      }
    }
    return absl::OkStatus();
  }

  const Model& model_;
  const OperatorTable& operators_;
  const Device device_;
  const Device host_;
  DeferredWeights weights_;
  // By domain, name and overload.
  absl::flat_hash_map<
      std::tuple<std::string_view, std::string_view, std::string_view>,
      const FunctionProto*>
      functions_;
  absl::flat_hash_map<const void*, Datum> function_tensors_;
  absl::flat_hash_map<const NodeProto*, int> random_streams_;
  std::set<std::string> unsupported_;
  int64_t num_nodes_ = 0;
};

}  // namespace

absl::StatusOr<Graph> LoadGraph(const Model& model, const Device& device,
                                absl::Span<const CustomOperator> operators) {
  STRIDA_ASSIGN_OR_RETURN(const auto table, OperatorTable::Create(operators));
  STRIDA_ASSIGN_OR_RETURN(Graph graph, Loader(model, device, *table).Load());
  graph.operators = table;
  STRIDA_RETURN_IF_ERROR(PackWeights(graph, device));
  // What was folded or packed would otherwise stay in the devices' caches.
  HostFor(device).ReleaseIdleMemory();
  device.ReleaseIdleMemory();
  return graph;
}

}  // namespace strida::onnx::internal
