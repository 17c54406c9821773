#ifndef STRIDA_ONNX_RUNTIME_BOUND_OUTPUTS_H_
#define STRIDA_ONNX_RUNTIME_BOUND_OUTPUTS_H_

#include <cstddef>
#include <optional>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/types/span.h"
#include "strida/onnx/runtime/datum.h"
#include "strida/onnx/runtime/graph.h"
#include "strida/onnx/runtime/partition.h"
#include "strida/onnx/runtime/plan_cache.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/tensor.h"

namespace strida::onnx::internal {

// The caller's tensors for the outputs of one run. A plan writes one directly
// if nothing that it overlaps is needed later, and the rest are copied at the
// end.
class BoundOutputs {
 public:
  explicit BoundOutputs(const Graph& graph) : graph_(graph) {}

  // `name` outlives this.
  absl::Status Add(size_t output, std::string_view name,
                   const TensorMut<>& tensor, const Device& device);

  const Graph& graph() const { return graph_; }
  // Where `part` may put the value of `slot`, with `frame` as it is before
  // that.
  std::optional<TensorMut<>> Claim(int slot, const PartPlan::Computed& type,
                                   const Part& part, const PartPlan& planned,
                                   absl::Span<const Datum> frame) const;
  // Brings the graph's `results` to the tensors, which then take their places.
  absl::Status Deliver(std::vector<Datum>& results, const Device& device) const;
  bool IsBound(size_t output) const;

 private:
  struct Binding {
    size_t output;
    std::string_view name;
    TensorMut<> tensor;
  };

  const Graph& graph_;
  std::vector<Binding> bindings_;
  absl::flat_hash_map<int, size_t> by_slot_;  // The first binding of each.
};

}  // namespace strida::onnx::internal

#endif  // STRIDA_ONNX_RUNTIME_BOUND_OUTPUTS_H_
