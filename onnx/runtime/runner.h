#ifndef STRIDA_ONNX_RUNTIME_RUNNER_H_
#define STRIDA_ONNX_RUNTIME_RUNNER_H_

#include <cstdint>
#include <list>
#include <memory>
#include <mutex>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/onnx/runtime/bound_outputs.h"
#include "strida/onnx/runtime/datum.h"
#include "strida/onnx/runtime/graph.h"
#include "strida/onnx/runtime/launcher.h"
#include "strida/onnx/runtime/partition.h"
#include "strida/onnx/runtime/plan_cache.h"
#include "strida/onnx/runtime/session.h"
#include "strida/onnx/runtime/sources.h"
#include "strida/tensor/ops.h"

namespace strida::onnx::internal {

// What the runs of one session share. Thread-safe.
class RunContext {
 public:
  RunContext(Device device, const SessionOptions& options);

  std::shared_ptr<const Partition> PartitionOf(const Graph& graph,
                                               absl::Span<const Source> given);

  const Device device;
  const SessionOptions options;
  PlanCache plans;

 private:
  std::mutex mutex_;
  // The last used first.
  absl::flat_hash_map<const Graph*, std::list<std::shared_ptr<const Partition>>>
      partitions_;
};

// One run of a model, part by part. For one thread.
class Runner {
 public:
  // With `node_by_node` nothing is fused and each node is waited for, so that
  // an error in a kernel names its node.
  Runner(RunContext& context, const RunOptions& options, bool node_by_node,
         const BoundOutputs* bound = nullptr)
      : context_(context),
        launcher_(context.device, options),
        node_by_node_(node_by_node),
        bound_(bound) {}

  // The inputs and the results are computed. An input that is nothing keeps its
  // default. `outer` is the frame that the graph captures from.
  absl::StatusOr<std::vector<Datum>> Run(const Graph& graph,
                                         std::vector<Datum> inputs,
                                         absl::Span<const Datum> outer = {});

  // For the node that is being lowered.
  Launcher& launcher() { return launcher_; }
  PlanCache& plans() { return context_.plans; }
  PlanCache::Client& client() { return *client_; }
  // How often the node's random stream has been drawn from in this run.
  uint64_t DrawsBefore(const Node& node) const;

 private:
  absl::StatusOr<std::shared_ptr<const PartPlan>> PlanFor(
      const Part& part, std::vector<Datum>& frame);
  absl::StatusOr<std::vector<TensorView<>>> Launch(
      const Part& part, const Partition& partition, const PartPlan& planned,
      const Plan& plan, absl::Span<const Datum> frame);
  absl::Status RunPlanned(const Part& part, const Partition& partition,
                          const PartPlan& planned, std::vector<Datum>& frame);
  absl::Status RunNodes(const Part& part, const Partition& partition,
                        std::vector<Datum>& frame);
  absl::Status RunNode(const Node& node, std::vector<Datum>& frame);
  absl::Status FallBack(const Node& node, std::vector<Datum>& frame,
                        const absl::Status& refusal);

  RunContext& context_;
  Launcher launcher_;
  const bool node_by_node_;
  const BoundOutputs* bound_;  // Null while a subgraph runs.
  PlanCache::Client* client_ = nullptr;
  absl::flat_hash_map<int, uint64_t> draws_;  // By random stream.
};

}  // namespace strida::onnx::internal

#endif  // STRIDA_ONNX_RUNTIME_RUNNER_H_
