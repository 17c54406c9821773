// Where graphs are cut, which plans their parts share and keep, and that none
// is used for inputs that it was not made for.

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "gmock/gmock.h"
#include "google/protobuf/text_format.h"
#include "gtest/gtest.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/onnx/model.h"
#include "strida/onnx/proto/model.pb.h"
#include "strida/onnx/runtime/graph.h"
#include "strida/onnx/runtime/loader.h"
#include "strida/onnx/runtime/partition.h"
#include "strida/onnx/runtime/plan_cache.h"
#include "strida/onnx/runtime/session.h"
#include "strida/onnx/runtime/sources.h"
#include "strida/onnx/runtime/test_models.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/testing/matchers.h"
#include "strida/tensor/tests/test_util.h"

namespace strida::onnx {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

std::string Constant(std::string_view name, std::string_view rest) {
  return absl::StrCat("initializer { name: '", name, "' ", rest, " } ");
}

std::string List(std::string_view name, const std::vector<int>& values) {
  return Constant(
      name, absl::StrCat("data_type: 7 dims: ", values.size(), " int64_data: [",
                         absl::StrJoin(values, ","), "]"));
}

std::string Matrix(std::string_view name, std::string_view values) {
  return Constant(name, absl::StrCat("data_type: 1 dims: [2,2] float_data: [",
                                     values, "]"));
}

// The body of a Loop that carries 'v' to 'next', and may have more outputs.
std::string Body(std::string_view rest) {
  return Subgraph(
      "body",
      absl::StrCat("input { name: 'i' } input { name: 'go' } input { name: "
                   "'v' } output { name: 'go' } output { name: 'next' }",
                   rest));
}

// A graph from 'x' to 'y', as the loader gives it, and its parts.
struct Parted {
  explicit Parted(const std::string& text)
      : graph(LoadGraph(text)), partition(graph, {internal::Source::kData}) {}

  static internal::Graph LoadGraph(const std::string& text) {
    ModelProto proto;
    EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(
        "ir_version: 10 opset_import { version: 21 } graph { input { name: "
        "'x' } output { name: 'y' } " +
            text + "}",
        &proto));
    return Must(internal::LoadGraph(Must(Model::FromProto(std::move(proto))),
                                    CpuDevice()));
  }

  // Each part's operators.
  std::vector<std::string> Parts() const {
    std::vector<std::string> parts;
    for (const internal::Part& part : partition.parts) {
      std::vector<std::string_view> names;
      names.reserve(part.nodes.size());
      for (const auto* node : part.nodes) names.push_back(node->op->name);
      parts.push_back(absl::StrJoin(names, " "));
    }
    return parts;
  }

  internal::Graph graph;
  internal::Partition partition;
};

// From x [2 * n] to y [n, 2], through one layer of attention for each scale.
// Layer i multiplies by [[1, i], [0, 1]], and its keys by [1, i + 2].
std::string Layers(const std::vector<double>& scales) {
  std::string text =
      List("pairs", {-1, 2}) + Op("Reshape", "'x','pairs'", "'h0'");
  for (size_t i = 0; i < scales.size(); ++i) {
    const std::string layer = absl::StrCat(
        Matrix("w#", "1,#,0,1"),
        Constant("gain#", absl::StrCat("data_type: 1 dims: 2 float_data: [1,",
                                       i + 2, "]")),
        Constant("scale#",
                 absl::StrCat("data_type: 1 float_data: ", scales[i])),
        Op("MatMul", "'h#','w#'", "'q#'"), Op("Shape", "'q#'", "'shape#'"),
        Op("Mul", "'q#','gain#'", "'k#'"), Op("Transpose", "'k#'", "'t#'"),
        Op("MatMul", "'h#','w#'", "'v#'"), Op("MatMul", "'q#','t#'", "'s#'"),
        Op("Mul", "'s#','scale#'", "'z#'"), Op("Softmax", "'z#'", "'p#'"),
        Op("MatMul", "'p#','v#'", "'a#'"),
        Op("Reshape", "'a#','shape#'", "'b#'"),
        Op("MatMul", "'b#','w#'", i + 1 < scales.size() ? "'h@'" : "'y'"));
    text += absl::StrReplaceAll(
        layer, {{"#", absl::StrCat(i)}, {"@", absl::StrCat(i + 1)}});
  }
  return text;
}

