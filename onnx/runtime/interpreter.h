#ifndef STRIDA_ONNX_RUNTIME_INTERPRETER_H_
#define STRIDA_ONNX_RUNTIME_INTERPRETER_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "absl/types/span.h"
#include "strida/onnx/runtime/datum.h"
#include "strida/onnx/runtime/graph.h"
#include "strida/onnx/runtime/session.h"
#include "strida/tensor/ops.h"

namespace strida::onnx::internal {

// Where constants live and are folded.
Device HostFor(const Device& device);

// Waits for tensors that were just computed, and gives the error of the work
// behind them. Device::Wait() would also give those of other threads.
absl::Status Await(absl::Span<const Tensor<>> results);

// A plan, and the label of the node behind each of its marks.
struct LabeledPlan {
  Plan plan;
  std::vector<const std::string*> labels;
};

// Walks a graph once, lowering each node to tensor operations. A node whose
// inputs are all constants is computed on the host at once. For one thread.
class Interpreter {
 public:
  enum class Mode : uint8_t {
    // Computes nothing on the device, and gives up if a node needs data.
    kTrace,
    // Computes what is pending whenever a node needs data.
    kLazy,
    // Computes each node on its own, so that an error can name it, or the host
    // can take it over.
    kNodeByNode,
  };

  Interpreter(const Device& device, Mode mode, const SessionOptions& session,
              const RunOptions& run);

  const Device& device() const { return device_; }
  const Device& host() const { return host_; }

  // An input that is nothing keeps its default. `outer` is the frame that the
  // graph captures from.
  absl::StatusOr<std::vector<Datum>> Run(const Graph& graph,
                                         std::vector<Datum> inputs,
                                         absl::Span<const Datum> outer = {});
  // Fills the node's output slots.
  absl::Status RunNode(const Node& node, std::vector<Datum>& frame);

  // Plans `outputs`, which this interpreter built.
  absl::StatusOr<LabeledPlan> Compile(absl::Span<const Expr> placeholders,
                                      absl::Span<const Expr> outputs);
  // Runs a plan within the deadline, and profiles it if that was asked for.
  absl::StatusOr<std::vector<Tensor<>>> Execute(
      const LabeledPlan& plan, absl::Span<const TensorView<>> inputs);
  // Computes `exprs`, which this interpreter built.
  absl::StatusOr<std::vector<Tensor<>>> Evaluate(absl::Span<const Expr> exprs);

  // Whether a trace gave up.
  bool needs_data() const { return needs_data_; }

  // For Call.
  absl::Status CheckDeadline() const;
  absl::Status RequireData();
  // How often the node's random stream has been drawn from in this run.
  uint64_t DrawsBefore(const Node& node) const;
  absl::Status Flush();
  absl::StatusOr<TensorView<>> ToHost(Cell& cell);
  absl::StatusOr<Datum> Keep(const Expr& expr, const Node& node, bool on_host);

 private:
  // Counts one node or one graph against the deadline and the budgets.
  absl::Status Step();
  absl::Status Lower(const Node& node, std::vector<Datum>& frame, bool on_host);
  absl::Status FallBack(const Node& node, std::vector<Datum>& frame,
                        const absl::Status& refusal);
  void Record(const KernelInfo& kernel, const LabeledPlan& plan,
              absl::Duration time);

  const Device device_;
  const Device host_;
  const Mode mode_;
  const SessionOptions session_;
  const RunOptions run_;
  bool needs_data_ = false;
  int64_t steps_ = 0;
  // Cells that are not computed yet. One that has expired is not needed.
  std::vector<std::weak_ptr<Cell>> pending_;
  std::vector<Expr> marks_;
  std::vector<const std::string*> labels_;
  absl::flat_hash_map<std::string, size_t> profile_rows_;
  absl::flat_hash_map<int, uint64_t> draws_;  // By random stream.
};

}  // namespace strida::onnx::internal

#endif  // STRIDA_ONNX_RUNTIME_INTERPRETER_H_
