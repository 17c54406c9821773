#include "strida/tensor/fft/coverage.h"

#include <cstddef>
#include <cstdint>
#include <memory>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/tensor/backend/host.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/backend/routine.h"
#include "strida/tensor/backend/shader_list.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/fft/shaders/passes.h"
#include "strida/tensor/graph/backward.h"
#include "strida/tensor/graph/build.h"
#include "strida/tensor/graph/node.h"

namespace strida::fft::internal {
namespace {

constexpr double kLeast = 1e-11;

absl::Status Uncovered() {
  return absl::InvalidArgumentError(
      "Istft: the windows leave a sample uncovered, so it cannot be recovered; "
      "use a smaller hop, centering, or a window with no zeros");
}

template <typename T>
class Check final : public backend::HostRoutine {
 public:
  explicit Check(int64_t count) : count_(count) {}

  absl::Status Run(absl::Span<std::byte* const> operands) const override {
    const T* const from = reinterpret_cast<const T*>(operands[0]);
    T* const to = reinterpret_cast<T*>(operands[1]);
    int64_t uncovered = 0;
    for (int64_t i = 0; i < count_; ++i) {
      uncovered += from[i] < static_cast<T>(kLeast) ? 1 : 0;
      to[i] = from[i];
    }
    return uncovered == 0 ? absl::OkStatus() : Uncovered();
  }

 private:
  int64_t count_;
};

absl::StatusOr<std::unique_ptr<backend::HostRoutine>> PrepareCheck(
    const backend::RoutineKernel& kernel, backend::Host& /*host*/) {
  const auto& [dtype, shape, strides] = kernel.inputs[0];
  if (dtype == DType::kF32) return std::make_unique<Check<float>>(shape[0]);
  return std::make_unique<Check<double>>(shape[0]);
}

absl::Status AddCheck(const backend::RoutineKernel& /*kernel*/,
                      backend::ShaderList& shaders) {
  const backend::ShaderArray sums = shaders.input(0);
  return shaders.Add(
      {.name = "fft_coverage",
       .files = ShaderFiles(),
       .batch = sums.shape,
       .arrays = {{"source", sums}, {"target", shaders.output(0), true}},
       .reals = {{"least", sums.dtype, kLeast}},
       .explain = [](int64_t, uint32_t) { return Uncovered(); },
       .groups = (sums.shape[0] - 1) / shaders.limits().group_size + 1,
       .work = 64 * static_cast<double>(sums.shape[0])});
}

Expr Unsupported(const graph::Node& /*call*/) {
  return absl::UnimplementedError("this device has no Fourier transform");
}

graph::Cotangents Gradient(const graph::Backward& backward) {
  return {backward.cotangent()};
}

constexpr graph::Operation kOperation = {"Istft", Unsupported, Gradient};
constexpr backend::Routine kRoutine = {.name = "fft_coverage",
                                       .needs_dense_operands = true,
                                       .prepare_for_host = PrepareCheck,
                                       .add_shaders = AddCheck};

}  // namespace

Expr Covering(const Expr& sums) {
  if (!sums.ok() || sums.shape().num_elements() == 0) return sums;
  return graph::CallRoutine(kOperation, kRoutine, {sums},
                            {{sums.dtype(), sums.shape()}})[0];
}

}  // namespace strida::fft::internal