Expr ComputeLayers(const Expr& x, const std::vector<double>& scales) {
  Expr h = AsType(Reshape(x, {-1, 2}), DType::kF64);
  double i = 0;
  for (const double scale : scales) {
    const Expr w = AsArray<double>({1, i, 0, 1}, {2, 2}, CpuDevice());
    const Expr q = MatMul(h, w);
    const Expr k = q * AsArray<double>({1, i + 2}, 2, CpuDevice());
    h = MatMul(MatMul(Softmax(MatMul(q, Transpose(k)) * scale), q), w);
    ++i;
  }
  return AsType(h, DType::kF32);
}

TEST(Parts, GiveScratchOnlyToWhatNothingCanKeep) {
  const Parted model(
      Op("Neg", "'x'", "'passing'") + Op("Abs", "'x'", "'kept'") +
      Op("SequenceConstruct", "'kept'", "'list'") +
      Op("ConcatFromSequence", "'list'", "'joined'", Int("axis", 0)) +
      Op("Add", "'passing','joined'", "'y'"));
  std::vector<bool> are_transient;
  for (const internal::Node& node : model.graph.nodes) {
    if (node.op->name != "Neg" && node.op->name != "Abs") continue;
    are_transient.push_back(model.partition.is_transient[node.outputs[0]]);
  }
  EXPECT_THAT(are_transient, ElementsAre(true, false));
}

// The Dropout makes its part run node by node, so the call gives data.
TEST(Parts, RunAloneWhatWasExpectedToBeAShapeAndIsNot) {
  const auto session = Load(
      Constant("ratio", "data_type: 1 float_data: 1e-9") +
          Constant("training", "data_type: 9 int32_data: 1") +
          Op("Shape", "'x'", "'s'") + Op("Twice", "'s'", "'t'", "domain: 'l'") +
          Op("Dropout", "'x','ratio','training'", "'d'") +
          Op("NonZero", "'d'", "'a'") + Op("NonZero", "'t'", "'b'") +
          Op("Concat", "'a','b'", "'y'", Int("axis", 1)),
      "opset_import { domain: 'l' version: 1 } functions { name: 'Twice' "
      "domain: 'l' input: 'p' output: 'q' opset_import { version: 21 } " +
          Op("Add", "'p','p'", "'q'") + "}");
  EXPECT_THAT(RunOn(session, Must(AsArray<float>({0, 5}, 2, CpuDevice()))),
              TensorEq<int64_t>({1, 0}, {1, 2}));
}

TEST(Parts, EndOnlyWhereDataSteersANode) {
  const std::string last =
      Op("Expand", "'negated','size'", "'wide'") + Op("Abs", "'wide'", "'y'");
  const std::string first = Op("Neg", "'x'", "'negated'");
  EXPECT_THAT(Parted(first + Op("Shape", "'x'", "'size'") + last).Parts(),
              ElementsAre("Neg Shape Expand Abs"));
  EXPECT_THAT(
      Parted(first + Op("Cast", "'x'", "'size'", Int("to", 7)) + last).Parts(),
      ElementsAre("Neg Cast", "Expand", "Abs"));
}

TEST(Parts, HoldABranchThatShapesChoose) {
  const auto choosing = [](std::string_view test) {
    const auto branch = [](std::string_view name, std::string_view type) {
      return Subgraph(name, "output { name: 'b' }" + Op(type, "'x'", "'b'"));
    };
    return List("one", {1}) + Op(test, "'x'", "'n'") +
           Op("Greater", "'n','one'", "'many'") +
           Op("If", "'many'", "'y'",
              branch("then_branch", "Neg") + branch("else_branch", "Exp"));
  };
  EXPECT_THAT(Parted(choosing("Size")).Parts(), ElementsAre("Size Greater If"));
  EXPECT_THAT(Parted(choosing("ArgMax")).Parts(),
              ElementsAre("ArgMax Greater", "If"));
  for (const char* test : {"Size", "ArgMax"}) {
    const auto session = Load(choosing(test));
    EXPECT_THAT(RunOn(session, Counting(3)), TensorEq<float>({0, -1, -2}));
    EXPECT_THAT(RunOn(session, Counting(1)), TensorEq<float>({1}));
  }
}

