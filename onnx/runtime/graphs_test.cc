// What a graph means as a whole: its imports, names, loops and random streams.

#include <cstdint>
#include <string>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "strida/onnx/model.h"
#include "strida/onnx/proto/model.pb.h"
#include "strida/onnx/runtime/session.h"
#include "strida/onnx/runtime/test_models.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/testing/matchers.h"
#include "strida/tensor/tests/test_util.h"

namespace strida::onnx {
namespace {

using ::testing::HasSubstr;

constexpr char kThree[] =
    "initializer { name: 'three' data_type: 7 int64_data: 3 }";

TEST(Graph, DrawsNewNumbersEachTimeASeededNodeIsReached) {
  const std::string draw =
      Op("RandomUniform", "", "'r'", Ints("shape", "1") + Float("seed", 1));
  const std::string function =
      "functions { name: 'F' domain: 'mine' output: 'r'" + draw + "}";
  const std::string each =
      Subgraph("body", "input { name: 'e' } output { name: 'r' }" + draw);
  const auto call = [](const char* output) {
    return Op("F", "", output, "domain: 'mine'");
  };
  const Expr first =
      RunOn(Load(draw + Op("Identity", "'r'", "'y'")), Counting(3));
  for (const std::string& graph :
       {kThree + Op("Loop", "'three',''", "'y'",
                    Subgraph("body",
                             "input { name: 'i' } input { name: 'go' }"
                             "output { name: 'go' } output { name: 'r' }" +
                                 draw)),
        Op("Scan", "'x'", "'y'", each + Int("num_scan_inputs", 1)),
        Op("SplitToSequence", "'x'", "'s'") +
            Op("SequenceMap", "'s'", "'t'", each) +
            Op("ConcatFromSequence", "'t'", "'y'", Int("axis", 0)),
        call("'a'") + call("'b'") + call("'c'") +
            Op("Concat", "'a','b','c'", "'y'", Int("axis", 0))}) {
    SCOPED_TRACE(graph);
    const auto session = Load(graph, function);
    const Expr y = RunOn(session, Counting(3));
    EXPECT_EQ(Must(UniqueValues(y)).num_elements(), 3);
    EXPECT_THAT(Slice(Reshape(y, -1), {Range(0, 1)}), TensorEq(first));
    EXPECT_THAT(RunOn(session, Counting(3)), TensorEq(y));
  }
}

TEST(Graph, EndsALoopOnItsBodysConditionThoughItHasNoneItself) {
  const auto session = Load(
      absl::StrCat(kThree,
                   "initializer { name: 'nine' data_type: 7 int64_data: 9 }") +
      Op("Loop", "'nine',''", "'y'",
         Subgraph("body",
                  "input { name: 'i' } input { name: 'go' }"
                  "output { name: 'more' } output { name: 'i' }" +
                      Op("Less", "'i','three'", "'more'"))));
  EXPECT_THAT(RunOn(session, Counting(1)), TensorEq<int64_t>({0, 1, 2, 3}));
}

// Swish came in opset 24, and every test model first imports 21.
TEST(Graph, TakesTheHighestImportOfADomain) {
  for (const char* imports :
       {"opset_import { version: 24 } opset_import { version: 9 }",
        "opset_import { domain: 'ai.onnx' version: 24 }"}) {
    EXPECT_THAT(RunOn(Load(Op("Swish", "'x'", "'y'"), imports), Counting(1)),
                TensorEq<float>({0}));
  }
}

TEST(Model, ReportsTheHighestImportOfADomain) {
  ModelProto proto;
  proto.set_ir_version(10);
  proto.mutable_graph();
  for (const int version : {11, 13, 9})
    proto.add_opset_import()->set_version(version);
  EXPECT_EQ(Must(Model::FromProto(proto)).opsets().at(""), 13);
}

TEST(Graph, TakesTheLastOfRepeatedInitializers) {
  const auto session = Load(
      "initializer { name: 'w' data_type: 1 float_data: 10 }"
      "initializer { name: 'w' data_type: 1 float_data: 20 }" +
      Op("Add", "'x','w'", "'y'"));
  EXPECT_THAT(RunOn(session, Counting(2)), TensorEq<float>({20, 21}));
}

TEST(Graph, LetsAxesOfOneNameDiffer) {
  const std::string input =
      "input { name: 'm' type { tensor_type { elem_type: 1 shape {"
      " dim { dim_param: 'n' } dim { dim_value: 1 } dim { dim_param: 'n' } } } "
      "} }";
  const Session session = Must(Load(input + Op("Add", "'x','m'", "'y'")));
  const auto add = [&](const Shape& x, const Shape& m) {
    return session.Run({{"x", Counting(x)}, {"m", Counting(m)}});
  };
  EXPECT_THAT(Must(add(3, {2, 1, 1}))["y"].tensor(),
              TensorEq<float>({0, 1, 2, 1, 2, 3}, {2, 1, 3}));
  EXPECT_THAT(ErrorOf(add(3, {2, 1, 2})), HasSubstr("(Add)"));
  EXPECT_THAT(ErrorOf(add(3, {2, 2, 1})),
              HasSubstr("dimension 1 is 2, but must be 1"));
}

}  // namespace
}  // namespace strida::onnx
