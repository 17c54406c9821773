#ifndef STRIDA_TOOLS_BENCH_WORKLOADS_H_
#define STRIDA_TOOLS_BENCH_WORKLOADS_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/tensor.h"

namespace strida::bench {

using Inputs = absl::Span<const Tensor<>>;

// An expression as a user would write it. Copy one and change its shapes or
// dtype to run it at another size.
struct Workload {
  std::string name;
  std::vector<Shape> shapes;  // Of the inputs.
  Expr (*build)(Inputs in);
  // For a product, the multiply-adds behind each element of the result.
  int64_t (*depth)(Inputs in) = nullptr;
  DType dtype = DType::kF32;
};

// The workloads of peers.py, under its names.
std::vector<Workload> Workloads();
// Products of bf16, f16 and bytes.
std::vector<Workload> NarrowWorkloads();

// Standard normal values, the same on every call; for an integer dtype, a
// hundred times that.
absl::StatusOr<std::vector<Tensor<>>> MakeInputs(const Workload& workload,
                                                 const Device& device);

// What is timed: builds the expression, evaluates it into a new tensor, and
// waits for the device.
absl::StatusOr<Tensor<>> RunOnce(const Workload& workload, Inputs inputs);

}  // namespace strida::bench

#endif  // STRIDA_TOOLS_BENCH_WORKLOADS_H_
