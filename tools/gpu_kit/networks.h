#ifndef STRIDA_TOOLS_GPU_KIT_NETWORKS_H_
#define STRIDA_TOOLS_GPU_KIT_NETWORKS_H_

// ResNet-50, BERT-base and ViT-B/16 with random weights, each as one plan.
// torch_times.py has the same.

#include <cstdint>
#include <vector>

#include "absl/functional/function_ref.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/expr.h"
#include "strida/tools/gpu_kit/workload.h"

namespace strida::gpu_kit {

enum class Architecture : uint8_t { kResNet, kBert, kVit };

struct Network {
  // The real one or, at Size::kTiny, a narrow and shallow one.
  static Network Of(Architecture architecture, int64_t batch, Size size);

  // Gives the next weight: of `shape`, random with that deviation around
  // `mean`.
  using WeightFunction = absl::FunctionRef<Expr(const Shape& shape,
                                                double deviation, double mean)>;
  Expr Forward(const Expr& x, WeightFunction weight) const;

  Architecture architecture;
  Shape input;    // Images, or for BERT token ids.
  int64_t width;  // Of a token, or of ResNet's first stage.
  Dims depths;    // The blocks of each stage.
};

// The first and the last input of the batch are checked, against f32.
Workload NetworkWorkload(Architecture architecture, int64_t batch, DType dtype,
                         Size size);

// Each in f16 and f32, on a batch and then some on one input.
std::vector<Workload> Networks(Size size);

}  // namespace strida::gpu_kit

#endif  // STRIDA_TOOLS_GPU_KIT_NETWORKS_H_
