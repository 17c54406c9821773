// What the machine allows each workload, under the workload's name: the rate of
// fused multiply-adds or dot products from registers for a product, and
// otherwise that of a bare loop that reads and writes as many bytes.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <iostream>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "benchmark/benchmark.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/device/cpu/runtime/worker_pool.h"
#include "strida/device/cpu/thread_pool.h"
#include "strida/tensor/core/os/pages.h"
#include "strida/tensor/core/os/threads.h"
#include "strida/tensor/ops.h"
#include "strida/tools/bench/workloads.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tools/bench/limits.cc"
#include "hwy/foreach_target.h"  // IWYU pragma: keep
// These must follow foreach_target.h.
#include "hwy/cache_control.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace strida::bench::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// Returns how many floating-point operations it did.
template <typename T>
int64_t MultiplyAdds() {
  constexpr int kChains = HWY_REGISTERS * 3 / 4;
  constexpr int64_t kSteps = 1 << 14;
  const hn::ScalableTag<T> d;
  T half = 0.5;
  benchmark::DoNotOptimize(half);
  const auto factor = hn::Set(d, half);
  hn::Vec<decltype(d)> sums[kChains];
  for (int i = 0; i < kChains; ++i)
    sums[i] = hn::Set(d, half * static_cast<T>(i));
  for (int64_t step = 0; step < kSteps; ++step) {
    HWY_UNROLL(24)
    for (auto& sum : sums) sum = hn::MulAdd(sum, factor, factor);
  }
  for (const auto& sum : sums) half += hn::ReduceSum(d, sum);
  benchmark::DoNotOptimize(half);
  return 2 * kSteps * kChains * static_cast<int64_t>(hn::Lanes(d));
}

// The same for `dot`, which adds to each Sum the products of as many Narrow
// elements as fill it.
template <typename Sum, typename Narrow, typename Dot>
int64_t DotProducts(Dot dot) {
  constexpr int kChains = HWY_REGISTERS * 3 / 4;
  constexpr int64_t kSteps = 1 << 14;
  const hn::ScalableTag<Sum> d;
  Sum one = 1;
  benchmark::DoNotOptimize(one);
  const auto factor = hn::Set(d, one);
  hn::Vec<decltype(d)> sums[kChains];
  for (int i = 0; i < kChains; ++i) sums[i] = hn::Set(d, static_cast<Sum>(i));
  for (int64_t step = 0; step < kSteps; ++step) {
    HWY_UNROLL(24)
    for (auto& sum : sums) sum = dot(d, factor, sum);
  }
  for (const auto& sum : sums) one += hn::ReduceSum(d, sum);
  benchmark::DoNotOptimize(one);
  return 2 * kSteps * kChains *
         static_cast<int64_t>(hn::Lanes(hn::ScalableTag<Narrow>()));
}

// Without an instruction for a narrow dtype, that of f32 stands in.
int64_t Compute(DType dtype) {
#if HWY_NATIVE_DOT_BF16
  if (dtype == DType::kBF16) {
    return DotProducts<float, hwy::bfloat16_t>(
        [](auto d, auto factor, auto sum) HWY_ATTR {
          const auto pairs =
              hn::BitCast(hn::ScalableTag<hwy::bfloat16_t>(), factor);
          return hn::ReorderWidenMulAccumulate(d, pairs, pairs, sum, factor);
        });
  }
#endif
#if (HWY_TARGET & (HWY_AVX3_ZEN4 | HWY_AVX3_DL | HWY_NEON_BF16)) != 0
  if (dtype == DType::kI8) {
    return DotProducts<int32_t, int8_t>(
        [](auto d, auto factor, auto sum) HWY_ATTR {
          return hn::SumOfMulQuadAccumulate(
              d, hn::BitCast(hn::ScalableTag<uint8_t>(), factor),
              hn::BitCast(hn::ScalableTag<int8_t>(), factor), sum);
        });
  }
#endif
  return dtype == DType::kF64 ? MultiplyAdds<double>() : MultiplyAdds<float>();
}

// Combines kInputs arrays, `gap` apart, into `out`, or into nothing.
template <int kInputs, bool kWrites, bool kBypassesCache, bool kFetches>
void Combine(const uint32_t* in, int64_t gap, uint32_t* out, int64_t count) {
  const hn::ScalableTag<uint32_t> d;
  constexpr int64_t kAhead = 512;
  auto all = hn::Zero(d);
  HWY_UNROLL(4)
  for (int64_t i = 0; i < count; i += static_cast<int64_t>(hn::Lanes(d))) {
    auto sum = hn::Set(d, 1);
    for (int j = 0; j < kInputs; ++j) {
      if (kFetches) hwy::Prefetch(in + j * gap + i + kAhead);
      sum = hn::Add(sum, hn::Load(d, in + j * gap + i));
    }
    if (!kWrites) {
      all = hn::Add(all, sum);
    } else if (kBypassesCache) {
      hn::Stream(sum, d, out + i);
    } else {
      if (kFetches) hwy::Prefetch(out + i + kAhead);
      hn::Store(sum, d, out + i);
    }
  }
  hwy::FlushStream();
  uint32_t total = hn::ReduceSum(d, all);
  benchmark::DoNotOptimize(total);
}

