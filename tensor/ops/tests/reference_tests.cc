// Compares with what PyTorch and NumPy computed: see make_references.py.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "absl/types/span.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/serde/tensor_file.h"
#include "strida/tensor/backend/backend.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/ops/tests/ops_test.h"
#include "strida/tensor/testing/matchers.h"
#include "strida/tensor/tests/forwarding_backend.h"

namespace strida {
namespace {

using Inputs = const std::vector<Expr>&;
using Function = std::function<Expr(Inputs)>;
using enum DType;

Function Put(ScatterMode mode) {
  return [mode](Inputs x) {
    return PutAlongAxis(x[0], AsType(Abs(x[1]) * 2, kU8), x[2], 1, mode);
  };
}

Function Padding(PadOptions options) {
  return [options](Inputs x) { return Pad(x[0], {{1, 7}, {9, 2}}, options); };
}

Expr Attention(Inputs x, const AttentionOptions& options = {}) {
  return ScaledDotProductAttention(x[0], x[1], x[2], options);
}

#define CASE(name, ...) {name, [](Inputs x) -> Expr { return __VA_ARGS__; }}

std::map<std::string, Function> Cases() {
  return {
      CASE("cube", Pow(x[0], 3)),
      CASE("relu", Relu(x[0])),
      CASE("sigmoid", Sigmoid(x[0] * 8)),
      CASE("silu", Silu(x[0] * 8)),
      CASE("softsign", Softsign(x[0] * 8)),
      CASE("gelu", Gelu(x[0] * 2)),
      CASE("gelu_tanh", Gelu(x[0] * 2, GeluApproximation::kTanh)),
      CASE("softmax", Softmax(x[0] * 64)),
      CASE("softmax_axis", Softmax(x[0], 1)),
      CASE("log_softmax", LogSoftmax(x[0] * 64)),
      CASE("log_softmax_axis", LogSoftmax(x[0], 0)),
      CASE("layer_norm", LayerNorm(x[0], x[1], x[2])),
      CASE("layer_norm_bare",
           LayerNorm(x[0], {}, {}, {.axis = 1, .epsilon = 0.5})),
      CASE("layer_norm_broadcast", LayerNorm(x[0], x[1], x[2], {.axis = -2})),
      CASE("layer_norm_per_row", LayerNorm(x[0], x[1])),
      CASE("rms_norm", RmsNorm(x[0], x[1])),
      CASE("batch_norm",
           BatchNorm(x[0], x[1], Abs(x[2]), x[3], x[4], {.epsilon = 0.25})),
      CASE("attention", Attention(x)),
      CASE("attention_causal", Attention(x, {.scale = 0.3, .causal = true})),
      CASE("attention_bool_mask", Attention(x, {.mask = x[3] > 0})),
      CASE("attention_float_mask", Attention(x, {.mask = x[3]})),
      CASE("attention_blind_queries", Attention(x, {.mask = x[3] > 0})),
      CASE("attention_broadcast", Attention(x)),
      CASE("attention_grouped", Attention(x, {.mask = x[3]})),
      CASE("conv1d",
           Conv(x[0], x[1], {.bias = x[2], .stride = 2, .padding = 2})),
      CASE("conv2d", Conv(x[0], x[1], {.bias = x[2], .padding = 1})),
      CASE("conv2d_pointwise", Conv(x[0], x[1])),
      CASE("conv2d_grouped", Conv(x[0], x[1],
                                  {.stride = {2, 1},
                                   .padding = {0, 2},
                                   .dilation = {1, 3},
                                   .groups = 2})),
      CASE("conv2d_depthwise", Conv(x[0], x[1], {.stride = 2, .groups = 4})),
      CASE("conv2d_uneven",
           Conv(x[0], x[1], {.padding = {0, 1}, .padding_after = {2, 0}})),
      CASE("conv3d", Conv(x[0], x[1], {.stride = {1, 2, 2}, .padding = 1})),
      CASE("conv_transpose1d",
           ConvTranspose(x[0], x[1], {.bias = x[2], .stride = 3})),
      CASE("conv_transpose1d_uneven",
           ConvTranspose(x[0], x[1],
                         {.stride = 2, .padding = 2, .padding_after = 1})),
      CASE("conv_transpose2d", ConvTranspose(x[0], x[1],
                                             {.bias = x[2],
                                              .stride = {2, 3},
                                              .padding = {1, 2},
                                              .dilation = {1, 2},
                                              .groups = 2},
                                             {1, 0})),
      CASE("conv_transpose1d_sparse",
           ConvTranspose(x[0], x[1], {.stride = 6, .padding = 3, .dilation = 4},
                         5)),
      CASE("conv_transpose1d_dilated",
           ConvTranspose(x[0], x[1], {.dilation = 5})),
      CASE("conv_transpose3d", ConvTranspose(x[0], x[1], {.stride = 2})),
      CASE("max_pool1d", MaxPool(x[0], 2)),
      CASE("max_pool2d",
           MaxPool(x[0], 3, {.stride = 2, .padding = 1, .ceil_mode = true})),
      CASE("max_pool2d_dilated",
           MaxPool(x[0], {2, 3}, {.stride = 1, .dilation = 2})),
      CASE("max_pool3d", MaxPool(x[0], 3, {.stride = 2, .padding = 1})),
      CASE("avg_pool1d_last_window",
           AvgPool(x[0], 2, {.padding = 1, .ceil_mode = true})),
      CASE("avg_pool2d", AvgPool(x[0], 3, {.stride = 2, .padding = 1})),
      CASE("avg_pool2d_ceil",
           AvgPool(x[0], 3, {.stride = 2, .padding = 1, .ceil_mode = true})),
      CASE("avg_pool2d_inside", AvgPool(x[0], 4,
                                        {.stride = 2,
                                         .padding = 1,
                                         .ceil_mode = true,
                                         .count_include_pad = false})),
      CASE("avg_pool3d", AvgPool(x[0], {2, 2, 3})),
      CASE("top_k", TopK(x[0], 3).values),
      CASE("top_k_least", TopK(x[0], 2, 0, /*largest=*/false).values),
      CASE("gather",
           Gather(x[0], {AsType(x[1] * 2, kI8), AsType(x[2] * 2, kI64)})),
      CASE("scatter_add", ScatterAdd(x[0],
                                     {AsType(Slice(x[1], {0}) * 2, kI32),
                                      AsType(Slice(x[1], {1}), kI16)},
                                     x[2])),
      {"put_sum", Put(ScatterMode::kAdd)},
      {"put_prod", Put(ScatterMode::kMultiply)},
      {"put_amin", Put(ScatterMode::kMinimum)},
      {"put_amax", Put(ScatterMode::kMaximum)},
      CASE("masked_select", MaskedSelect(x[0], x[1] > 0)),
      CASE("masked_scatter", MaskedScatter(x[0], x[1] > 0, x[2])),
      {"pad_constant", Padding({.value = 1.5})},
      {"pad_edge", Padding({.mode = PadMode::kEdge})},
      {"pad_reflect", Padding({.mode = PadMode::kReflect})},
      {"pad_symmetric", Padding({.mode = PadMode::kSymmetric})},
      {"pad_wrap", Padding({.mode = PadMode::kWrap})},
      CASE("pad_crop", Pad(x[0], {{-1, 1}, {2, -3}})),
  };
}

// A device that has only the kernels which every backend must have.
class RequiredKernelsOnly : public ForwardingBackend {
 public:
  using ForwardingBackend::ForwardingBackend;

