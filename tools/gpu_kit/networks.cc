#include "strida/tools/gpu_kit/networks.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/eval.h"
#include "strida/tensor/memory.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/plan.h"
#include "strida/tools/gpu_kit/workload.h"

namespace strida::gpu_kit {
namespace {

using enum Architecture;

constexpr int64_t kClasses = 1000;
constexpr int64_t kVocabulary = 30522;
constexpr int64_t kHeadWidth = 64;
constexpr int64_t kPatch = 16;

// Layers with new weights, scaled so that values stay well within f16's range.
// Each statement takes at most one layer, so that they come in a fixed order.
struct Layers {
  Expr Table(const Shape& shape) const { return weight(shape, 1, 0); }
  Expr Bias(int64_t size) const { return weight(size, 0.1, 0); }

  Expr Linear(const Expr& x, int64_t outputs) const {
    STRIDA_RETURN_IF_ERROR(x.status());
    const int64_t inputs = x.shape().dims().back();
    const Expr matrix = weight({outputs, inputs}, 1 / std::sqrt(inputs), 0);
    return MatMul(x, Prepack(Transpose(matrix))) + Bias(outputs);
  }

  // Its bias stands for a batch normalization that has been folded in.
  Expr Convolve(const Expr& x, int64_t outputs, int64_t window, int64_t stride,
                double gain = std::sqrt(2.0)) const {
    STRIDA_RETURN_IF_ERROR(x.status());
    const int64_t inputs = x.shape()[1];
    const Expr filters = weight({outputs, inputs, window, window},
                                gain / std::sqrt(inputs * window * window), 0);
    return Conv(x, filters,
                {.bias = Bias(outputs),
                 .stride = stride,
                 .padding = window == stride ? 0 : window / 2});
  }

  Expr Norm(const Expr& x) const {
    const Expr scale = weight(width, 0.1, 1);
    return LayerNorm(x, scale, Bias(width));
  }

  Expr Attention(const Expr& x) const {
    STRIDA_RETURN_IF_ERROR(x.status());
    const Shape parts = {x.shape()[0], x.shape()[1], 3, -1, kHeadWidth};
    const Expr all =
        PermuteDims(Reshape(Linear(x, 3 * width), parts), {2, 0, 3, 1, 4});
    const Expr heads = ScaledDotProductAttention(
        Slice(all, {0}), Slice(all, {1}), Slice(all, {2}));
    return Linear(Reshape(SwapAxes(heads, 1, 2), x.shape()), width);
  }

  Expr Mlp(const Expr& x) const {
    return Linear(Gelu(Linear(x, 4 * width)), width);
  }