// By the number of inputs, with 0 for four inputs and no output.
template <bool kBypass, bool kFetches>
constexpr auto kLoops = std::array{
    Combine<4, false, false, kFetches>, Combine<1, true, kBypass, kFetches>,
    Combine<2, true, kBypass, kFetches>, Combine<3, true, kBypass, kFetches>,
    Combine<4, true, kBypass, kFetches>};

// `way` is a place in kWays.
void Move(const uint32_t* in, int inputs, int64_t gap, uint32_t* out,
          int64_t count, int way) {
  constexpr std::array kByWay = {kLoops<false, false>, kLoops<false, true>,
                                 kLoops<true, false>, kLoops<true, true>};
  kByWay[way][out == nullptr ? 0 : inputs](in, gap, out, count);
}

}  // namespace
}  // namespace strida::bench::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace strida::bench {
namespace {

HWY_EXPORT(Compute);
HWY_EXPORT(Move);

constexpr int kTasksPerThread = 8;
// Which of these is fastest depends on the processor.
constexpr std::array kWays = {"/cached", "/cached_prefetched", "/streamed",
                              "/streamed_prefetched"};

benchmark::Counter Rate(int64_t amount) {
  return {static_cast<double>(amount),
          benchmark::Counter::kIsIterationInvariantRate};
}

void TimeCompute(ThreadPool& pool, DType dtype, benchmark::State& state) {
  const int tasks = kTasksPerThread * pool.num_threads();
  const auto compute = [&](int /*task*/) {
    return HWY_DYNAMIC_DISPATCH(Compute)(dtype);
  };
  state.counters["flops"] = Rate(compute(0) * tasks);
  for ([[maybe_unused]] auto iteration : state)
    pool.ParallelFor(tasks, compute);
}

void TimeMove(ThreadPool& pool, int64_t read, int64_t written, int way,
              benchmark::State& state) {
  const bool writes = 4 * written >= read;
  const int inputs =
      writes ? static_cast<int>(std::max<int64_t>(1, read / written)) : 4;
  const int tasks = kTasksPerThread * pool.num_threads();
  const int64_t count = read / inputs / tasks / 4 & -64;
  const int64_t gap = count * tasks;
  const int64_t bytes = 4 * gap * (inputs + (writes ? 1 : 0));
  std::byte* pages = os::AllocatePages(bytes);
  if (pages == nullptr) return state.SkipWithError("out of memory");
  std::memset(pages, 1, bytes);
  auto* words = reinterpret_cast<uint32_t*>(pages);
  state.counters["bytes"] = Rate(bytes);
  for ([[maybe_unused]] auto iteration : state) {
    pool.ParallelFor(tasks, [&](int task) {
      uint32_t* in = words + task * count;
      HWY_DYNAMIC_DISPATCH(Move)(
          in, inputs, gap, writes ? in + inputs * gap : nullptr, count, way);
    });
  }
  os::FreePages(pages, bytes);
}

void RegisterMoves(const std::string& name, int64_t read, int64_t written,
                   ThreadPool& pool) {
  for (int way = 0; way < kWays.size(); ++way) {
    benchmark::RegisterBenchmark(name + kWays[way],
                                 [=, &pool](benchmark::State& state) {
                                   TimeMove(pool, read, written, way, state);
                                 })
        ->UseRealTime();
  }
}

absl::Status Register(const Workload& workload, ThreadPool& pool) {
  std::vector<Tensor<>> inputs;
  int64_t read = 0;
  for (const Shape& shape : workload.shapes) {
    STRIDA_ASSIGN_OR_RETURN(inputs.emplace_back(),
                            Empty(shape, workload.dtype, CpuDevice()));
    read += shape.num_elements() * SizeOf(workload.dtype);
  }
  const Expr result = workload.build(inputs);
  STRIDA_RETURN_IF_ERROR(result.status());
  const int64_t elements = result.shape().num_elements();
  const int64_t written = elements * SizeOf(result.dtype());
  if (workload.depth != nullptr && workload.depth(inputs) * elements > read) {
    const DType dtype = workload.dtype;
    benchmark::RegisterBenchmark(workload.name + "/fma",
                                 [&pool, dtype](benchmark::State& state) {
                                   TimeCompute(pool, dtype, state);
                                 })
        ->UseRealTime();
  } else if (read > 8 << 20) {  // Below that, bandwidth is not the limit.
    RegisterMoves(workload.name, read, written, pool);
  }
  return absl::OkStatus();
}

}  // namespace
}  // namespace strida::bench

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 1;
  const auto pool =
      strida::internal::cpu::NewWorkerPool(strida::os::AvailableProcessors());
  auto workloads = strida::bench::Workloads();
  for (const auto& narrow : strida::bench::NarrowWorkloads()) {
    workloads.push_back(narrow);
  }
  // For layers.cc: a model's weights, which no cache holds.
  strida::bench::RegisterMoves("read_256m", 256 << 20, 0, *pool);
  for (const auto& workload : workloads) {
    if (const absl::Status status = strida::bench::Register(workload, *pool);
        !status.ok()) {
      std::cerr << status.message() << "\n";
      return 1;
    }
  }
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
}
#endif
