// What ONNX's own node tests leave out: loading, planning, errors and limits.

#include "strida/onnx/runtime/session.h"

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <fstream>
#include <memory>
#include <sstream>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/onnx/runtime/call.h"
#include "strida/onnx/runtime/microsoft/table.h"
#include "strida/onnx/runtime/operators/table.h"
#include "strida/onnx/runtime/test_models.h"
#include "strida/serde/tensor_file.h"
#include "strida/tensor/backend/backend.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/testing/matchers.h"
#include "strida/tensor/tests/forwarding_backend.h"
#include "strida/tensor/tests/test_util.h"

namespace strida::onnx {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

// The CPU, but for its name, with counts of its work, and with no f64.
class LimitedBackend : public ForwardingBackend {
 public:
  explicit LimitedBackend(bool is_host = false)
      : ForwardingBackend(CpuDevice()) {
    info_.is_host = is_host;
  }

  const DeviceInfo& info() const override { return info_; }
  absl::Span<const backend::Feature> features() const override { return {}; }
  backend::FusionLimits fusion_limits() const override { return {}; }
  absl::StatusOr<std::shared_ptr<backend::Buffer>> Allocate(
      int64_t size) override {
    ++allocated;
    STRIDA_ASSIGN_OR_RETURN(auto buffer, inner().Allocate(size));
    std::erase_if(live_, [](const auto& old) { return old.first.expired(); });
    live_.emplace_back(buffer, size);
    int64_t total = 0;
    for (const auto& [weak, bytes] : live_) total += bytes;
    peak_bytes = std::max(peak_bytes, total);
    return buffer;
  }
  absl::StatusOr<std::unique_ptr<backend::PreparedKernel>> Prepare(
      const backend::Kernel& kernel) override {
    ++prepared;
    const auto* map = std::get_if<backend::MapKernel>(&kernel);
    if (map != nullptr &&
        map->program.ToString().find("f64") != std::string::npos) {
      return absl::UnimplementedError("limited has no f64");
    }
    return inner().Prepare(kernel);
  }

  int allocated = 0;
  int prepared = 0;
  int64_t peak_bytes = 0;

