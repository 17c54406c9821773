#ifndef STRIDA_TENSOR_PLANNER_FUSION_H_
#define STRIDA_TENSOR_PLANNER_FUSION_H_

#include <cstdint>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "strida/tensor/backend/backend.h"
#include "strida/tensor/node.h"
#include "strida/tensor/planner/trace.h"

namespace strida::internal {

inline constexpr int32_t kNoGroup = -1;

// A distinct node of a graph: equal subexpressions share one.
struct Value {
  const graph::Node* node;
  absl::InlinedVector<int32_t, 3> inputs;
  int32_t slot;      // As in Trace::Item.
  int32_t uses = 0;  // By other values, and as a root.
  bool is_root = false;
  // Cheaper to compute in each kernel that wants it than to store and load.
  bool is_free = false;
  int32_t group = kNoGroup;  // The fused kernel that computes it.
};

// Values that one kernel computes.
struct Group {
  // The last member, in whose turn the kernel runs: elementwise or a reduction.
  int32_t head;
  // The members that are stored, the head first.
  absl::InlinedVector<int32_t, 2> outputs;
  // A product or convolution of which the other members are the epilogue, or
  // -1.
  int32_t anchor = -1;
  std::vector<const graph::Node*> members;
};

// A graph cut into kernels.
struct FusedGraph {
  FusedGraph(const Trace& trace, const backend::FusionLimits& limits);

  std::vector<Value> values;   // Inputs come before their users.
  std::vector<int32_t> roots;  // The value of each of the trace's roots.
  std::vector<Group> groups;
};

}  // namespace strida::internal

#endif  // STRIDA_TENSOR_PLANNER_FUSION_H_
