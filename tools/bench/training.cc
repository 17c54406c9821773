// Whole training steps, under the names of suites.py: forward, cross-entropy,
// backward and AdamW, as one plan.
//
//   training [--device=NAME] [--profile] [Google Benchmark's flags]

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <iostream>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "absl/types/span.h"
#include "benchmark/benchmark.h"
#include "strida/device/registry.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/optim/optim.h"
#include "strida/tensor/plan.h"

namespace strida::bench {
namespace {

// Layers that add their parameters as they are called, with PyTorch's spread.
struct Model {
  Expr Add(const Expr& initial) {
    const std::string name = absl::StrCat(1000 + parameters.entries().size());
    STRIDA_RETURN_IF_ERROR(parameters.Add(name, initial));
    return parameters[name];
  }
  Expr Weights(const Shape& shape, int64_t inputs) {
    const Expr unit =
        RandomUniform(shape, DType::kF32, device, parameters.entries().size());
    return Add((2 * unit - 1) / std::sqrt(inputs));
  }
  Expr Linear(const Expr& x, int64_t outputs) {
    const int64_t inputs = x.shape().dims().back();
    const Expr product =
        MatMul(x, Transpose(Weights({outputs, inputs}, inputs)));
    return product + Weights(outputs, inputs);
  }
  Expr Norm(const Expr& x) {
    const Expr scale = Add(Ones(x.shape().dims().back(), DType::kF32, device));
    return LayerNorm(x, scale, Add(ZerosLike(scale)));
  }

  Device device;
  optim::Parameters parameters;
};

Expr SmallMlp(Model& model, const Expr& x) {
  return model.Linear(Relu(model.Linear(x, 32)), 10);
}

Expr Mlp(Model& model, const Expr& x) {
  return model.Linear(Relu(model.Linear(Relu(model.Linear(x, 512)), 512)), 10);
}

Expr Cnn(Model& model, const Expr& images) {
  Expr x = images;
  for (const int64_t filters : {32, 64}) {
    const int64_t channels = x.shape()[1];
    const Expr weights = model.Weights({filters, channels, 3, 3}, 9 * channels);
    x = MaxPool(Relu(Conv(x, weights,
                          {.bias = model.Weights(filters, 9 * channels),
                           .padding = 1})),
                2);
  }
  return model.Linear(Reshape(x, {x.shape()[0], -1}), 10);
}

Expr Transformer(Model& model, const Expr& x) {
  const Expr parts =
      Reshape(model.Linear(model.Norm(x), 768), {8, 128, 3, 4, 64});
  const auto heads = [&](int part) {
    return SwapAxes(Slice(parts, {kAll, kAll, part}), 1, 2);
  };
  const Expr attended = ScaledDotProductAttention(heads(0), heads(1), heads(2));
  const Expr y =
      x + model.Linear(Reshape(SwapAxes(attended, 1, 2), x.shape()), 256);
  return y + model.Linear(Gelu(model.Linear(model.Norm(y), 1024)), 256);
}

struct Workload {
  const char* name;
  Shape input;
  Expr (*forward)(Model&, const Expr&);
};

// The least time of each kernel, on the host.
absl::Status PrintProfile(const Plan& step,
                          absl::Span<const TensorView<>> inputs) {
  using Clock = std::chrono::steady_clock;
  std::vector<Clock::duration> times(step.num_kernels(),
                                     Clock::duration::max());
  for (int run = 0; run < 10; ++run) {
    Clock::time_point last = Clock::now();
    STRIDA_RETURN_IF_ERROR(
        step.RunObserved(inputs,
                         [&](int kernel) {
                           const Clock::time_point now = Clock::now();
                           times[kernel] = std::min(
                               times[kernel], now - std::exchange(last, now));
                           return absl::OkStatus();
                         })
            .status());
  }
  for (size_t i = 0; i < times.size(); ++i) {
    std::cout << times[i] / std::chrono::microseconds(1) << " us\t"
              << step.kernels()[i].description << "\n";
  }
  return absl::OkStatus();
}

absl::Status Measure(const Workload& workload, const Device& device,
                     bool profiles, benchmark::State& state) {
  Model model = {device};
  const Expr x = Placeholder(workload.input, DType::kF32, device);
  const Expr logits = workload.forward(model, x);
  STRIDA_RETURN_IF_ERROR(logits.status());
  const Shape rows = Dims(logits.shape().begin(), logits.shape().end() - 1);
  const Expr labels = Placeholder(rows, DType::kI64, device);
  const Expr loss = optim::CrossEntropy(logits, labels);
  STRIDA_ASSIGN_OR_RETURN(
      auto updates, optim::AdamW(model.parameters,
                                 optim::GradientsOf(loss, model.parameters)));
  STRIDA_ASSIGN_OR_RETURN(const Plan step,
                          Compile({x, labels}, {loss}, {.updates = updates}));
  STRIDA_ASSIGN_OR_RETURN(
      auto data, Eval(RandomNormal(workload.input, DType::kF32, device, 100),
                      RandomIntegers(0, logits.shape().dims().back(), rows,
                                     DType::kI64, device, 101),
                      Zeros({}, DType::kF32, device)));
  auto& [inputs, targets, last_loss] = data;
  STRIDA_RETURN_IF_ERROR(step.Run({inputs, targets}, {last_loss}));
  for ([[maybe_unused]] auto iteration : state) {
    STRIDA_RETURN_IF_ERROR(step.Run({inputs, targets}, {last_loss}));
    STRIDA_RETURN_IF_ERROR(device.Wait());
  }
  state.counters["kernels"] = step.num_kernels();
  return profiles ? PrintProfile(step, {inputs, targets}) : absl::OkStatus();
}

int Main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  std::string_view name = "cpu";
  bool profiles = false;
  absl::Status status;
  for (std::string_view argument : absl::Span(argv, argc).subspan(1)) {
    if (argument == "--profile") {
      profiles = true;
    } else if (absl::ConsumePrefix(&argument, "--device=")) {
      name = argument;
    } else {
      status =
          absl::InvalidArgumentError(absl::StrCat("unknown flag ", argument));
    }
  }
  const absl::StatusOr<Device> device = OpenDevice(name);
  status.Update(device.status());
  const Workload workloads[] = {
      {"step_mlp_64x64_32_10", {64, 64}, SmallMlp},
      {"step_mlp_256x784_512_512_10", {256, 784}, Mlp},
      {"step_cnn_64x3x32x32", {64, 3, 32, 32}, Cnn},
      {"step_transformer_8x128x256", {8, 128, 256}, Transformer}};
  for (const Workload& workload : workloads) {
    benchmark::RegisterBenchmark(
        workload.name,
        [&](benchmark::State& state) {
          status.Update(Measure(workload, *device, profiles, state));
          if (!status.ok()) state.SkipWithError(std::string(status.message()));
        })
        ->UseRealTime()
        ->Unit(benchmark::kMicrosecond);
  }
  if (status.ok()) benchmark::RunSpecifiedBenchmarks();
  if (!status.ok()) std::cerr << status.message() << "\n";
  return status.ok() ? 0 : 1;
}

}  // namespace
}  // namespace strida::bench

int main(int argc, char** argv) { return strida::bench::Main(argc, argv); }
