#include "strida/onnx/runtime/custom_operator.h"

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/onnx/runtime/session.h"
#include "strida/onnx/runtime/test_models.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/eval.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/tensor.h"
#include "strida/tensor/testing/matchers.h"
#include "strida/tensor/tests/test_util.h"

namespace strida::onnx {
namespace {

using ::testing::HasSubstr;

constexpr std::string_view kOwn = "domain: 'com.example' ";

absl::StatusOr<Session> LoadWith(std::string_view graph,
                                 std::vector<CustomOperator> operators,
                                 int version = 1) {
  return Load(graph,
              absl::StrCat("opset_import { ", kOwn, "version: ", version, " }"),
              CpuDevice(), {.operators = std::move(operators)});
}

std::string Own(std::string_view type, std::string_view inputs,
                std::string_view outputs, std::string_view more = "") {
  return Op(type, inputs, outputs, absl::StrCat(kOwn, more));
}

CustomOperator Scale() {
  return {.domain = "com.example",
          .name = "Scale",
          .attributes = {"by"},
          .lower = [](OperatorCall& call) {
            return std::vector{call[0] * call.Float("by", call.version())};
          }};
}

TEST(CustomOperator, FusesWithItsNeighbours) {
  const auto session = LoadWith(Op("Neg", "'x'", "'a'") +
                                    Own("Scale", "'a'", "'b'", Float("by", 3)) +
                                    Op("Abs", "'b'", "'y'"),
                                {Scale()});
  RunReport report;
  EXPECT_THAT(RunOn(session, Counting(3), {.report = &report, .profile = true}),
              TensorEq<float>({0, 3, 6}));
  ASSERT_EQ(report.kernels.size(), 1);
  EXPECT_THAT(report.kernels[0].operators,
              testing::Contains("com.example.Scale"));
}

TEST(CustomOperator, IsChosenByVersionAndBelongsToOneSession) {
  CustomOperator early = Scale(), late = Scale();
  early.last_version = 2;
  late.first_version = 5;
  late.lower = [](OperatorCall& call) { return std::vector{-call[0]}; };
  const std::string graph = Own("Scale", "'x'", "'y'");
  EXPECT_THAT(RunOn(LoadWith(graph, {early, late}, 2), Counting(2)),
              TensorEq<float>({0, 2}));
  EXPECT_THAT(RunOn(LoadWith(graph, {early, late}, 7), Counting(2)),
              TensorEq<float>({0, -1}));
  EXPECT_THAT(ErrorOf(LoadWith(graph, {early, late}, 3)),
              HasSubstr("not supported: com.example.Scale in opset 3"));
  EXPECT_THAT(ErrorOf(LoadWith(graph, {})),
              HasSubstr("not supported: com.example.Scale"));
}

// The loader must not take it for the built-in one, whose weight it would pack.
TEST(CustomOperator, MayReplaceABuiltInOne) {
  const CustomOperator own = {
      .name = "MatMul", .steered_by = {1}, .lower = [](OperatorCall& call) {
        return std::vector{call[0] + call.ReadFloats(1).at(3)};
      }};
  EXPECT_THAT(RunOn(LoadWith("initializer { name: 'w' data_type: 1 dims: [2, "
                             "2] float_data: [1, 2, 3, 4] }" +
                                 Op("MatMul", "'x','w'", "'y'"),
                             {own}),
                    Counting(2)),
              TensorEq<float>({4, 5}));
}

TEST(CustomOperator, MayBeSteeredByData) {
  const CustomOperator own = {
      .domain = "com.example",
      .name = "Count",
      .steered_by = {0},
      .lower = [](OperatorCall& call) {
        return std::vector{
            Arange(call.ReadInts(0).back(), DType::kI32, call.device())};
      }};
  const auto session = LoadWith(Own("Count", "'x'", "'y'"), {own});
  EXPECT_THAT(RunOn(session, Counting(3)), TensorEq<int32_t>({0, 1}));
  EXPECT_THAT(RunOn(session, Must(Eval(Counting(3) * 2))),
              TensorEq<int32_t>({0, 1, 2, 3}));
}

TEST(CustomOperator, AHostFunctionRunsEachTime) {
  int calls = 0;
  const CustomOperator own = {
      .domain = "com.example",
      .name = "Tally",
      .run_on_host = [&](OperatorCall&, absl::Span<const TensorView<>> inputs) {
        EXPECT_FALSE(inputs[0].has_value());
        return EvalAll({inputs[1] + ++calls});
      }};
  const auto session =
      LoadWith("initializer { name: 'c' data_type: 1 float_data: 10 }" +
                   Own("Tally", "'','c'", "'t'") + Op("Add", "'x','t'", "'y'"),
               {own});
  EXPECT_THAT(RunOn(session, Counting(2)), TensorEq<float>({11, 12}));
  EXPECT_THAT(RunOn(session, Counting(2)), TensorEq<float>({12, 13}));
}

TEST(CustomOperator, MistakesAreNamed) {
  const auto error = [](std::string_view graph, const CustomOperator& op) {
    return ErrorOf(RunOn(LoadWith(graph, {op}), Counting(2)));
  };
  const std::string plain = Own("Scale", "'x'", "'y'");
  EXPECT_THAT(error(Own("Scale", "'x'", "'y'", Int("times", 2)), Scale()),
              HasSubstr("no attribute 'times'"));
  EXPECT_THAT(error(Own("Scale", "'x'", "'y'", Int("by", 2)), Scale()),
              HasSubstr("'by' has the wrong type"));
  EXPECT_THAT(error(Own("Scale", "'x'", "'y','z'"), Scale()),
              HasSubstr("1 outputs, not 2"));
  EXPECT_THAT(error(Own("Scale", "''", "'y'"), Scale()),
              HasSubstr("input is missing"));
  CustomOperator op = Scale();
  op.lower = [](OperatorCall&) { return absl::AbortedError("not today"); };
  EXPECT_THAT(error(plain, op), HasSubstr("(Scale): not today"));
  op.run_on_host = [](OperatorCall&, absl::Span<const TensorView<>>) {
    return std::vector<Tensor<>>(1);
  };
  EXPECT_THAT(error(plain, op), HasSubstr("'Scale' needs one of"));
  op.lower = nullptr;
  EXPECT_THAT(error(plain, op), HasSubstr("output 0 has no value"));
}

}  // namespace
}  // namespace strida::onnx