  absl::Span<const backend::Feature> features() const override { return {}; }
  absl::StatusOr<std::unique_ptr<backend::PreparedKernel>> Prepare(
      const backend::Kernel& kernel) override {
    if (kernel.index() > backend::Kernel(backend::SortKernel{}).index()) {
      return absl::UnimplementedError("an optional kernel was not offered");
    }
    return inner().Prepare(kernel);
  }
};

void ExpectReferences(const Device& device, DType dtype) {
  const absl::StatusOr<TensorMap> arrays =
      LoadTensors("tensor/ops/tests/references.npz", CpuDevice());
  ASSERT_TRUE(arrays.ok()) << arrays.status();
  std::map<std::string, Function> cases = Cases();
  // A narrow float rounds only its result, by half its precision.
  const double wide_error = 16 * FInfo(dtype == kF64 ? kF64 : kF32)->eps;
  const double rounding = SizeOf(dtype) == 2 ? FInfo(dtype)->eps / 2 : 0;
  for (const auto& [name, expected] : *arrays) {
    if (absl::StrContains(name, '#')) continue;
    SCOPED_TRACE(name);
    std::vector<Expr> inputs;
    while (arrays->contains(absl::StrCat(name, "#", inputs.size()))) {
      const absl::StatusOr<Tensor<>> input = Eval(
          AsType(arrays->at(absl::StrCat(name, "#", inputs.size())), dtype));
      ASSERT_TRUE(input.ok()) << input.status();
      inputs.emplace_back(input->To(device));
    }
    Expr actual;
    if (std::string_view equation = name;
        absl::ConsumePrefix(&equation, "einsum ")) {
      actual = Einsum(equation, inputs);
    } else if (const auto entry = cases.extract(name)) {
      actual = entry.mapped()(inputs);
    }
    EXPECT_EQ(actual.dtype(), dtype);
    EXPECT_THAT(actual, TensorNear(expected, {.relative = wide_error + rounding,
                                              .absolute = wide_error}));
  }
  EXPECT_THAT(cases, testing::IsEmpty());
}

TEST_P(OpsTest, AgreesWithReferencesInF32) { ExpectReferences(device_, kF32); }
TEST_P(OpsTest, AgreesWithReferencesInF64) { ExpectReferences(device_, kF64); }
TEST_P(OpsTest, AgreesWithReferencesInF16) { ExpectReferences(device_, kF16); }
TEST_P(OpsTest, AgreesWithReferencesInBF16) {
  ExpectReferences(device_, kBF16);
}

TEST_P(OpsTest, AgreesWithReferencesWithoutOptionalKernels) {
  const Device plain(std::make_unique<RequiredKernelsOnly>(device_));
  ExpectReferences(plain, kF32);
  ExpectReferences(plain, kF16);
}

}  // namespace
}  // namespace strida
