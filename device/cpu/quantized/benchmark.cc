// Products by quantized matrices of a language model's shapes. For one row
// there are more of them than any cache holds, so that they stream from memory.

#include "benchmark/benchmark.h"

#include <cstdint>
#include <vector>

#include "strida/device/cpu/cpu_device.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/plan.h"
#include "strida/tensor/quantized/quantized_ops.h"
#include "strida/tensor/quantized/quantized_tensor.h"

namespace strida {
namespace {

constexpr int64_t kStreamedBytes = 128 << 20;

void Product(benchmark::State& state) {
  const int bits = static_cast<int>(state.range(0));
  const bool rounds = state.range(1) != 0;
  const int64_t m = state.range(2);
  const int64_t k = state.range(3);
  const int64_t n = state.range(4);
  const Device cpu = CpuDevice();
  const QuantizedTensor first =
      Quantize(RandomNormal({n, k}, DType::kF32, cpu, 1),
               {.bits = bits, .scale_dtype = DType::kF16})
          .value();
  const int64_t count = m < 32 ? kStreamedBytes / first.num_bytes() + 1 : 4;
  const Expr x = Eval(RandomNormal({m, k}, DType::kF32, cpu, 2));
  std::vector<Expr> products;
  std::vector<TensorMut<>> outputs;
  std::vector<Tensor<>> results(count);
  for (Tensor<>& result : results) {
    products.push_back(
        MatMul(rounds ? RoundToInt8(x) : x, Transpose(first.To(cpu).value())));
    result = Empty({m, n}, DType::kF32, cpu).value();
    outputs.push_back(result.Mut());
  }
  const Plan plan = Compile({}, products).value();
  while (state.KeepRunningBatch(count)) {
    if (!plan.Run({}, outputs).ok()) state.SkipWithError("the run failed");
  }
  state.SetBytesProcessed(state.iterations() * first.num_bytes());
  state.counters["operations"] = {
      2 * static_cast<double>(state.iterations() * m * k * n),
      benchmark::Counter::kIsRate};
}

void Shapes(benchmark::Benchmark* family) {
  family->ArgNames({"bits", "rounds", "m", "k", "n"})->UseRealTime();
  family->ArgsProduct({{4, 5, 8}, {0, 1}, {1, 4, 256}, {576}, {192, 1536}});
  family->ArgsProduct({{4, 5, 8}, {0, 1}, {1, 4, 256}, {4096}, {4096}});
}
BENCHMARK(Product)->Apply(Shapes);

}  // namespace
}  // namespace strida
