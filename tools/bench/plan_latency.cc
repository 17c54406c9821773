// Prints, as JSON, how long a compiled Plan takes to classify one digit and a
// batch of them into the caller's output. The argument is the model's path.

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <iostream>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_format.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/onnx/formats.h"
#include "strida/serde/tensor_file.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/plan.h"

namespace strida::bench {
namespace {

constexpr int kRuns = 20'000;

absl::Status Report(const std::string& path, int64_t batch) {
  const Device cpu = CpuDevice();
  STRIDA_ASSIGN_OR_RETURN(
      const TensorFile file,
      OpenTensorFile(path, {.formats = onnx::WithOnnxFormats({})}));
  const auto layer = [&](const Expr& x, const std::string& name) {
    return MatMul(x, Transpose(file.Load(name + ".weight", cpu))) +
           file.Load(name + ".bias", cpu);
  };
  const Expr pixels = Placeholder({batch, 64}, DType::kF32, cpu);
  const Expr probabilities = Softmax(layer(Relu(layer(pixels, "fc1")), "fc2"));
  STRIDA_ASSIGN_OR_RETURN(const Plan plan, Compile({pixels}, {probabilities}));
  STRIDA_ASSIGN_OR_RETURN(
      const Tensor<> input,
      Eval(RandomUniform({batch, 64}, DType::kF32, cpu, 0)));
  STRIDA_ASSIGN_OR_RETURN(Tensor<> output,
                          Empty({batch, 10}, DType::kF32, cpu));
  const TensorView<> inputs[] = {input.View()};
  const TensorMut<> outputs[] = {output.Mut()};
  STRIDA_RETURN_IF_ERROR(plan.Run(inputs, outputs));

  using Clock = std::chrono::steady_clock;
  std::vector<double> times(kRuns);
  for (double& time : times) {
    const Clock::time_point start = Clock::now();
    STRIDA_RETURN_IF_ERROR(plan.Run(inputs, outputs));
    time = std::chrono::duration<double>(Clock::now() - start).count();
  }
  std::ranges::sort(times);
  std::cout << absl::StreamFormat(
      "{\"batch\": %d, \"kernels\": %d, \"median\": %g, \"p999\": %g}\n", batch,
      plan.num_kernels(), times[kRuns / 2], times[kRuns - kRuns / 1000]);
  return absl::OkStatus();
}

}  // namespace
}  // namespace strida::bench

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << "usage: plan_latency examples/digits/model.onnx\n";
    return 2;
  }
  for (const int64_t batch : {1, 360}) {
    if (const absl::Status status = strida::bench::Report(argv[1], batch);
        !status.ok()) {
      std::cerr << status.message() << "\n";
      return 1;
    }
  }
}
