#ifndef STRIDA_TENSOR_DISTRIBUTED_WORLD_H_
#define STRIDA_TENSOR_DISTRIBUTED_WORLD_H_

#include <memory>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/tensor/ops/indexing.h"
#include "strida/tensor/ops/reduction.h"
#include "strida/tensor/tensor.h"

namespace strida::distributed {

// The processes that `mpiexec` started together. All make the same calls in the
// same order, on tensors of the same types, which may lie on any device.
//
// Where one disagrees, fails or has left, all get an error that names it, and
// none waits. Where one dies, `mpiexec` ends the others. For one thread at a
// time.
class World {
 public:
  // Starts MPI, unless the program has, and then also ends it with this object.
  // MPI cannot start twice. Without `mpiexec` the world has one process.
  static absl::StatusOr<World> Join();

  World(World&&) noexcept;
  World& operator=(World&&) = delete;
  ~World();

  int rank() const;
  int size() const;

  // These replace each tensor, in every process, by the same result. Sums take
  // integers too. f16 and bf16 are added in f32.
  absl::Status Sum(absl::Span<const TensorMut<>> tensors);
  absl::Status Average(absl::Span<const TensorMut<>> tensors);
  absl::Status Broadcast(absl::Span<const TensorMut<>> tensors, int root = 0);

  // Every process's `tensor`, along a new first axis.
  absl::StatusOr<Tensor<>> Gather(const TensorView<>& tensor);

 private:
  class State;
  explicit World(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace strida::distributed

#endif  // STRIDA_TENSOR_DISTRIBUTED_WORLD_H_
