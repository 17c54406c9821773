// The results of single nodes, where ONNX's node tests are silent or wrong.

#include <cmath>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/onnx/runtime/session.h"
#include "strida/onnx/runtime/test_models.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/testing/matchers.h"
#include "strida/tensor/tests/test_util.h"

namespace strida::onnx {
namespace {

using ::testing::HasSubstr;
using enum DType;

struct TestNode {
  std::string_view op;
  std::vector<Expr> inputs;  // One with no value is left out.
  std::string attributes = {};
  int output = 0;  // The one to look at.
  int opset = 27;
  std::string_view domain = {};
};

Expr ResultOf(const TestNode& node) {
  std::string graph = "output { name: 'y' } ";
  std::string edges;
  Values inputs;
  for (const Expr& input : node.inputs) {
    const std::string name = input.ok() ? absl::StrCat("x", inputs.size()) : "";
    absl::StrAppend(&edges, "input: '", name, "' ");
    if (name.empty()) continue;
    absl::StrAppend(&graph, "input { name: '", name, "' } ");
    inputs[name] = Must(Eval(input));
  }
  for (int i = 0; i < node.output; ++i) edges += "output: '' ";
  STRIDA_ASSIGN_OR_RETURN(
      const Session session,
      LoadText(absl::StrCat("opset_import { version: ", node.opset,
                            " } graph {", graph, "node { op_type: '", node.op,
                            "' ", edges, "output: 'y' domain: '", node.domain,
                            "' ", node.attributes, "} }")));
  STRIDA_ASSIGN_OR_RETURN(Values outputs, session.Run(inputs));
  return outputs["y"].tensor();
}

template <typename T = float>
Expr Of(const std::vector<T>& values, const Shape& shape = -1) {
  return AsArray(values, shape, CpuDevice());
}
Expr Longs(const std::vector<int64_t>& values, const Shape& shape = -1) {
  return Of(values, shape);
}
// One channel of one image.
Expr Line(const std::vector<float>& values) { return Of(values, {1, 1, -1}); }

// Every operator that takes several steps over floats.
std::vector<TestNode> NodesOfSeveralSteps() {
  uint64_t seed = 0;
  const auto x = [&](const Shape& shape) {
    return RandomNormal(shape, kF32, CpuDevice(), ++seed);
  };
  const Expr image = x({2, 4, 5, 6});
  const Expr channel = x(4);
  const Expr steps = x({9, 3, 5});
  const Expr heads = x({2, 2, 7, 8});
  const Expr packed = x({2, 7, 8});
  const Expr classes = RandomIntegers(0, 4, {2, 5, 6}, kI64, CpuDevice(), 1);
  const std::string window = Ints("kernel_shape", "3,2");
  const std::vector<Expr> batch = {image, channel, x(4), x(4), Abs(x(4))};
  const auto bytes = [&](const Shape& shape) {
    return RandomIntegers(0, 256, shape, kU8, CpuDevice(), ++seed);
  };
  const Expr tiny = Of({1.3e-4F}, {});
  std::vector<TestNode> nodes = {
      {"AffineGrid", {x({2, 2, 3}), Longs({2, 1, 7, 9})}},
      {"Attention", {heads, x(heads.shape()), x(heads.shape()), x({7, 7})}},
      {"Attention", {heads, heads, heads}, Float("softcap", 1.7)},
      {"Attention", {heads, heads, heads, x({7, 7})}, "", 3},
      {"AveragePool", {image}, window},
      {"BatchNormalization", batch},
      {"BatchNormalization", batch, Int("training_mode", 1)},
      {"BatchNormalization", batch, Int("training_mode", 1), 1},
      {"CausalConvWithState",
       {x({2, 4, 30}), x({4, 1, 3}), channel},
       Text("activation", "silu")},
      {"Col2Im", {x({2, 8, 20}), Longs({5, 6}), Longs({2, 2})}},
      {"Conv", {image, x({4, 4, 3, 3}), channel}},
      {"ConvTranspose", {image, x({4, 4, 3, 3}), channel}},
      {"CumProd", {image, Longs({3}, {})}},
      {"CumSum", {image, Longs({3}, {})}},
      {"Dropout",
       {image, Of({0.3F}, {}), Of<bool>({true}, {})},
       Int("seed", 1)},
      {"Einsum",
       {x({5, 6}), x({6, 7}), x({7, 8})},
       Text("equation", "ab,bc,cd")},
      {"Gemm",
       {x({9, 8}), x({7, 9}), x(7)},
       Float("alpha", 0.7) + Float("beta", 1.3) + Int("transA", 1) +
           Int("transB", 1)},
      {"GRU", {steps, x({1, 12, 5}), x({1, 12, 4}), x({1, 24})}},
      {"GridSample", {image, x({2, 3, 3, 2})}, Text("mode", "cubic")},
      {"GroupNormalization", {image, channel, x(4)}, Int("num_groups", 2)},
      {"InstanceNormalization", {image, channel, x(4)}},
      {"LRN", {image}, Int("size", 3) + Float("alpha", 0.7)},
      {"LSTM", {steps, x({1, 16, 5}), x({1, 16, 4}), x({1, 32})}},
      {"LayerNormalization", {image, x(6), x(6)}},
      {"LinearAttention",
       {packed, x(packed.shape()), x(packed.shape())},
       Int("q_num_heads", 2) + Int("kv_num_heads", 2) +
           Text("update_rule", "linear")},
      {"LpPool", {image}, window},
      {"MatMul", {image, x({6, 3})}},
      {"Mean", {image, x(6), x({5, 1})}},
      {"NegativeLogLikelihoodLoss", {image * 3e3 + 9e3, classes, Abs(channel)}},
      {"PRelu", {image, x(6)}},
      {"Pow", {image, Of({3.0F}, {})}},
      {"QLinearMatMul",
       {bytes({9, 8}), tiny, bytes({}), bytes({8, 9}), tiny, bytes({}),
        Of({2e-5F}, {}), Of<uint8_t>({128}, {})}},
      {"QuantizeLinear", {image, tiny, Of<int16_t>({0}, {})}},
      {"RMSNormalization", {image, x(6)}},
      {"RNN", {steps, x({1, 4, 5}), x({1, 4, 4}) / 4, x({1, 8})}},
      {"RandomNormalLike",
       {image},
       Float("seed", 1) + Float("scale", 3.3) + Float("mean", 1.7)},
      {"Resize",
       {image, Expr(), Expr(), Longs({2, 4, 7, 9})},
       Text("mode", "cubic")},
      {"RotaryEmbedding", {heads, x({2, 7, 4}), x({2, 7, 4})}},
      {"ScatterElements",
       {x({4, 5, 6}), classes, x({2, 5, 6})},
       Text("reduction", "add")},
      {"SoftmaxCrossEntropyLoss",
       {image, classes, channel},
       Text("reduction", "none")},
      {"Sum", {image, x(6), x({5, 1})}}};
  for (const std::string_view op :
       {"Celu", "Elu", "Gelu", "GlobalAveragePool", "GlobalLpPool",
        "HardSigmoid", "HardSwish", "LeakyRelu", "LogSoftmax",
        "LpNormalization", "MeanVarianceNormalization", "Mish", "Selu",
        "Sigmoid", "Softmax", "Softplus", "Softsign", "Swish"}) {
    nodes.push_back({op, {image}});
  }
  for (const std::string_view op :
       {"ReduceL1", "ReduceL2", "ReduceLogSum", "ReduceLogSumExp", "ReduceMean",
        "ReduceProd", "ReduceSum", "ReduceSumSquare"}) {
    nodes.push_back({op, {image, Longs({3})}});
  }
  return nodes;
}

TestNode WithFloatsAs(TestNode node, DType dtype) {
  for (Expr& input : node.inputs) {
    if (input.ok() && IsFloat(input.dtype())) input = AsType(input, dtype);
  }
  return node;
}

// Rounding once is within half an ULP of the result in f32, whose own error is
// allowed for.
TEST(Operators, RoundOnceInF16AndBF16) {
  for (const TestNode& node : NodesOfSeveralSteps()) {
    for (const DType dtype : {kF16, kBF16}) {
      SCOPED_TRACE(absl::StrCat(node.op, " ", dtype, " ", node.attributes));
      const TestNode narrow = WithFloatsAs(node, dtype);
      const Expr wide = ResultOf(WithFloatsAs(narrow, kF32));
      ASSERT_TRUE(wide.ok()) << wide.status();
      const Expr result = ResultOf(narrow);
      if (!IsFloat(wide.dtype())) {
        EXPECT_THAT(result, TensorEq(wide));
        continue;
      }
      EXPECT_EQ(result.dtype(), dtype);
      EXPECT_THAT(result, TensorNear(wide, {.relative = FInfo(dtype)->eps / 2,
                                            .absolute = 1e-5}));
    }
  }
}

TEST(Operators, OverflowInF16OnlyIfTheResultDoes) {
  const auto full = [](const Shape& shape, double value) {
    return Full(shape, value, kF16, CpuDevice());
  };
  const Expr a = full({1, 64}, 40);
  const Expr b = full({64, 1}, 40);
  const Expr bias = full(1, -60000);
  EXPECT_THAT(ResultOf({"Gemm", {a, b}, Float("alpha", 0.125)}),
              TensorEq(full({1, 1}, 12800)));
  EXPECT_THAT(ResultOf({"Gemm", {a, b, bias}}), TensorEq(full({1, 1}, 42400)));
  EXPECT_THAT(ResultOf({"Gemm",
                        {full({1, 1}, 0.5), full({1, 1}, 0.5)},
                        Float("alpha", 131072)}),
              TensorEq(full({1, 1}, 32768)));
  EXPECT_THAT(ResultOf({"ConvTranspose",
                        {full({1, 64, 2}, 40), full({64, 1, 1}, 40), bias}}),
              TensorEq(full({1, 1, 2}, 42400)));
  EXPECT_THAT(ResultOf({"Sum", {bias, bias, -bias}}), TensorEq(bias));
  const Expr drawn = ResultOf(
      {"RandomUniformLike", {a}, Float("low", -60000) + Float("high", 60000)});
  EXPECT_THAT(All(IsFinite(drawn)), TensorEq<bool>({true}, {}));
}

// With equal scores, a query's result is the mean of the values that it sees.
TestNode Averaging(int64_t batch, int64_t queries, std::string attributes) {
  return {"Attention",
          {Zeros({batch, 1, queries, 1}, kF32, CpuDevice()),
           Zeros({batch, 1, 4, 1}, kF32, CpuDevice()),
           BroadcastTo(Of({2, 4, 6, 8}, {4, 1}), {batch, 1, 4, 1}), Expr(),
           Expr(), Expr(), Expr()},
          std::move(attributes)};
}

TEST(Attention, IsCausalUpToTheLastValidKeyOfACache) {
  for (const double cap : {0, 2}) {
    TestNode node =
        Averaging(3, 2, Int("is_causal", 1) + Float("softcap", cap));
    node.inputs[6] = Longs({3, 4, 1});
    EXPECT_THAT(ResultOf(node),
                TensorNear<float>({3, 4, 4, 5, 0, 2}, {3, 1, 2, 1}, {1e-6}));
  }
}

TEST(Attention, GivesZerosForARowThatIsAllMasked) {
  TestNode node =
      Averaging(1, 2, Float("softcap", 2) + Int("qk_matmul_output_mode", 3));
  node.inputs[3] = BroadcastTo(Of<bool>({false, true}, {2, 1}), {2, 4});
  EXPECT_THAT(ResultOf(node), TensorEq<float>({0, 5}, {1, 1, 2, 1}));
  node.output = 3;
  EXPECT_THAT(ResultOf(node),
              TensorEq<float>({0, 0, 0, 0, .25, .25, .25, .25}, {1, 1, 2, 4}));
}

TEST(Attention, TakesAShortMaskAsItsOpsetSays) {
  TestNode node = Averaging(1, 1, "");
  node.inputs[3] = Of({0}, {1, 1});
  EXPECT_THAT(ResultOf(node), TensorEq<float>({2}, {1, 1, 1, 1}));
  node.opset = 23;
  EXPECT_THAT(ResultOf(node), TensorEq<float>({5}, {1, 1, 1, 1}));
  node.inputs[3] = Of({0, 0, 0, 0, 0}, {1, 5});
  EXPECT_THAT(ErrorOf(ResultOf(node)), HasSubstr("does not suit 4 keys"));
}

TEST(Attention, DoesNotRoundAMaskToItsQuerysDType) {
  TestNode node = WithFloatsAs(Averaging(1, 1, ""), kF16);
  node.inputs[3] = Of({-1e6, -2e6, -2e6, -2e6}, {1, 4});
  EXPECT_THAT(ResultOf(node), TensorEq<Half>({Half(2)}, {1, 1, 1, 1}));
}

TEST(MaxUnpool, InvertsMaxPoolGivenItsInputsShape) {
  const Expr x = Of({1, 9, 2, 3, 4, 8, 5, 6, 7, 0}, {1, 2, 5});
  const std::string window = Ints("kernel_shape", "2") + Ints("strides", "2");
  EXPECT_THAT(
      ResultOf({"MaxUnpool",
                {ResultOf({"MaxPool", {x}, window}),
                 ResultOf({"MaxPool", {x}, window, 1}), Longs({1, 2, 5})},
                window}),
      TensorEq<float>({0, 9, 0, 3, 0, 8, 0, 0, 7, 0}, {1, 2, 5}));
}

TEST(ConvTranspose, GrowsAtItsEndOnly) {
  EXPECT_THAT(ResultOf({"ConvTranspose",
                        {Line({1, 2}), Line({1, 2}), Of({10})},
                        Ints("strides", "2") + Ints("output_shape", "7")}),
              TensorEq(Line({11, 12, 12, 14, 10, 10, 10})));
  for (const char* pad : {"SAME_UPPER", "SAME_LOWER"}) {
    EXPECT_THAT(ResultOf({"ConvTranspose",
                          {Line({1, 2}), Line({1})},
                          Ints("strides", "3") + Text("auto_pad", pad)}),
                TensorEq(Line({1, 0, 0, 2, 0, 0})));
  }
}

TEST(Pooling, TakesAWindowLargerThanItsInput) {
  const Expr x = Of({3, 4, 0, 0, 9, 9}, {1, 1, 3, 2});
  const std::string window =
      Ints("kernel_shape", "2,7") + Ints("strides", "2,7");
  const Shape one = {1, 1, 1, 1};
  EXPECT_THAT(ResultOf({"MaxPool", {x}, window}), TensorEq<float>({4}, one));
  EXPECT_THAT(ResultOf({"MaxPool", {x}, window, 1}),
              TensorEq<int64_t>({1}, one));
  EXPECT_THAT(ResultOf({"AveragePool", {x}, window}),
              TensorEq<float>({1.75}, one));
  EXPECT_THAT(ResultOf({"LpPool", {x}, window}), TensorEq<float>({5}, one));
  EXPECT_THAT(ResultOf({"MaxPool", {x}, Ints("kernel_shape", "1,3"), 1}),
              TensorEq<int64_t>({}, {1, 1, 3, 0}));
  EXPECT_THAT(ErrorOf(ResultOf({"MaxPool", {x}, Ints("kernel_shape", "1,4")})),
              HasSubstr("spans 4 does not fit in axis 3"));
}

TEST(Pooling, RoundsUpWithValidPadding) {
  EXPECT_THAT(ResultOf({"MaxPool",
                        {Line({1, 2, 3, 4, 5})},
                        Ints("kernel_shape", "2") + Ints("strides", "2") +
                            Text("auto_pad", "VALID") + Int("ceil_mode", 1)}),
              TensorEq(Line({2, 4, 5})));
}

TEST(Resize, AlignsCornersAtAFractionalLength) {
  EXPECT_THAT(
      ResultOf({"Resize",
                {Of({1, 2, 3, 4}), Expr(), Of({0.6F})},
                Text("mode", "linear") +
                    Text("coordinate_transformation_mode", "align_corners")}),
      TensorEq<float>({1, 4}));
}

TEST(GridSample, ReadsNoPixelInItsPaddingOfZeros) {
  EXPECT_THAT(
      ResultOf({"GridSample",
                {Of({INFINITY, 1}, {1, 1, 1, 2}), Of({-5, 0}, {1, 1, 1, 2})}}),
      TensorEq<float>({0}, {1, 1, 1, 1}));
}

TEST(HannWindow, HasThePrecisionOfF64) {
  EXPECT_THAT(
      ResultOf({"HannWindow", {Longs({3}, {})}, Int("output_datatype", 11)}),
      TensorNear<double>({0, 0.75, 0.75}, 3, {1e-14}));
}

TEST(Concat, LeavesOutEmptyInputsThatDoNotFit) {
  const Expr x = Of({1, 2}, {1, 2});
  const auto join = [](const Expr& a, const Expr& b) {
    return ResultOf({"Concat", {a, b}, Int("axis", 1)});
  };
  EXPECT_THAT(join(Of({}, 0), x), TensorEq(x));
  EXPECT_THAT(join(x, Of({}, {5, 0})), TensorEq(x));
  EXPECT_THAT(join(Of({}, 0), Of({}, {5, 0})), TensorEq<float>({}, {5, 0}));
  EXPECT_THAT(ErrorOf(join(x, Of({}, {0, 3}))), HasSubstr("cannot join"));
}

TEST(Operators, TakeWhatExportersWrite) {
  const Expr x = Line({1, 2, 3});
  EXPECT_THAT(ResultOf({"Conv",
                        {x, Line({1, 1})},
                        Text("auto_pad", "") + Ints("pads", "1,0") +
                            Ints("strides", "") + Int("__note", 1)}),
              TensorEq(Line({1, 3, 5})));
  EXPECT_THAT(
      ResultOf(
          {"RNN",
           {Line({3}), Line({2}), Line({1})},
           "attribute { name: 'activations' type: STRINGS strings: 'relu' }"}),
      TensorEq<float>({6}, {1, 1, 1, 1}));
  EXPECT_THAT(
      ResultOf({"Slice",
                {x, Longs({-1}), Longs({INT64_MAX}), Longs({2}), Longs({-1})}}),
      TensorEq(Line({3, 2, 1})));
  EXPECT_THAT(ResultOf({"Clip", {Of({1}, {}), Of({2})}}),
              TensorEq<float>({2}, {}));
}

TEST(Operators, MultinomialFollowsItsProbabilities) {
  const Expr logits = Log(Of({0.5, 0, 0.125, 0.375, 0, 0, 1, 0}, {2, 4})) + 3;
  const Expr drawn = ResultOf(
      {"Multinomial", {logits}, Int("sample_size", 20000) + Float("seed", 1)});
  EXPECT_EQ(drawn.dtype(), kI32);
  const Expr shares = Mean(
      AsType(ExpandDims(drawn, 2) == Arange(4, kI32, CpuDevice()), kF32), 1);
  EXPECT_THAT(shares, TensorNear<float>({0.5, 0, 0.125, 0.375, 0, 0, 1, 0},
                                        {2, 4}, {.relative = 0.05}));
}

TEST(Operators, PyTorchsAtan2IsZeroAtTheOrigin) {
  const std::string graph =
      "initializer { name: '0' data_type: 1 float_data: 0 }"
      "initializer { name: 'pi' data_type: 1 float_data: 3 }" +
      Op("Relu", "'x'", "'rise'") + Op("Div", "'rise','x'", "'slope'") +
      Op("Atan", "'slope'", "'angle'") + Op("Greater", "'rise','0'", "'up'") +
      Op("Add", "'angle','pi'", "'more'") +
      Op("Sub", "'angle','pi'", "'less'") +
      Op("Where", "'up','more','less'", "'behind'") +
      Op("Less", "'x','0'", "'is_behind'") +
      Op("Where", "'is_behind','behind','angle'", "'y'");
  EXPECT_THAT(RunOn(Load(graph), Must(Eval(Of({0, 2, -1})))),
              TensorNear<float>({0, 0.7853982, -3}, 3, {.relative = 1e-6}));
}

// A bilinear mean of a plane is its value at the middle.
TEST(Operators, RoiAlignTakesManyRegionsOfManySizes) {
  const Expr steps = Arange(40, kF32, CpuDevice());
  const Expr image =
      BroadcastTo(steps + 100 * ExpandDims(steps, 1), {1, 64, 40, 40});
  const Expr low = RandomUniform({300, 2}, kF32, CpuDevice(), 1) * 9 + 1;
  const Expr high =
      low + RandomUniform({300, 2}, kF32, CpuDevice(), 2) * 28 + 1;
  const Expr images = Zeros(300, kI64, CpuDevice());
  const Expr middles = MatMul((low + high) / 2 - 0.5, Of({1, 100}));
  const Expr pooled =
      ResultOf({"RoiAlign", {image, Concat({low, high}, 1), images}});
  EXPECT_THAT(All(IsClose(pooled, Reshape(middles, {300, 1, 1, 1}))),
              TensorEq<bool>({true}, {}));
  EXPECT_THAT(ErrorOf(ResultOf(
                  {"RoiAlign", {image, Concat({low, high}, 1), images + 1}})),
              HasSubstr("region 0 is of image 1"));
  EXPECT_THAT(ErrorOf(ResultOf(
                  {"RoiAlign", {image, Concat({low, high * 1e9}, 1), images}})),
              HasSubstr("over the limit"));
}

Expr MicrosoftResultOf(TestNode node) {
  node.domain = "com.microsoft";
  return ResultOf(node);
}

// onnxruntime takes these only on a GPU.
TEST(Operators, MultiHeadAttentionTakesPackedInputs) {
  const Expr packed = RandomNormal({2, 5, 2, 3, 4}, kF32, CpuDevice(), 1);
  const Expr bias = RandomNormal(24, kF32, CpuDevice(), 2);
  const auto part = [&](int i) {
    return Reshape(Slice(packed, {kEllipsis, i, kAll}), {2, 5, 8});
  };
  const auto attend = [&](const Expr& query, const Expr& key,
                          const Expr& value) {
    return MicrosoftResultOf(
        {"MultiHeadAttention", {query, key, value, bias}, Int("num_heads", 2)});
  };
  const Expr expected = attend(part(0), part(1), part(2));
  EXPECT_THAT(attend(packed, {}, {}), TensorEq(expected));
  EXPECT_THAT(
      attend(part(0), Slice(packed, {kEllipsis, Range(1, 3), kAll}), {}),
      TensorEq(expected));
}

TEST(Operators, NameWhatTheyDoNotSupport) {
  const Expr x = Ones({1, 2, 6}, kF32, CpuDevice());
  const Expr w = Ones({6, 6}, kF32, CpuDevice());
  const Expr one = Of<int32_t>({1});
  const std::string heads = Int("num_heads", 1);
  const std::pair<TestNode, std::string_view> cases[] = {
      {{"Attention", {x, w}, heads + Int("do_rotary", 1)}, "'do_rotary'"},
      {{"Attention", {x, w, {}, {}, {}, {}, one}, heads},
       "'past_sequence_length'"},
      {{"GroupQueryAttention",
        {x, x, x, {}, {}, one, one + 1},
        heads + Int("kv_num_heads", 1) + Text("k_quant_type", "PER_TENSOR")},
       "'k_quant_type'"},
      {{"RotaryEmbedding", {x, Longs({0}), w, w}, Float("scale", 2)},
       "'scale'"},
      {{"FusedGemm", {w, w}, Text("activation", "ScaledTanh")}, "ScaledTanh"}};
  for (const auto& [node, name] : cases) {
    const absl::Status status = MicrosoftResultOf(node).status();
    EXPECT_TRUE(absl::IsUnimplemented(status)) << status;
    EXPECT_THAT(status.message(), HasSubstr(name));
  }
  EXPECT_EQ(
      MicrosoftResultOf({"Attention", {x, w}, heads + Int("do_rotary", 0)})
          .shape(),
      Shape({1, 2, 2}));
}

TEST(Microsoft, GroupQueryAttentionKeepsWithinItsCache) {
  const Expr x = Ones({2, 1, 2}, DType::kF32, CpuDevice());
  const Expr past =
      Pad(ExpandDims(x, 1), {{0, 0}, {0, 0}, {0, 3}, {0, 0}}, {.value = NAN});
  const auto attend = [&](const std::vector<int64_t>& last, int total,
                          const std::string& more) {
    return MicrosoftResultOf(
        {"GroupQueryAttention",
         {x, x, x, past, past,
          AsType(AsArray(last, 2, CpuDevice()), DType::kI32),
          Full({}, total, DType::kI32, CpuDevice())},
         Int("num_heads", 1) + Int("kv_num_heads", 1) + more});
  };
  for (const std::string& more : {std::string(), Float("softcap", 2)}) {
    EXPECT_THAT(attend({1, 0}, 2, more), TensorEq(x));
  }
  EXPECT_TRUE(absl::IsOutOfRange(attend({1, -1}, 2, "").status()));
  EXPECT_THAT(attend({1, 0}, 0, "").status().message(),
              HasSubstr("total_sequence_length is 0"));
}

TEST(RoiAlign, CostsNoMoreForABoxFarLargerThanTheImage) {
  const Expr image = Ones({1, 1, 4, 4}, DType::kF32, CpuDevice());
  const Expr box = Reshape(
      AsArray(std::vector<float>{0, 0, 3e4, 3e4}, 4, CpuDevice()), {1, 4});
  EXPECT_THAT(
      ResultOf({"RoiAlign", {image, box, Longs({0})}, Text("mode", "max")}),
      TensorEq(Ones({1, 1, 1, 1}, DType::kF32, CpuDevice())));
  // 25 of its points lie on the image.
  EXPECT_THAT(ResultOf({"RoiAlign", {image, box, Longs({0})}}) * 9e8,
              TensorNear(Full({1, 1, 1, 1}, 25, DType::kF32, CpuDevice()),
                         {.absolute = 1e-3}));
}

}  // namespace
}  // namespace strida::onnx
