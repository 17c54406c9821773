#ifndef STRIDA_ONNX_RUNTIME_GRAPH_H_
#define STRIDA_ONNX_RUNTIME_GRAPH_H_

// A model's graphs in the form that runs: sorted, with names resolved to slots,
// constants folded, and nothing left that points into Protobuf.

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/types/span.h"
#include "strida/onnx/runtime/datum.h"
#include "strida/onnx/runtime/operator.h"  // IWYU pragma: export
#include "strida/onnx/type.h"

namespace strida::onnx::internal {

struct Graph;
class OperatorTable;

// Counting a function's nodes once for each place that calls it.
inline constexpr int64_t kMaxNodes = 1000000;

// Of an input or an output that is left out.
inline constexpr int kNoSlot = -1;

// The empty alternative stands for the kinds that no operator reads.
using Attribute =
    std::variant<std::monostate, int64_t, double, std::string,
                 std::vector<int64_t>, std::vector<double>,
                 std::vector<std::string>, Datum, std::shared_ptr<const Graph>>;

using Attributes = std::vector<std::pair<std::string, Attribute>>;

struct Node {
  // An attribute, or null if there is none of that name and type.
  template <typename T>
  const T* Find(std::string_view name) const {
    for (const auto& [key, value] : attributes) {
      if (key == name) return std::get_if<T>(&value);
    }
    return nullptr;
  }
  // The same for an integer, with 0 in place of null.
  int64_t Int(std::string_view name) const {
    const auto* value = Find<int64_t>(name);
    return value != nullptr ? *value : 0;
  }

  std::string label;  // "name (Conv)", for people.
  const Operator* op = nullptr;
  int64_t opset = 0;  // Of its own domain.
  std::vector<int> inputs;
  std::vector<int> outputs;
  Attributes attributes;
  bool has_subgraph = false;
  // Of a node with a seed. The calls of a function share its nodes' streams.
  std::optional<int> random_stream;
  // The slots of its inputs, and those that its subgraphs capture.
  std::vector<int> reads;
};

std::vector<const Graph*> SubgraphsOf(const Node& node);

struct Graph {
  struct Capture {
    int outer_slot;
    int slot;
  };

  // The slots before the first node. An input that is nothing keeps its
  // default. `outer` is the frame that the graph captures from.
  std::vector<Datum> NewFrame(std::vector<Datum> given,
                              absl::Span<const Datum> outer) const;
  std::vector<Datum> OutputsIn(absl::Span<const Datum> frame) const;

  // What each slot holds at the start: a constant, an input's default, or
  // nothing.
  std::vector<Datum> slots;
  std::vector<int> inputs;
  std::vector<Capture> captures;  // From the graph around this one.
  std::vector<Node> nodes;
  std::vector<int> outputs;
  std::vector<Type> output_types;  // Unspecified where none is declared.
  // Of the model's own graph: what all its nodes' `op` may point into.
  std::shared_ptr<const OperatorTable> operators;
};

}  // namespace strida::onnx::internal

#endif  // STRIDA_ONNX_RUNTIME_GRAPH_H_
