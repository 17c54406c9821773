#ifndef STRIDA_ONNX_RUNTIME_LAUNCHER_H_
#define STRIDA_ONNX_RUNTIME_LAUNCHER_H_

#include <cstddef>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "absl/types/span.h"
#include "strida/onnx/runtime/graph.h"
#include "strida/onnx/runtime/session.h"
#include "strida/tensor/ops.h"

namespace strida::onnx::internal {

absl::Status CheckDeadline(absl::Time deadline);

// Waits for a tensor that was just computed, and gives the error of the work
// behind it. Device::Wait() would also give those of other threads.
absl::Status Await(const TensorView<>& result);

// Gives one run's work to a device, within the run's deadline and for its
// report. For one thread.
class Launcher {
 public:
  using NodesOf =
      absl::FunctionRef<std::vector<const Node*>(const KernelInfo&)>;

  Launcher(const Device& device, const RunOptions& options);

  bool profiles() const {
    return options_.profile && options_.report != nullptr;
  }
  // Whether it needs to see each kernel, for that or for a deadline.
  bool observes() const {
    return profiles() || options_.deadline != absl::InfiniteFuture();
  }
  absl::Time deadline() const { return options_.deadline; }

  absl::StatusOr<std::vector<Tensor<>>> Run(
      const Plan& plan, absl::Span<const TensorView<>> inputs,
      NodesOf nodes_of);
  // These two do the work of one node.
  absl::Status RunInto(const Plan& plan, absl::Span<const TensorView<>> inputs,
                       absl::Span<const TensorMut<>> outputs, const Node& node);
  absl::StatusOr<std::vector<Tensor<>>> Evaluate(absl::Span<const Expr> exprs,
                                                 const Node& node);

  void ReportFallback(const Node& node) const;

 private:
  absl::StatusOr<std::vector<Tensor<>>> Run(
      const Plan& plan, absl::Span<const TensorView<>> inputs,
      const Node& node);
  void Record(const KernelInfo& kernel, absl::Span<const Node* const> nodes,
              absl::Duration time);

  const Device& device_;
  const RunOptions& options_;
  absl::flat_hash_map<std::string, size_t> profile_rows_;
};

}  // namespace strida::onnx::internal

#endif  // STRIDA_ONNX_RUNTIME_LAUNCHER_H_
