// Times the convolutions of ResNet-18, and some of MobileNet's, in f32 and as
// bytes: with their bare i32 sums, and requantized.
//
// Usage: layers_benchmark [THREADS [SIMD_TARGET]]

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/plan.h"

namespace strida {
namespace {

using enum DType;

struct Layer {
  int64_t size, channels, filters, window, stride;
  int64_t groups = 1;
};

constexpr Layer kLayers[] = {
    {224, 3, 64, 7, 2},        {56, 64, 64, 3, 1},
    {56, 64, 128, 3, 2},       {56, 64, 128, 1, 2},
    {28, 128, 128, 3, 1},      {28, 128, 256, 3, 2},
    {28, 128, 256, 1, 2},      {14, 256, 256, 3, 1},
    {14, 256, 512, 3, 2},      {14, 256, 512, 1, 2},
    {7, 512, 512, 3, 1},       {56, 24, 144, 1, 1},
    {14, 384, 96, 1, 1},       {112, 32, 32, 3, 1, 32},
    {112, 96, 96, 3, 2, 96},   {28, 192, 192, 3, 1, 192},
    {14, 576, 576, 3, 1, 576}, {7, 960, 960, 3, 1, 960}};

// The least of many runs.
double Microseconds(const Expr& y) {
  const Plan plan = Compile({}, {y}).value();
  std::vector<Tensor<>> results = plan.Run({}).value();
  const std::vector<TensorMut<>> outputs = {results[0].Mut()};
  using Clock = std::chrono::steady_clock;
  Clock::duration least = Clock::duration::max();
  const auto end = Clock::now() + std::chrono::milliseconds(40);
  for (auto start = Clock::now(); start < end; start = Clock::now()) {
    plan.Run({}, outputs).IgnoreError();
    least = std::min(least, Clock::now() - start);
  }
  return std::chrono::duration<double, std::micro>(least).count();
}

void Report(const Layer& layer, const Device& cpu) {
  const auto random = [&](const Shape& shape, DType dtype) -> Expr {
    return Eval(AsType(RandomIntegers(1, 100, shape, kI32, cpu, 1), dtype));
  };
  const Shape input = {1, layer.channels, layer.size, layer.size};
  const Shape weights = {layer.filters, layer.channels / layer.groups,
                         layer.window, layer.window};
  const Shape each = {layer.filters, 1, 1};
  const ConvOptions options{.stride = layer.stride,
                            .padding = layer.window / 2,
                            .groups = layer.groups};
  const Expr floats =
      Relu(Conv(random(input, kF32), random(weights, kF32), options) +
           random(each, kF32));
  const Expr sums =
      Conv(AsType(random(input, kU8), kI32) - AsType(random({}, kU8), kI32),
           AsType(random(weights, kI8), kI32), options);
  const Expr scaled =
      AsType(sums, kF32) * random(each, kF32) + random(each, kF32);
  const Expr bytes =
      AsType(Round(scaled / random({}, kF32)) + random({}, kF32), kU8);

  const double bare = Microseconds(sums);
  const int64_t products =
      sums.shape().num_elements() * (weights.num_elements() / layer.filters);
  absl::PrintF("%-16s %-15s %6d %8.1f %8.1f %8.1f %8.0f\n", absl::StrCat(input),
               absl::StrCat(weights), layer.stride, Microseconds(floats),
               Microseconds(bytes), bare,
               static_cast<double>(products) / bare / 1000);
}

void ReportPooling(const Device& cpu) {
  const auto time = [&](DType dtype) {
    const Expr x = Eval(Ones({1, 64, 112, 112}, dtype, cpu));
    return Microseconds(MaxPool(x, 3, {.stride = 2, .padding = 1}));
  };
  absl::PrintF("%-16s %-15s %6d %8.1f %8.1f\n", "[1,64,112,112]", "MaxPool 3x3",
               2, time(kF32), time(kU8));
}

}  // namespace
}  // namespace strida

int main(int argc, char** argv) {
  strida::CpuOptions options{.simd_target = argc > 2 ? argv[2] : ""};
  if (argc > 1 && !absl::SimpleAtoi(argv[1], &options.num_threads)) {
    absl::FPrintF(stderr, "usage: %s [THREADS [SIMD_TARGET]]\n", argv[0]);
    return 2;
  }
  const auto cpu = strida::OpenCpuDevice(options);
  if (!cpu.ok()) {
    absl::FPrintF(stderr, "%s\n", cpu.status().message());
    return 2;
  }
  absl::PrintF("%-16s %-15s %6s %8s %8s %8s %8s\n", "input", "weights",
               "stride", "f32 us", "u8 us", "i32 us", "GMAC/s");
  for (const strida::Layer& layer : strida::kLayers)
    strida::Report(layer, *cpu);
  strida::ReportPooling(*cpu);
}
