#ifndef STRIDA_ONNX_RUNTIME_PARTITION_H_
#define STRIDA_ONNX_RUNTIME_PARTITION_H_

// A graph as the parts that run in turn, and the values that pass between them.

#include <memory>
#include <vector>

#include "absl/types/span.h"
#include "strida/onnx/runtime/graph.h"
#include "strida/onnx/runtime/plan_cache.h"
#include "strida/onnx/runtime/sources.h"

namespace strida::onnx::internal {

struct Part {
  struct Input {
    int slot;
    bool steers;  // A plan is for its elements, and not only for its type.
    bool is_last_use = false;
  };

  std::vector<const Node*> nodes;
  bool runs_alone = false;  // Its one node, which no plan can hold.
  std::vector<Input> inputs;
  std::vector<int> outputs;
  // The same for parts that differ only in their slots' numbers.
  std::shared_ptr<PlanCache::Client> plans;
};

struct Partition {
  // `given` is as for FindSources. The graph must outlive the partition.
  Partition(const Graph& graph, absl::Span<const Source> given);

  std::vector<Source> given;
  std::vector<Part> parts;
  // By slot, the node after which it is not needed. Null for a graph's output.
  std::vector<const Node*> last_users;
  // By slot, whether it passes from plan to plan, so that nothing keeps it.
  std::vector<bool> is_transient;
};

}  // namespace strida::onnx::internal

#endif  // STRIDA_ONNX_RUNTIME_PARTITION_H_
