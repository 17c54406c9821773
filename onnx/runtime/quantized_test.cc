// What loading makes of quantized graphs. Their values are compared with
// onnxruntime's in tools/checks/onnx_runtime/quantized_cases.py.

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "gmock/gmock.h"
#include "google/protobuf/text_format.h"
#include "gtest/gtest.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/onnx/model.h"
#include "strida/onnx/proto/model.pb.h"
#include "strida/onnx/proto/tensor.pb.h"
#include "strida/onnx/runtime/datum.h"
#include "strida/onnx/runtime/graph.h"
#include "strida/onnx/runtime/loader.h"
#include "strida/onnx/runtime/test_models.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/testing/matchers.h"
#include "strida/tensor/tests/test_util.h"

namespace strida::onnx {
namespace {

using ::testing::HasSubstr;

constexpr std::string_view kMicrosoft = "domain: 'com.microsoft' ";

std::string Number(std::string_view name, double value) {
  return absl::StrCat("initializer { name: '", name,
                      "' data_type: 1 float_data: ", value, "} ");
}

// `count` bytes of one value.
std::string Bytes(std::string_view name, int type, std::string_view dims,
                  int count, int value) {
  return absl::StrCat("initializer { name: '", name, "' data_type: ", type,
                      " dims: [", dims, "] int32_data: [",
                      absl::StrJoin(std::vector<int>(count, value), ","),
                      "] } ");
}

// 's' and 'z', and 'd', which is `input` rounded by them.
std::string Rounded(std::string_view input = "'x'") {
  return Number("s", 0.5) + Bytes("z", TensorProto::UINT8, "", 1, 3) +
         Op("QuantizeLinear", absl::StrCat(input, ",'s','z'"), "'q'") +
         Op("DequantizeLinear", "'q','s','z'", "'d'");
}

// 'w', whose values are half of its codes.
std::string Weight(int type, std::string_view dims, int count, int value) {
  return Bytes("codes", type, dims, count, value) + Number("half", 0.5) +
         Op("DequantizeLinear", "'codes','half'", "'w'");
}

std::string ModelOf(std::string_view graph) {
  return absl::StrCat(
      "opset_import { version: 21 } graph { input { name: 'x' } output { name: "
      "'y' } ",
      graph, "}");
}

// The operators that are left to run, and the type of each constant matrix.
std::string Loaded(std::string_view text) {
  ModelProto proto;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(
      "ir_version: 10 " + ModelOf(text), &proto));
  const internal::Graph graph = Must(internal::LoadGraph(
      Must(Model::FromProto(std::move(proto))), CpuDevice()));
  std::vector<std::string> words;
  words.reserve(graph.nodes.size());
  for (const internal::Node& node : graph.nodes) {
    words.emplace_back(node.op->name);
  }
  for (const internal::Datum& slot : graph.slots) {
    if (slot.is_nothing() || slot.tensor->Peek().rank() < 2) continue;
    words.push_back(absl::StrCat(slot.tensor->is_packed() ? "packed " : "",
                                 slot.tensor->Peek().dtype()));
  }
  return absl::StrJoin(words, " ");
}

Expr Answer(std::string_view graph, const Expr& x) {
  return RunOn(LoadText(ModelOf(graph)), Must(Eval(x)));
}

Expr Filled(const Shape& shape, double value) {
  return Full(shape, value, DType::kF32, CpuDevice());
}

std::vector<float> Floats(const Expr& x) {
  return Must(Must(Eval<float>(x)).ToVector());
}

TEST(Quantized, OnlyAnotherUseFoldsAWeightToFloats) {
  // Each byte holds the codes -1 and 2.
  const std::string weight = Weight(TensorProto::INT4, "2,2", 2, 0x2f);
  const std::string product =
      weight + Op("Transpose", "'w'", "'t'") + Op("MatMul", "'x','t'", "'y'");
  EXPECT_EQ(Loaded(product), "MatMul packed f32");
  EXPECT_EQ(Floats(Answer(product, Filled(2, 4))), std::vector<float>(2, 2));
  const std::string sum = weight + Op("Add", "'x','w'", "'y'");
  EXPECT_EQ(Loaded(sum), "Add f32");
  EXPECT_EQ(Floats(Answer(sum, Filled(2, 4))),
            (std::vector<float>{3.5, 5, 3.5, 5}));
}

TEST(Quantized, BranchesShareTheWeightsAroundThem) {
  const auto branch = [](std::string_view name, std::string_view type) {
    return Subgraph(name, "output { name: 'r' }" + Op(type, "'x','w'", "'r'"));
  };
  const std::string graph =
      Weight(TensorProto::INT8, "2,2", 4, 6) + Number("one", 1) +
      Op("ReduceMax", "'x'", "'top'") + Op("Less", "'top','one'", "'c'") +
      Op("If", "'c'", "'y'",
         branch("then_branch", "MatMul") + branch("else_branch", "Add"));
  EXPECT_EQ(Floats(Answer(graph, Filled(2, -1))), std::vector<float>(2, -6));
  EXPECT_EQ(Floats(Answer(graph, Filled(2, 2))), std::vector<float>(4, 5));
}

TEST(Quantized, ProductsOfDequantizedBytesTakeTheBytes) {
  EXPECT_EQ(Loaded(Rounded() + Weight(TensorProto::INT8, "2,2", 4, 1) +
                   Op("Gemm", "'d','w'", "'y'", Int("transB", 1))),
            "QuantizeLinear Gemm packed i8");
  EXPECT_EQ(Loaded(Rounded() + Weight(TensorProto::INT8, "2,2,1", 4, 1) +
                   Op("Conv", "'d','w'", "'y'")),
            "QuantizeLinear Conv i8");
}

TEST(Quantized, ASumThatWouldWrapIsTakenInFloats) {
  constexpr int kTerms = 1 << 17;
  const std::string graph =
      Rounded() +
      Weight(TensorProto::UINT8, absl::StrCat(kTerms, ",1"), kTerms, 128) +
      Op("MatMul", "'d','w'", "'y'");
  EXPECT_EQ(Floats(Answer(graph, Filled(kTerms, 64))),
            std::vector<float>{64.0F * 64 * kTerms});
}

TEST(Quantized, BytesAreMovedOnlyBetweenEqualScales) {
  const std::string moved =
      Rounded() + Number("other", 0.25) + Op("Flatten", "'d'", "'f'");
  EXPECT_EQ(Loaded(moved + Op("QuantizeLinear", "'f','s','z'", "'y'")),
            "QuantizeLinear Flatten");
  EXPECT_EQ(Loaded(moved + Op("QuantizeLinear", "'f','other','z'", "'y'")),
            "QuantizeLinear DequantizeLinear Flatten QuantizeLinear");
}

TEST(Quantized, ADynamicProductTakesInItsScales) {
  EXPECT_EQ(
      Loaded(Bytes("w", TensorProto::INT8, "2,2", 4, 1) + Number("half", 0.5) +
             Op("DynamicQuantizeLinear", "'x'", "'q','s','z'") +
             Op("Mul", "'s','half'", "'both'") +
             Op("MatMulInteger", "'q','w','z'", "'sums'") +
             Op("Cast", "'sums'", "'f'", Int("to", 1)) +
             Op("Mul", "'f','both'", "'y'")),
      "DynamicQuantizeLinear MatMulInteger packed i8");
}

// By a column of ones.
std::string NBits(int64_t k, int64_t bits, int64_t block, int64_t level = 0) {
  return Bytes("b", TensorProto::UINT8, "1,1,16", 16, 0x99) + Number("s", 1) +
         Op("MatMulNBits", "'x','b','s'", "'y'",
            absl::StrCat(kMicrosoft, Int("N", 1), Int("K", k),
                         Int("bits", bits), Int("block_size", block),
                         Int("accuracy_level", level)));
}

TEST(Quantized, ActivationsAreRoundedOnlyWhenTheModelAsks) {
  const Expr x = Concat({Filled(1, 127), Filled(31, 0.25)});
  EXPECT_EQ(Loaded(NBits(32, 4, 32)), "MatMulNBits packed f32");
  EXPECT_EQ(Floats(Answer(NBits(32, 4, 32, 3), x)), std::vector<float>{134.75});
  EXPECT_EQ(Floats(Answer(NBits(32, 4, 32, 4), x)), std::vector<float>{127});
}

TEST(Quantized, ErrorsNameTheirCause) {
  const auto gather = [](std::string_view more) {
    return Bytes("t", TensorProto::UINT8, "2,32", 64, 0) + Number("s", 1) +
           Op("Cast", "'x'", "'i'", Int("to", 7)) +
           Op("GatherBlockQuantized", "'t','i','s'", "'y'",
              absl::StrCat(kMicrosoft, more));
  };
  const std::pair<std::string, std::string_view> cases[] = {
      {NBits(32, 3, 32), "'bits' is 3"},
      {NBits(32, 4, 24), "'block_size' is 24"},
      {NBits(32, 8, int64_t{1} << 62), "input 'B'"},
      {NBits(64, 4, 32), "input 'B' of shape [1,1,16] is not 1 rows of 32"},
      {NBits(-1, 4, 32), "-1"},
      {NBits(20, 4, 32), "MatMul"},
      {NBits(32, 4, 32, 5), "'accuracy_level' is 5"},
      {gather(""), "scales of shape [] do not suit codes of shape [2,64]"},
      {gather(Int("gather_axis", 1)), "along its first axis"},
      {gather(Int("quantize_axis", 2)), "axis 2"},
      {Op("MoE", "'x'", "'y'", kMicrosoft), "com.microsoft.MoE"},
      {Op("MatMulNBits", "'x'", "'y'"), "not supported: MatMulNBits"},
      {Weight(TensorProto::INT8, "2,2", 4, 1) + Op("Gather", "'w','i'", "'y'") +
           Op("Cast", "'x'", "'i'", Int("to", 7)),
       "(Gather)"},
  };
  for (const auto& [graph, message] : cases) {
    EXPECT_THAT(ErrorOf(Answer(graph, Filled(32, 2))), HasSubstr(message));
  }
}

}  // namespace
}  // namespace strida::onnx