TEST(Parts, ShareThePlansOfAttentionBetweenLayersThatAreAlike) {
  const Parted model(Layers({0.5, 0.5, 0.25}));
  const char* block = "Mul Transpose MatMul Mul Softmax MatMul Reshape";
  const char* between = "MatMul MatMul Shape MatMul";
  ASSERT_THAT(model.Parts(),
              ElementsAre("Reshape MatMul Shape MatMul", block, between, block,
                          between, block, "MatMul"));
  const std::vector<internal::Part>& parts = model.partition.parts;
  EXPECT_EQ(parts[1].plans, parts[3].plans);
  EXPECT_NE(parts[1].plans, parts[5].plans);
  EXPECT_NE(parts[2].plans, parts[4].plans);
}

TEST(Parts, GiveEachLayerItsOwnResultsAtEveryLength) {
  const std::vector<double> scales = {0.5, 0.5, 0.25};
  for (const int64_t bytes : {0, 1 << 20}) {
    const auto session =
        Load(Layers(scales), "", CpuDevice(), {.plan_cache_bytes = bytes});
    for (const int length : {3, 1, 7, 3, 3, 8, 1}) {
      const Tensor<> x = Must(Eval(Sin(Counting(2 * length))));
      EXPECT_THAT(RunOn(session, x), TensorNear(Eval(ComputeLayers(x, scales)),
                                                {.absolute = 1e-4}));
    }
  }
}

TEST(Parts, NameTheirOwnNodesInTheProfileOfASharedPlan) {
  const auto session = Load(Layers({1, 1}));
  EXPECT_TRUE(RunOn(session, Counting(4)).ok());
  RunReport report;
  EXPECT_TRUE(
      RunOn(session, Counting(4), {.report = &report, .profile = true}).ok());
  std::vector<std::string> nodes;
  for (const RunReport::Kernel& kernel : report.kernels) {
    nodes.insert(nodes.end(), kernel.nodes.begin(), kernel.nodes.end());
  }
  EXPECT_THAT(nodes, Contains("'a0' (MatMul)"));
  EXPECT_THAT(nodes, Contains("'a1' (MatMul)"));
  EXPECT_THAT(report.kernels.back().operators, ElementsAre("MatMul"));
}

// The last part's inputs have the same types for any length of x.
TEST(Parts, PlanAgainForOtherShapeValues) {
  const auto session = Load(
      Op("Shape", "'x'", "'shape'") + Op("ReduceMax", "'x'", "'top'") +
      Op("Unique", "'top'", "'same'") + Op("Expand", "'same','shape'", "'y'"));
  EXPECT_THAT(RunOn(session, Counting(2)), TensorEq<float>({1, 1}));
  EXPECT_THAT(RunOn(session, Counting(3)), TensorEq<float>({2, 2, 2}));
}

TEST(Parts, PassOnEachRunsOwnSequence) {
  const Session session = Must(Load(
      "input { name: 'a' } input { name: 'b' }" + Op("Identity", "'a'", "'c'") +
      Op("Identity", "'b'", "'d'") + Op("SequenceLength", "'d'", "'y'")));
  const Value one = std::vector<TensorView<>>{Counting(1)};
  const Value two = std::vector<TensorView<>>{Counting(1), Counting(1)};
  for (const Value& b : {one, two}) {
    EXPECT_THAT(
        Must(session.Run({{"x", Counting(1)}, {"a", one}, {"b", b}}))["y"]
            .tensor(),
        TensorEq<int64_t>({std::ssize(*b.sequence())}, Shape()));
  }
}

