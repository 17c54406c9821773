// The options, and what threads may and may not change.

#include "strida/device/cpu/cpu_device.h"

#include <atomic>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/status_matchers.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "strida/device/cpu/thread_pool.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/plan.h"
#include "strida/tensor/quantized/quantized_ops.h"
#include "strida/tensor/testing/matchers.h"

namespace strida {
namespace {

using ::absl_testing::StatusIs;
using ::testing::EndsWith;
using ::testing::HasSubstr;

// Every kind of kernel, each large enough to be shared between threads.
std::vector<Tensor<>> ComputeEverything(const Device& device) {
  const auto random = [&](const Shape& shape) {
    return Eval(RandomUniform(shape, DType::kF32, device, shape[0]) - 0.5)
        .value();
  };
  const Tensor<> x = random({301, 701});
  const Tensor<> y = random({701, 150});
  const Tensor<> image = random({1, 8, 40, 40});
  const Tensor<> heads = random({4, 70, 16});
  const Expr flat = Reshape(x, -1);
  const Expr order = ArgSort(flat);
  const auto stored = [](const Expr& values, DType dtype) {
    return Eval(AsType(values, dtype)).value();
  };
  const auto bytes = [&](const Expr& values) {
    return AsType(stored(values * 200, DType::kI8), DType::kI32);
  };
  const QuantizedTensor blocks = Quantize(random({150, 704})).value();
  auto results = EvalAll({
      Tanh(x) * x + 1,
      Transpose(x),
      Sum(x),
      Sum(x * x),
      Sum(x, 0),
      Sum(x, 1),
      ArgMax(Round(x)),
      MatMul(x, y),
      Relu(MatMul(Transpose(y), Transpose(x))),
      MatMul(x, random(701)),
      MatMul(random(301), x),
      MatMul(x, stored(y, DType::kF16)),
      MatMul(stored(x, DType::kBF16), stored(y, DType::kBF16)),
      MatMul(bytes(x), bytes(y)),
      Conv(bytes(image), bytes(random({16, 8, 3, 3}))),
      MatMul(random({1, 704}), Transpose(blocks)),
      MatMul(RoundToInt8(random({40, 704})), Transpose(blocks)),
      Sort(flat),
      Sort(Round(flat)),
      order,
      Take(flat, order),
      CumulativeSum(x, 0),
      CumulativeSum(flat),
      TopK(x, 5).indices,
      ScatterAdd(x, {Slice(order, {Range(0, 301)}) % 20}, x),
      Scatter(x, {Slice(order, {Range(0, 301)}) % 20}, x),
      PutAlongAxis(x, Reshape(order, x.shape()) % 9, x, 1, ScatterMode::kAdd),
      PutAlongAxis(x, Reshape(order, x.shape()) % 9, x, 0),
      Softmax(Reshape(x, {-1, 7})),
      MatMul(Reshape(y, {-1, 3}), random({3, 3})),
      Conv(image, random({64, 8, 3, 3}), {.padding = 1}),
      Softmax(x),
      LayerNorm(x),
      Conv(image, random({16, 8, 3, 3}), {.padding = 1}),
      Conv(image, random({8, 1, 3, 3}), {.groups = 8}),
      ScaledDotProductAttention(heads, heads, heads, {.causal = true}),
  });
  EXPECT_TRUE(results.ok()) << results.status();
  std::vector<Tensor<>> copies;
  for (const Tensor<>& result : results.value()) {
    copies.push_back(result.To(CpuDevice()).value());
  }
  return copies;
}

void ExpectTheBitsOfOneThread(const Device& device) {
  static const std::vector<Tensor<>> kExpected =
      ComputeEverything(OpenCpuDevice({.num_threads = 1}).value());
  const std::vector<Tensor<>> actual = ComputeEverything(device);
  for (size_t i = 0; i < actual.size(); ++i) {
    EXPECT_THAT(actual[i], TensorBitsEq(kExpected[i])) << "result " << i;
  }
}

TEST(CpuDevice, ResultsDoNotDependOnTheNumberOfThreads) {
  for (const int threads : {2, 3, 16}) {
    const Device device = OpenCpuDevice({.num_threads = threads}).value();
    EXPECT_THAT(device.info().description,
                EndsWith(std::to_string(threads) + " threads"));
    ExpectTheBitsOfOneThread(device);
  }
}

TEST(CpuDevice, ManyThreadsMayEvaluateAtOnce) {
  const Device device = OpenCpuDevice({.num_threads = 3}).value();
  std::vector<std::jthread> callers(4);
  for (std::jthread& caller : callers) {
    caller = std::jthread([&] { ExpectTheBitsOfOneThread(device); });
  }
}

// Runs the tasks backwards on the caller, as any pool may.
class BackwardsPool final : public ThreadPool {
 public:
  int num_threads() const override { return 5; }
  void ParallelFor(int count, absl::FunctionRef<void(int)> task) override {
    ++jobs;
    while (count > 0) task(--count);
  }
  std::atomic<int> jobs = 0;
};

TEST(CpuDevice, UsesTheProgramsPoolButNotForSmallWork) {
  const auto pool = std::make_shared<BackwardsPool>();
  const Device device = OpenCpuDevice({.thread_pool = pool}).value();
  EXPECT_THAT(Sum(Ones({30, 30}, DType::kF32, device)),
              TensorEq<float>({900}, {}));
  EXPECT_EQ(pool->jobs, 0);
  ExpectTheBitsOfOneThread(device);
  EXPECT_GT(pool->jobs, 10);
}

TEST(CpuDevice, ResultsDoNotDependOnPackedWeights) {
  std::vector<Tensor<>> results;
  for (const int64_t limit : {0, 1 << 20}) {
    const Device device = OpenCpuDevice({.packed_weight_bytes = limit}).value();
    const auto random = [&](const Shape& shape) {
      return Eval(RandomNormal(shape, DType::kF32, device, 1)).value();
    };
    const Expr features = Conv(random({1, 50, 9, 9}), random({64, 50, 3, 3}));
    const Expr y = MatMul(Reshape(features, {64, 49}), random({49, 400}));
    results.push_back(
        Compile({}, {y})->Run({}).value()[0].To(CpuDevice()).value());
  }
  EXPECT_THAT(results[0], TensorBitsEq(results[1]));
}

// The geometries reach every method, and the batch crosses their thresholds.
TEST(CpuDevice, AConvolvedImageDoesNotDependOnItsBatch) {
  std::mt19937_64 random(1);
  const auto one_of = [&](std::initializer_list<int64_t> choices) {
    return choices.begin()[random() % choices.size()];
  };
  for (int i = 0; i < 200; ++i) {
    const DType dtype = i % 5 == 0 ? DType::kF64 : DType::kF32;
    const auto normal = [&](const Shape& shape) {
      return Eval(RandomNormal(shape, dtype, CpuDevice(), random())).value();
    };
    const int64_t side = one_of({1, 2, 6, 12});
    const int64_t window = one_of({1, 3, 3});
    const int64_t channels = one_of({1, 8, 50});
    const int64_t filters = one_of({1, 3, 64});
    const bool transposed = i % 2 == 0;
    const ConvOptions options{.stride = one_of({1, 1, 2}),
                              .padding = window / 2};
    const Tensor<> batch = normal({17, channels, side, side});
    const Tensor<> w =
        normal({transposed ? channels : filters,
                transposed ? filters : channels, window, window});
    const auto convolve = [&](const Expr& x) {
      return Eval(transposed ? ConvTranspose(x, w, options)
                             : Conv(x, w, options))
          .value();
    };
    EXPECT_THAT(Slice(convolve(batch), {Range(3, 4)}),
                TensorBitsEq(convolve(Slice(batch, {Range(3, 4)}))))
        << i << ": " << batch.shape() << " by " << w.shape();
  }
}

TEST(CpuDevice, RefusesBadOptions) {
  const auto refuses = [](const CpuOptions& options, const char* cause) {
    EXPECT_THAT(OpenCpuDevice(options),
                StatusIs(absl::StatusCode::kInvalidArgument, HasSubstr(cause)));
  };
  refuses({.num_threads = -1}, "num_threads is -1");
  refuses({.num_threads = 1025}, "num_threads is 1025");
  refuses({.num_threads = 2, .thread_pool = std::make_shared<BackwardsPool>()},
          "not both");
  refuses({.buffer_cache_bytes = -1}, "buffer_cache_bytes");
  refuses({.packed_weight_bytes = -1}, "packed_weight_bytes");
  refuses({.simd_target = "MMX"}, CpuSimdTargets().front().c_str());
}

TEST(CpuDevice, ReportsMemoryThatItCannotGet) {
  for (const int64_t size : {int64_t{1} << 60, INT64_MAX}) {
    EXPECT_THAT(CpuDevice().Allocate(size),
                StatusIs(absl::StatusCode::kResourceExhausted));
  }
}

}  // namespace
}  // namespace strida
