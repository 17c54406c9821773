// A model's linear layers on the CPU, through a Plan, for each dtype and layout
// of the weights. Each has weights of its own, so that as in a model they come
// from as far away as the model's size puts them. Times are for one layer.
// An argument names a SIMD target other than the best.

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/base/no_destructor.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "benchmark/benchmark.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/plan.h"

namespace strida::bench {
namespace {

struct Layer {
  int64_t m, k, n;
  DType input, weights;
  bool is_prepacked;  // Or else [n, k], as in a file, and read where it lies.
  int64_t model_elements;
  std::string simd_target;

  std::string Name() const {
    return absl::StrCat(input, "_by_", weights,
                        is_prepacked ? "_prepacked_" : "_nt_", m, "x", k, "x",
                        n);
  }
};

// Bytes have a zero point, a scale and a bias, as in dynamic quantization.
Expr Apply(const Layer& layer, const Expr& x, const Expr& weights) {
  if (IsFloat(layer.input)) return MatMul(AsType(x, DType::kF32), weights);
  const auto constant = [&](const Shape& shape, DType dtype) {
    return Eval(Full(shape, 3, dtype, x.device()));
  };
  const Expr centered = AsType(x, DType::kI32) - constant({}, DType::kI32);
  return AsType(MatMul(centered, weights), DType::kF32) *
             constant(layer.n, DType::kF32) +
         constant(layer.n, DType::kF32);
}

// Plans of one shape, and the tensors that all of them read and write.
struct Model {
  Tensor<> input;
  Tensor<> output;
  std::vector<Plan> plans;
};

absl::StatusOr<Model> Build(const Layer& layer) {
  STRIDA_ASSIGN_OR_RETURN(const Device cpu,
                          OpenCpuDevice({.packed_weight_bytes = 0,
                                         .simd_target = layer.simd_target}));
  const auto random = [&](const Shape& shape, DType dtype) {
    return Eval(AsType(30 * RandomNormal(shape, DType::kF32, cpu, 0), dtype));
  };
  STRIDA_ASSIGN_OR_RETURN(Tensor<> input,
                          random({layer.m, layer.k}, layer.input));
  const Expr values = random({layer.n, layer.k}, layer.weights);
  const Expr x = Placeholder(input.shape(), layer.input, cpu);
  const int64_t count = layer.model_elements / (layer.k * layer.n);
  std::vector<Plan> plans;
  for (int64_t i = 0; i < count; ++i) {
    const Expr weights = layer.is_prepacked ? Prepack(Transpose(values))
                                            : Transpose(Eval(values));
    STRIDA_ASSIGN_OR_RETURN(Plan plan,
                            Compile({x}, {Apply(layer, x, weights)}));
    plans.push_back(std::move(plan));
  }
  STRIDA_ASSIGN_OR_RETURN(Tensor<> output,
                          Empty({layer.m, layer.n}, DType::kF32, cpu));
  return Model{std::move(input), std::move(output), std::move(plans)};
}

absl::Status Measure(const Layer& layer, benchmark::State& state) {
  // A benchmark is called several times, and its model is kept between them.
  static absl::NoDestructor<std::map<std::string, Model>> built;
  if (!built->contains(layer.Name())) {
    built->clear();
    STRIDA_ASSIGN_OR_RETURN(Model model, Build(layer));
    built->emplace(layer.Name(), std::move(model));
  }
  auto& [input, output, plans] = built->at(layer.Name());
  const std::vector<TensorView<>> inputs = {input};
  const std::vector<TensorMut<>> outputs = {output.Mut()};
  static size_t next = 0;
  for ([[maybe_unused]] auto iteration : state) {
    STRIDA_RETURN_IF_ERROR(plans[next++ % plans.size()].Run(inputs, outputs));
  }
  const auto rate = [&](const char* name, int64_t amount) {
    state.counters[name] = {static_cast<double>(amount * layer.k * layer.n),
                            benchmark::Counter::kIsIterationInvariantRate};
  };
  rate("bytes", SizeOf(layer.weights));
  rate("flops", 2 * layer.m);
  return absl::OkStatus();
}

void Register(Layer layer) {
  for (const bool is_prepacked : {true, false}) {
    layer.is_prepacked = is_prepacked;
    benchmark::RegisterBenchmark(
        layer.Name(),
        [=](benchmark::State& state) {
          const absl::Status status = Measure(layer, state);
          if (!status.ok()) state.SkipWithError(std::string(status.message()));
        })
        ->UseRealTime()
        ->Unit(benchmark::kMicrosecond);
  }
}

void RegisterAll(const std::string& simd_target) {
  using enum DType;
  using Size = std::pair<int64_t, int64_t>;
  // MiniLM-L6.
  for (const auto& [k, n] : {Size{384, 384}, {384, 1536}, {1536, 384}}) {
    for (const int64_t m : {8, 32, 128}) {
      Register({m, k, n, kU8, kI8, false, 10'600'000, simd_target});
    }
  }
  // SmolLM2-135M.
  for (const auto& [input, weights] : {std::pair{kF32, kF32},
                                       {kF32, kF16},
                                       {kF32, kBF16},
                                       {kBF16, kBF16},
                                       {kU8, kI8}}) {
    for (const auto& [k, n] :
         {Size{576, 192}, {576, 576}, {576, 1536}, {1536, 576}, {576, 49152}}) {
      for (const int64_t m : {1, 4, 16, 256}) {
        Register({m, k, n, input, weights, false, 135'000'000, simd_target});
      }
    }
  }
}

}  // namespace
}  // namespace strida::bench

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  const std::string simd_target =
      argc == 2 && argv[1][0] != '-' ? argv[--argc] : "";
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 1;
  strida::bench::RegisterAll(simd_target);
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
}