TEST(Parts, DrawAgainInADropoutThatTrains) {
  const auto session = Load(Constant("half", "data_type: 1 float_data: 0.5") +
                            Constant("on", "data_type: 9 int32_data: 1") +
                            Op("Dropout", "'x','half','on'", "'y'"));
  EXPECT_THAT(
      Any(RunOn(session, Counting(200)) != RunOn(session, Counting(200))),
      TensorEq<bool>({true}, Shape()));
}

TEST(Weights, AreHeldOnlyPackedIfOnlyProductsUseThem) {
  const std::string text =
      List("pairs", {-1, 2}) + Matrix("plain", "1,2,3,4") +
      Matrix("turned", "0,1,0,0") + Matrix("added", "1,0,0,1") +
      Op("Reshape", "'x','pairs'", "'a'") + Op("MatMul", "'a','plain'", "'b'") +
      Op("Gemm", "'b','turned'", "'c'", Int("transB", 1)) +
      Op("Gemm", "'c','added','added'", "'y'");
  const Parted model(text);
  std::vector<bool> are_constants;
  are_constants.reserve(model.graph.nodes.size());
  for (const internal::Node& node : model.graph.nodes) {
    are_constants.push_back(
        model.graph.slots[node.inputs[1]].tensor->is_constant());
  }
  EXPECT_THAT(are_constants, ElementsAre(true, false, false, true));
  EXPECT_THAT(RunOn(Load(text), Counting(4)),
              TensorEq<float>({5, 0, 16, 1}, {2, 2}));
}

TEST(Weights, ServeATableOfEmbeddingsOnlyIfItIsTied) {
  const auto model = [](int step) {
    // The table's rows count up from 0, and the weight's columns by `step`.
    return absl::StrCat(
        Constant("zero", "data_type: 1 float_data: 0"),
        Constant("one", "data_type: 1 float_data: 1"),
        Constant("count", "data_type: 1 float_data: 262144"),
        Constant("step", absl::StrCat("data_type: 1 float_data: ", step)),
        List("pairs", {-1, 2}), Op("Range", "'zero','count','one'", "'all'"),
        Op("Reshape", "'all','pairs'", "'table'"),
        Op("Transpose", "'table'", "'turned'"),
        Op("Mul", "'turned','step'", "'w'"),
        Op("Cast", "'x'", "'ids'", Int("to", 7)),
        Op("Gather", "'table','ids'", "'rows'"),
        Op("MatMul", "'rows','w'", "'y'"));
  };
  const Expr table = Counting({1 << 17, 2});
  for (const int step : {1, 2}) {
    const Parted parted(model(step));
    const int slot = parted.graph.nodes[1].inputs[0];
    EXPECT_EQ(parted.graph.slots[slot].tensor->is_packed(), step == 1);
    EXPECT_THAT(
        RunOn(Load(model(step)), Counting(3)),
        TensorEq(Eval(MatMul(Counting({3, 2}), Transpose(table) * step))));
  }
}

TEST(Weights, CanBeOverriddenIfTheyAreDefaults) {
  const Session session =
      Must(Load("input { name: 'w' }" + Matrix("w", "1,2,3,4") +
                Op("MatMul", "'x','w'", "'y'")));
  for (int round = 0; round < 2; ++round) {
    EXPECT_THAT(RunOn(session, Counting(2)), TensorEq<float>({3, 4}));
    EXPECT_THAT(
        Must(session.Run({{"x", Counting(2)}, {"w", Counting({2, 2})}}))["y"]
            .tensor(),
        TensorEq<float>({2, 3}));
  }
}

TEST(Loops, StackAnyNumberOfSlicesThatTheCounterPicks) {
  const auto session = Load(
      List("first", {0}) + List("one", {1}) + Op("Size", "'x'", "'count'") +
      Op("Loop", "'count','','x'", "'last','y'",
         Body("output { name: 'slice' }" + Op("Neg", "'v'", "'next'") +
              Op("Unsqueeze", "'i','first'", "'from'") +
              Op("Add", "'from','one'", "'to'") +
              Op("Slice", "'x','from','to'", "'slice'"))));
  for (const int count : {1, 2, 5, 64, 100}) {
    EXPECT_THAT(RunOn(session, Counting(count)),
                TensorEq(Counting({count, 1})));
  }
}