 private:
  std::vector<std::pair<std::weak_ptr<backend::Buffer>, int64_t>> live_;
  DeviceInfo info_ = {"limited", "a test double"};
};

TEST(Session, ClassifiesDigitsAsPyTorchDoes) {
  const std::string folder = "examples/digits/";
  const Session session =
      Must(Session::Load(folder + "model.onnx", CpuDevice()));
  const Tensor<> images = Must(LoadTensor(folder + "pixels.npy", CpuDevice()));
  const Tensor<> expected =
      Must(LoadTensor(folder + "pytorch_probabilities.npy", CpuDevice()));
  EXPECT_THAT(Must(session.Run({{"pixels", images}}))["probabilities"].tensor(),
              TensorNear(expected, {.absolute = 1e-5}));
}

TEST(Session, FusesKeepsShapesOnTheHostAndPlansOncePerShape) {
  auto owned = std::make_unique<LimitedBackend>();
  const LimitedBackend& backend = *owned;
  const Device device(std::move(owned));
  // Out of order, too. y = -x * len(x).
  const auto session =
      Load(Op("Mul", "'negated','count'", "'y'") +
               Op("Neg", "'x'", "'negated'") + Op("Shape", "'x'", "'shape'") +
               Op("CastLike", "'shape','shape'", "'same'") +
               Op("Cast", "'same'", "'count'",
                  "attribute { name: 'to' type: INT i: 1 }"),
           "", device);
  RunReport report;
  for (int i = 0; i < 3; ++i) {
    EXPECT_THAT(RunOn(session, Must(Counting(3).To(device)),
                      {.report = &report, .profile = true}),
                TensorEq<float>({0, -3, -6}));
  }
  ASSERT_EQ(report.kernels.size(), 1);
  EXPECT_EQ(report.kernels[0].launches, 3);
  EXPECT_THAT(report.kernels[0].nodes,
              ElementsAre("'negated' (Neg)", "'y' (Mul)"));
  const int prepared = backend.prepared;
  EXPECT_TRUE(RunOn(session, Must(Counting(3).To(device))).ok());
  EXPECT_EQ(backend.prepared, prepared);
  EXPECT_THAT(RunOn(session, Must(Counting(2).To(device))),
              TensorEq<float>({0, -2}));
}

TEST(Session, FallsBackToTheCpuOnlyIfAllowed) {
  const Device device(std::make_unique<LimitedBackend>());
  const std::string graph =
      Op("Cast", "'x'", "'wide'", "attribute { name: 'to' type: INT i: 11 }") +
      Op("CastLike", "'wide','x'", "'narrow'") + Op("Neg", "'narrow'", "'y'");
  const Tensor<> x = Must(Counting(2).To(device));
  EXPECT_THAT(ErrorOf(RunOn(Load(graph, "", device), x)),
              AllOf(HasSubstr("node 'wide' (Cast): limited has no f64"),
                    HasSubstr("CPU fallback")));
  RunReport report;
  EXPECT_THAT(RunOn(Load(graph, "", device, {.allow_cpu_fallback = true}), x,
                    {.report = &report}),
              TensorEq<float>({0, -1}));
  EXPECT_THAT(report.cpu_fallback_nodes,
              ElementsAre("'wide' (Cast)", "'narrow' (CastLike)"));
}

TEST(Session, CallsLocalFunctionsWithTheirAttributes) {
  const std::string function = absl::StrCat(
      "functions { name: 'Leak' domain: 'mine' input: 'a' output: 'b'"
      " attribute_proto { name: 'slope' type: FLOAT f: 0.5 }",
      Op("LeakyRelu", "'a'", "'b'",
         "attribute { name: 'alpha' type: FLOAT ref_attr_name: 'slope' }"),
      "}");
  const std::string graph =
      Op("Leak", "'x'", "'half'", "domain: 'mine'") +
      Op("Leak", "'half'", "'y'",
         "domain: 'mine' attribute { name: 'slope' type: FLOAT f: 3 }");
  EXPECT_THAT(RunOn(Load(graph, function), Must(Eval(Counting(2) * 8 - 4))),
              TensorEq<float>({-6, 4}));
}

TEST(Session, UsesSparseInitializersAndDefaultsThatInputsOverride) {
  const Session session =
      Must(Load(Op("Sum", "'x','sparse','bias'", "'y'") +
                "input { name: 'bias' } initializer { name: 'bias' data_type: "
                "1 float_data: 10 }"
                "sparse_initializer { dims: 3 values { name: 'sparse' dims: 1 "
                "data_type: 1 float_data: 5 }"
                " indices { dims: 1 data_type: 7 int64_data: 1 } }"));
  EXPECT_THAT(RunOn(session, Counting(3)), TensorEq<float>({10, 16, 12}));
  EXPECT_THAT(
      Must(session.Run({{"x", Counting(3)}, {"bias", Counting({})}}))["y"]
          .tensor(),
      TensorEq<float>({0, 6, 2}));
}

TEST(Session, LoopsOnTheDataUntilADeadline) {
  const auto bounded = Load(Adding(Op("Less", "'next','limit'", "'more'")));
  for (const float step : {7.0F, 30.0F}) {
    EXPECT_THAT(RunOn(bounded, Must(Eval(Counting(1) + step))),
                TensorEq<float>({step == 7 ? 105.0F : 120.0F}));
  }
  const Expr endless =
      RunOn(Load(Adding(Op("Identity", "'was'", "'more'"))), Counting(1),
            {.deadline = absl::Now() + absl::Milliseconds(50)});
  EXPECT_TRUE(absl::IsDeadlineExceeded(endless.status())) << endless.status();
}

TEST(Session, PlansALoopsBodyOnceAndHoldsOneStepsState) {
  auto owned = std::make_unique<LimitedBackend>(/*is_host=*/true);
  const LimitedBackend& backend = *owned;
  const Device device(std::move(owned));
  const Session session = Must(
      Load("input { name: 'steps' }" +
               Op("Loop", "'steps','','x'", "'y','tops'",
                  Subgraph("body",
                           "input { name: 'i' } input { name: 'go' }"
                           "input { name: 'v' } output { name: 'go' }"
                           "output { name: 'next' } output { name: 'top' }" +
                               Op("CastLike", "'i','v'", "'number'") +
                               Op("Add", "'v','number'", "'next'") +
                               Op("ReduceMax", "'next'", "'top'"))),
           "", device));
  const Tensor<> x = Must(Eval(Zeros(1 << 14, DType::kF32, device)));
  const auto sum_below = [&](int steps) {
    const Tensor<> count = Must(Eval(Full({}, steps, DType::kI64, device)));
    const Values outputs = Must(session.Run({{"x", x}, {"steps", count}}));
    return Must(outputs.at("y").tensor().At<float>({0}));
  };
  EXPECT_EQ(sum_below(4), 6);
  const int prepared = backend.prepared;
  EXPECT_EQ(sum_below(1000), 499500);
  // Only the copies that double the room for the slices are new.
  EXPECT_LE(backend.prepared, prepared + 10);
  EXPECT_LE(backend.peak_bytes, 5 * x.num_bytes());
}

// Copying the sequence for each append would take a minute.
TEST(Session, AppendsToASequenceInLinearTime) {
  const auto session = Load(
      "initializer { name: 'count' data_type: 7 int64_data: 60000 }" +
      Op("SequenceEmpty", "", "'none'") +
      Op("Loop", "'count','','none'", "'all'",
         Subgraph("body",
                  "input { name: 'i' } input { name: 'go' } input { name: 's' }"
                  "output { name: 'go' } output { name: 'longer' }" +
                      Op("SequenceInsert", "'s','x'", "'longer'"))) +
      Op("SequenceLength", "'all'", "'y'"));
  EXPECT_THAT(RunOn(session, Counting(1),
                    {.deadline = absl::Now() + absl::Seconds(20)}),
              TensorEq<int64_t>({60000}, Shape()));
}

// Neither onnxruntime nor ONNX's reference can.
TEST(Session, NormalizesTheGroupsOfAnEmptyBatch) {
  const auto session = Load(
      "initializer { name: 'shape' data_type: 7 dims: 3 int64_data: [-1,2,3] }"
      "initializer { name: 'w' data_type: 1 dims: 2 float_data: [1,1] }" +
      Op("Reshape", "'x','shape'", "'batch'") +
      Op("GroupNormalization", "'batch','w','w'", "'y'",
         "attribute { name: 'num_groups' type: INT i: 2 }"));
  EXPECT_THAT(RunOn(session, Counting(0)), TensorEq<float>({}, {0, 2, 3}));
}

TEST(Session, Col2ImAddsInItsInputsOwnDType) {
  // Two blocks of two elements, which overlap in the middle of three pixels.
  const auto image = [](std::string_view columns) {
    return RunOn(
        Load(absl::StrCat(
            "initializer { name: 'columns' dims: [1,2,2] ", columns,
            "}"
            "initializer { name: 'image' data_type: 7 dims: 1 int64_data: 3 }"
            "initializer { name: 'block' data_type: 7 dims: 1 int64_data: 2 }",
            Op("Col2Im", "'columns','image','block'", "'y'"))),
        Counting(1));
  };
  const Shape shape = {1, 1, 3};
  EXPECT_THAT(image("data_type: 1 float_data: [inf,1,2,3]"),
              TensorEq<float>({INFINITY, 3, 3}, shape));
  EXPECT_THAT(image("data_type: 3 int32_data: [1,100,100,3]"),
              TensorEq<int8_t>({1, -56, 3}, shape));
  EXPECT_THAT(image("data_type: 7 int64_data: [9007199254740993,1,2,3]"),
              TensorEq<int64_t>({9007199254740993, 3, 3}, shape));
  EXPECT_THAT(image("data_type: 14 float_data: [1,2,3,4,5,6,7,8]"),
              TensorEq<std::complex<float>>({{1, 2}, {8, 10}, {7, 8}}, shape));
}

TEST(Session, NamesWhatIsWrongWithAModel) {
  const std::string recursive =
      "functions { name: 'F' domain: 'mine' input: 'a' output: 'b'" +
      Op("F", "'a'", "'b'", "domain: 'mine'") + "}";
  const std::string one =
      "initializer { name: 'w' data_type: 1 dims: [1,1,1] float_data: 1 }";
  const std::string huge =
      "initializer { name: 'dims' data_type: 7 dims: 4"
      " int64_data: [1, 1, 1000000000000, 3] }" +
      Op("Expand", "'x','dims'", "'huge'");
  const auto columns_to = [](std::string_view image, std::string_view block) {
    return absl::StrCat(
        "initializer { name: 'image' data_type: 7 dims: 1 int64_data: ", image,
        "} initializer { name: 'block' data_type: 7 dims: 1 int64_data: ",
        block, "}",
        Op("Col2Im", "'w','image','block'", "'y'",
           "attribute { name: 'pads' type: INTS ints: [0,1] }"));
  };
  const std::pair<std::string, const char*> cases[] = {
      {one + columns_to("9223372036854775807", "1"), "overflows"},
      {one + columns_to("1", "3"), "a block is larger than the padded image"},
      {one + columns_to("4", "1"), "(Col2Im): Reshape"},
      {Op("Squeeze", "'x'", "'y'",
          "attribute { name: 'axes' type: INTS ints: 0 }"),
       "'axes' is an input in opset 21"},
      {Op("Clip", "'x'", "'y'", "attribute { name: 'max' type: FLOAT f: 1 }"),
       "'max' is an input in opset 21"},
      {Op("Split", "'x'", "'y'",
          "attribute { name: 'num_outputs' type: INT i: 3 }"),
       "'num_outputs' is not 1"},
      {one + Op("GroupNormalization", "'w','x','x'", "'y'",
                "attribute { name: 'num_groups' type: INT i: 2 }"),
       "2 groups do not divide 1 channels"},
      {Op("ImageDecoder", "'x'", "'a'") +
           Op("Gelu", "'a'", "'b'", "domain: 'com.other'") +
           Op("Swish", "'b'", "'y'"),
       "not supported: ImageDecoder, Swish in opset 21, com.other.Gelu"},
      {Op("Add", "'x','b'", "'y'") + Op("Neg", "'y'", "'b'"),
       "node 'b' (Neg) is on a cycle"},
      {Op("Neg", "'z'", "'y'", "name: 'n1'"),
       "node 'n1' (Neg): nothing defines 'z'"},
      {Op("Neg", "'x'", "'y'") + Op("Abs", "'x'", "'y'"),
       "'y' is defined twice"},
      {Op("Neg", "'x','x'", "'y'"), "(Neg): it cannot take 2 inputs"},
      {Op("Concat", "'x'", "'y'"), "(Concat): attribute 'axis' is missing"},
      {Op("Neg", "'x'", "'y'", "attribute { name: 'axis' type: INT }"),
       "no attribute 'axis'"},
      {Op("Concat", "'x'", "'y'", "attribute { name: 'axis' type: FLOAT }"),
       "(Concat): attribute 'axis' has the wrong type"},
      {Op("Gelu", "'x'", "'y'",
          "attribute { name: 'approximate' type: STRING s: 'fast' }"),
       "is 'fast', not one of none, tanh"},
      {one + Op("Conv", "'w','w'", "'y'",
                "attribute { name: 'kernel_shape' type: INTS ints: 3 }"),
       "'kernel_shape' is not the weights', [1]"},
      {Op("DequantizeLinear", "'x','x'", "'y'",
          "attribute { name: 'axis' type: INT } "
          "attribute { name: 'block_size' type: INT i: -1 }"),
       "'block_size' is -1"},
      {one + Op("GRU", "'w','w','w'", "'y'"), "do not suit its hidden_size"},
      {one + Op("RNN", "'w','w','w'", "'y'",
                "attribute { name: 'hidden_size' type: INT i: 2 }"),
       "do not suit its hidden_size"},
      {one + Op("Compress", "'x','w'", "'y'"), "is not a vector"},
      {one + Op("Neg", "'w'", "'ratio'") +
           Op("Dropout", "'x','ratio','w'", "'y'"),
       "the ratio is -1"},
      {"initializer { name: 'dims' data_type: 7 dims: 2 int64_data: [400000, "
       "3] }" +
           Op("Expand", "'x','dims'", "'long'") +
           Op("Reshape", "'x','long'", "'y'"),
       "too long to steer"},
      {huge + Op("MaxUnpool", "'huge','x'", "'y'",
                 "attribute { name: 'kernel_shape' type: INTS ints: [1,1] }"
                 "attribute { name: 'strides' type: INTS ints: [99999999,1] }"),
       "overflows"},
      {Op("Neg", "'x'", "'a','y'"), "it has 1 outputs, not 2"},
      {Op("F", "'x'", "'y'", "domain: 'mine'"), "nest more than 32 deep"},
      {Op("Cast", "'x'", "'i'", "attribute { name: 'to' type: INT i: 7 }") +
           Op("Add", "'i','i'", "'twice'") +
           Op("Gather", "'x','twice'", "'g'") + Op("Neg", "'g'", "'y'"),
       "node 'g' (Gather): "}};
  for (const auto& [graph, cause] : cases) {
    EXPECT_THAT(ErrorOf(RunOn(Load(graph, recursive), Counting(3))),
                HasSubstr(cause));
  }
}

TEST(Session, SharesAFunctionsTensorsBetweenItsCalls) {
  const std::string function =
      "functions { name: 'F' domain: 'mine' output: 'b'" +
      Op("Constant", "", "'b'",
         "attribute { name: 'value' type: TENSOR t { data_type: 1 dims: 2 "
         "float_data: [1, 2] } }") +
      "}";
  std::string graph = Op("Identity", "'x'", "'y'");
  for (int i = 0; i < 50; ++i) {
    graph += Op("F", "", absl::StrCat("'c", i, "'"), "domain: 'mine'");
  }
  auto owned = std::make_unique<LimitedBackend>(/*is_host=*/true);
  const LimitedBackend& backend = *owned;
  const Device device(std::move(owned));
  EXPECT_TRUE(Load(graph, function, device).ok());
  EXPECT_EQ(backend.allocated, 1);
}

TEST(Session, KeepsADeadlineWithinARecurrentNode) {
  const auto session = Load(
      "initializer { name: 'shape' data_type: 7 dims: 3 int64_data: [-1,1,1] }"
      "initializer { name: 'w' data_type: 1 dims: [1,4,1] float_data: "
      "[1,1,1,1] }" +
      Op("Reshape", "'x','shape'", "'steps'") +
      Op("LSTM", "'steps','w','w'", "'y'"));
  const Tensor<> x = Counting(1 << 22);
  const Expr late =
      RunOn(session, x, {.deadline = absl::Now() + absl::Milliseconds(200)});
  EXPECT_TRUE(absl::IsDeadlineExceeded(late.status()));
  EXPECT_THAT(ErrorOf(late), HasSubstr("(LSTM)"));
}

TEST(Session, TheManualListsEveryOperator) {
  std::string table;
  for (const internal::Operator* op : internal::AllOperators()) {
    const bool starts_row =
        table.empty() || op->name[0] != table[table.rfind("\n| ") + 3];
    if (starts_row)
      absl::StrAppend(&table, table.empty() ? "" : " |", "\n| ",
                      op->name.substr(0, 1), " |");
    absl::StrAppend(&table, starts_row ? " " : ", ", op->name);
    if (op->since > 7) absl::StrAppend(&table, " (", op->since, ")");
  }
  std::ostringstream manual;
  manual << std::ifstream("docs/runtime.md").rdbuf();
  EXPECT_TRUE(absl::StrContains(manual.str(), table + " |\n\n"))
      << "docs/runtime.md should have these rows:" << table << " |";
  for (const internal::Operator* op : internal::MicrosoftOperators())
    EXPECT_THAT(manual.str(), HasSubstr(absl::StrCat("`", op->name, "`")));
}

TEST(Session, ChecksInputs) {
  const Session session = Must(Load(Op("Neg", "'x'", "'y'")));
  EXPECT_EQ(ErrorOf(session.Run({})), "input 'x' (f32[n]) is missing");
  EXPECT_EQ(ErrorOf(session.Run({{"z", Counting(1)}})),
            "the model has no input 'z'; it needs 'x'");
  EXPECT_THAT(ErrorOf(RunOn(session, Counting<int>(1))),
              AllOf(HasSubstr("input 'x'"), HasSubstr("i32")));
  EXPECT_THAT(ErrorOf(RunOn(session, Counting({1, 1}))),
              HasSubstr("input 'x'"));
  const Device other(std::make_unique<LimitedBackend>());
  EXPECT_THAT(ErrorOf(RunOn(session, Must(Counting(1).To(other)))),
              HasSubstr("is on limited"));
}

}  // namespace
}  // namespace strida::onnx
