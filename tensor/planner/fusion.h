#ifndef STRIDA_TENSOR_PLANNER_FUSION_H_
#define STRIDA_TENSOR_PLANNER_FUSION_H_

#include <cstdint>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "strida/tensor/backend/backend.h"
#include "strida/tensor/graph/graph.h"
#include "strida/tensor/graph/node.h"

namespace strida::internal {

inline constexpr int32_t kNoGroup = -1;

inline bool TakesEpilogue(graph::Kind kind) {
  return graph::IsMatrixProduct(kind) || kind == graph::Kind::kConvolution;
}

// How a vertex of the graph is computed.
struct Role {
  bool is_root = false;
  // Cheaper to compute in each kernel that wants it than to store and load.
  bool is_free = false;
  int32_t group = kNoGroup;  // The fused kernel that computes it.
};

// Values that one kernel computes.
struct Group {
  // The member in whose turn the kernel runs: elementwise or a reduction. It is
  // the last, but for casts of it.
  int32_t head;
  // The members that are stored, the head first.
  absl::InlinedVector<int32_t, 2> outputs;
  // A product or convolution of which the other members are the epilogue, or
  // -1.
  int32_t anchor = -1;
  std::vector<int32_t> members;
};

// A graph cut into kernels.
struct Fusion {
  // Without `joins_roots`, a kernel that writes a root writes nothing else.
  Fusion(const graph::Graph& graph, const backend::FusionLimits& limits,
         bool joins_roots);

  std::vector<Role> roles;  // Of each vertex.
  std::vector<Group> groups;
};

}  // namespace strida::internal

#endif  // STRIDA_TENSOR_PLANNER_FUSION_H_