TEST(Loops, MayGrowWhatTheyCarryButNotTheirSlices) {
  const auto growing = [](std::string_view outputs, std::string_view more) {
    return Load(Op("Size", "'x'", "'count'") +
                Op("Loop", "'count','','x'", outputs,
                   Body(absl::StrCat(more, Op("Concat", "'v','x'", "'next'",
                                              Int("axis", 0))))));
  };
  EXPECT_THAT(RunOn(growing("'y'", ""), Counting(2)),
              TensorEq<float>({0, 1, 0, 1, 0, 1}));
  EXPECT_THAT(
      ErrorOf(
          RunOn(growing("'last','y'", "output { name: 'v' }"), Counting(2))),
      HasSubstr("(Loop): 'body' gives slices of both f32[2] and f32[4]"));
}

// With Relu and no bias, h[t] = x[t] + r * h[t - 1].
TEST(Recurrences, UseEachRunsOwnWeights) {
  const Session session = Must(
      Load("input { name: 'r' }" + List("steps", {-1, 1, 1}) +
           Constant("w", "data_type: 1 dims: [1,1,1] float_data: 1") +
           Constant("r", "data_type: 1 dims: [1,1,1] float_data: 1") +
           Op("Reshape", "'x','steps'", "'series'") +
           Op("RNN", "'series','w','r'", "'y'",
              "attribute { name: 'activations' type: STRINGS strings: 'Relu' "
              "}")));
  const Shape shape = {4, 1, 1, 1};
  for (const float r : {2.0F, 3.0F}) {
    EXPECT_THAT(RunOn(session, Counting(4)),
                TensorEq<float>({0, 1, 3, 6}, shape));
    const Tensor<> given = Must(Eval(Counting({1, 1, 1}) + r));
    EXPECT_THAT(
        Must(session.Run({{"x", Counting(4)}, {"r", given}}))["y"].tensor(),
        TensorEq<float>({0, 1, 2 + r, 3 + r * (2 + r)}, shape));
  }
  EXPECT_THAT(RunOn(session, Counting(0)), TensorEq<float>({}, {0, 1, 1, 1}));
}

TEST(Recurrences, GoThroughALongSequenceInBothDirections) {
  const auto session =
      Load(List("steps", {-1, 1, 1}) +
           Constant("w", "data_type: 1 dims: [2,1,1] float_data: [1,1]") +
           Op("Reshape", "'x','steps'", "'series'") +
           Op("RNN", "'series','w','w'", "'y'",
              Text("direction", "bidirectional") +
                  "attribute { name: 'activations' type: STRINGS strings: "
                  "['Relu','Relu'] }"));
  for (const int steps : {1003, 512, 7}) {
    const Tensor<> x = Counting(steps);
    const Expr sums =
        Stack({CumulativeSum(x), Flip(CumulativeSum(Flip(x, 0)), 0)}, 1);
    EXPECT_THAT(RunOn(session, x),
                TensorEq(Eval(Reshape(sums, {-1, 2, 1, 1}))));
  }
}

TEST(PlanCache, KeepsEachClientsLatestAndTheMostRecentlyUsedOthers) {
  constexpr int64_t kBytes = 1 << 20;
  internal::PlanCache cache(kBytes * 7 / 2);
  internal::PlanCache::Client idle;
  internal::PlanCache::Client busy;
  cache.Insert(idle, {.key = "a", .bytes = 10 * kBytes});
  for (const char* key : {"a", "b", "c"}) {
    EXPECT_EQ(cache.Find(busy, key), nullptr);
    cache.Insert(busy, {.key = key, .bytes = kBytes});
  }
  EXPECT_NE(cache.Find(busy, "a"), nullptr);
  cache.Insert(busy, {.key = "d", .bytes = kBytes});
  EXPECT_EQ(cache.Find(busy, "b"), nullptr);
  for (const char* key : {"a", "c", "d"}) {
    EXPECT_NE(cache.Find(busy, key), nullptr) << key;
  }
  EXPECT_NE(cache.Find(idle, "a"), nullptr);
}

}  // namespace
}  // namespace strida::onnx
