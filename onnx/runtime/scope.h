#ifndef STRIDA_ONNX_RUNTIME_SCOPE_H_
#define STRIDA_ONNX_RUNTIME_SCOPE_H_

#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "strida/onnx/runtime/datum.h"
#include "strida/onnx/runtime/graph.h"

namespace strida::onnx::internal {

// A graph that is being built, and the names of its slots.
class Scope {
 public:
  // `outer` is the graph around this one, whose names it sees; or null.
  explicit Scope(Scope* outer) : outer_(outer) {}

  Graph& graph() { return graph_; }

  // A new slot, which holds nothing. An error if the name is taken.
  absl::StatusOr<int> Define(std::string_view name);
  absl::StatusOr<int> Find(std::string_view name);
  // A new slot with no name.
  int Add(Datum constant);

  // A slot that has a value from the start is a constant, unless that is only
  // an input's default.
  bool IsConstant(int slot) const;

  // Drops unused constants.
  Graph Finish() &&;

 private:
  Scope* const outer_;
  Graph graph_;
  absl::flat_hash_map<std::string_view, int> slots_;
};

}  // namespace strida::onnx::internal

#endif  // STRIDA_ONNX_RUNTIME_SCOPE_H_