  Network::WeightFunction weight;
  int64_t width;
};

Expr ResNet(const Layers& layers, const Dims& depths, Expr x) {
  x = MaxPool(Relu(layers.Convolve(x, layers.width, 7, 2)), 3,
              {.stride = 2, .padding = 1});
  for (size_t stage = 0; stage < depths.size(); ++stage) {
    const int64_t width = layers.width << stage;
    for (int64_t block = 0; block < depths[stage]; ++block) {
      const int64_t stride = stage > 0 && block == 0 ? 2 : 1;
      Expr h = Relu(layers.Convolve(x, width, 1, 1));
      h = Relu(layers.Convolve(h, width, 3, stride));
      h = layers.Convolve(h, 4 * width, 1, 1, /*gain=*/0.5);
      if (block == 0) x = layers.Convolve(x, 4 * width, 1, stride, /*gain=*/1);
      x = Relu(x + h);
    }
  }
  return layers.Linear(Mean(x, {2, 3}), kClasses);
}

Expr Bert(const Layers& layers, int64_t depth, const Expr& ids) {
  Expr x = Take(layers.Table({kVocabulary, layers.width}), ids, 0);
  x = layers.Norm(x + layers.Table({ids.shape()[1], layers.width}));
  for (int64_t i = 0; i < depth; ++i) {
    x = layers.Norm(x + layers.Attention(x));
    x = layers.Norm(x + layers.Mlp(x));
  }
  return x;
}

Expr Vit(const Layers& layers, int64_t depth, const Expr& images) {
  const int64_t batch = images.shape()[0], width = layers.width;
  Expr x = layers.Convolve(images, width, kPatch, kPatch);
  x = SwapAxes(Reshape(x, {batch, width, -1}), 1, 2);
  x = Concat({BroadcastTo(layers.Table(width), {batch, 1, width}), x}, 1);
  STRIDA_RETURN_IF_ERROR(x.status());
  x = x + layers.Table({x.shape()[1], width});
  for (int64_t i = 0; i < depth; ++i) {
    x = x + layers.Attention(layers.Norm(x));
    x = x + layers.Mlp(layers.Norm(x));
  }
  return layers.Linear(layers.Norm(Slice(x, {kAll, 0})), kClasses);
}

absl::StatusOr<std::vector<Row>> Measure(Row row, const Network& network,
                                         DType dtype, Size size,
                                         const Device& device,
                                         const Device& reference) {
  const bool takes_ids = network.architecture == kBert;
  STRIDA_ASSIGN_OR_RETURN(
      const Tensor<> original,
      Eval(takes_ids
               ? RandomIntegers(0, kVocabulary, network.input, DType::kI32,
                                reference, /*seed=*/0)
               : AsType(RandomWeights(network.input, 1, reference, 0), dtype)));
  STRIDA_ASSIGN_OR_RETURN(const Tensor<> input, original.To(device));
  const Expr placeholder = Placeholder(input.shape(), input.dtype(), device);
  std::vector<Tensor<>> weights;
  const Expr y = network.Forward(
      placeholder,
      [&](const Shape& shape, double deviation, double mean) -> Expr {
        const Expr random =
            RandomWeights(shape, deviation, reference, weights.size() + 1);
        STRIDA_ASSIGN_OR_RETURN(weights.emplace_back(),
                                Eval(AsType(random + mean, dtype)));
        return weights.back().To(device);
      });
  STRIDA_RETURN_IF_ERROR(y.status());
  STRIDA_ASSIGN_OR_RETURN(Tensor<> output, Empty(y.shape(), dtype, device));
  STRIDA_RETURN_IF_ERROR(device.Wait());

  std::optional<Plan> plan;
  const auto run = [&]() -> absl::Status {
    if (!plan) {
      STRIDA_ASSIGN_OR_RETURN(plan, Compile({placeholder}, {y}));
    }
    return plan->Run({input}, {output});
  };
  STRIDA_ASSIGN_OR_RETURN(row.seconds,
                          Time(size, run, [&] { return device.Wait(); }));

  const int64_t batch = network.input[0];
  const Range ends(0, batch, std::max<int64_t>(batch - 1, 1));
  const Expr x = Slice(original, {ends});
  auto next = weights.begin();
  const Expr expected = network.Forward(takes_ids ? x : AsType(x, DType::kF32),
                                        [&](const Shape&, double, double) {
                                          return AsType(*next++, DType::kF32);
                                        });
  STRIDA_ASSIGN_OR_RETURN(const Tensor<> checked,
                          Eval(Slice(output.To(reference), {ends})));
  STRIDA_ASSIGN_OR_RETURN(row.error, RelativeError(checked, expected));
  return std::vector{std::move(row)};
}

}  // namespace

Network Network::Of(Architecture architecture, int64_t batch, Size size) {
  const bool is_tiny = size == Size::kTiny;
  const int64_t side = is_tiny ? 32 : 224;
  const Shape images = {batch, 3, side, side};
  if (architecture == kResNet) {
    return is_tiny ? Network{kResNet, images, 8, {1}}
                   : Network{kResNet, images, 64, {3, 4, 6, 3}};
  }
  return {architecture,
          architecture == kVit ? images : Shape{batch, is_tiny ? 16 : 128},
          is_tiny ? 128 : 768,
          {is_tiny ? 1 : 12}};
}

Expr Network::Forward(const Expr& x, WeightFunction weight) const {
  STRIDA_RETURN_IF_ERROR(x.status());
  const Layers layers = {weight, width};
  if (architecture == kResNet) return ResNet(layers, depths, x);
  return (architecture == kBert ? Bert : Vit)(layers, depths[0], x);
}

Workload NetworkWorkload(Architecture architecture, int64_t batch, DType dtype,
                         Size size) {
  const Network network = Network::Of(architecture, batch, size);
  const std::string_view name = architecture == kResNet ? "resnet50"
                                : architecture == kBert ? "bert"
                                                        : "vit";
  const bool is_narrow = dtype != DType::kF32;
  const Row row = {
      .name = is_narrow ? absl::StrCat(name, "_", dtype) : std::string(name),
      .size = network.input.ToString(),
      .tolerance = is_narrow ? 2e-2 : 2e-4,
      .work = static_cast<double>(batch),
      .unit = Unit::kInputs};
  return {row.name,
          TorchRequest(name, dtype, size,
                       {network.input, network.width, network.depths}),
          [=](const Device& device, const Device& reference) {
            return Measure(row, network, dtype, size, device, reference);
          }};
}

std::vector<Workload> Networks(Size size) {
  std::vector<Workload> workloads;
  const auto add = [&](Architecture architecture, int64_t batch) {
    for (const DType dtype : {DType::kF16, DType::kF32}) {
      workloads.push_back(NetworkWorkload(architecture, batch, dtype, size));
    }
  };
  for (const Architecture architecture : {kResNet, kBert, kVit}) {
    add(architecture, BySize(size, 3, 8, 32));
  }
  if (size != Size::kTiny) {
    for (const Architecture architecture : {kResNet, kBert})
      add(architecture, 1);
  }
  return workloads;
}

}  // namespace strida::gpu_kit
