#ifndef STRIDA_ONNX_RUNTIME_LOWERING_H_
#define STRIDA_ONNX_RUNTIME_LOWERING_H_

#include <cstdint>
#include <memory>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "absl/types/span.h"
#include "strida/onnx/runtime/datum.h"
#include "strida/onnx/runtime/graph.h"
#include "strida/tensor/ops.h"

namespace strida::onnx::internal {

class Runner;

// Where constants live and are folded.
Device HostFor(const Device& device);

// `status` with the node's label before its message.
absl::Status InNode(const Node& node, const absl::Status& status);

// Turns nodes into tensor operations. A node whose inputs are all constants is
// computed on the host at once. For one thread.
class Lowering {
 public:
  // An expression that a node gave.
  struct Result {
    std::shared_ptr<Cell> cell;
    const Node* node;
  };

  // With a `runner` every input is computed, and operators may read it. Without
  // one the results are for a plan.
  Lowering(const Device& device, absl::Time deadline, Runner* runner = nullptr);

  // Fills the node's output slots, and the second does with the host's results.
  absl::Status Lower(const Node& node, std::vector<Datum>& frame);
  absl::Status LowerOnHost(const Node& node, std::vector<Datum>& frame);

  const std::vector<Result>& results() const { return results_; }
  // Of the constants that were made.
  int64_t host_bytes() const { return host_bytes_; }
  // Whether a node failed for want of a runner.
  bool needs_data() const { return needs_data_; }

  // For Call.
  const Device& device() const { return device_; }
  const Device& host() const { return host_; }
  absl::Time deadline() const { return deadline_; }
  absl::StatusOr<Runner*> RequireRunner();
  absl::StatusOr<TensorView<>> ToHost(Cell& cell);
  absl::StatusOr<Datum> Keep(const Expr& expr, const Node& node, bool on_host);
  Datum Keep(const TensorView<>& constant);
  absl::StatusOr<std::vector<Datum>> RunGraph(const Graph& graph,
                                              std::vector<Datum> inputs,
                                              absl::Span<const Datum> outer);

 private:
  absl::Status Lower(const Node& node, std::vector<Datum>& frame, bool on_host);

  const Device& device_;
  const Device host_;
  const absl::Time deadline_;
  Runner* const runner_;
  std::vector<Result> results_;
  int64_t host_bytes_ = 0;
  bool needs_data_ = false;
};

}  // namespace strida::onnx::internal

#endif  // STRIDA_ONNX_RUNTIME_LOWERING_H_
