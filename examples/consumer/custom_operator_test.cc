// Runs a model that uses operators which strida does not have.

#include "strida/onnx/runtime/custom_operator.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/onnx/model.h"
#include "strida/onnx/proto/model.pb.h"
#include "strida/onnx/runtime/session.h"
#include "strida/tensor/memory.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/testing/matchers.h"

namespace app {
namespace {

namespace onnx = strida::onnx;
using ::strida::Tensor;
using ::strida::TensorView;

// In expressions, so it fuses with its neighbours and runs on any device.
onnx::CustomOperator SquaredRelu() {
  return {.domain = "com.example",
          .name = "SquaredRelu",
          .attributes = {"scale"},
          .lower = [](onnx::OperatorCall& call) {
            const strida::Expr positive = Relu(call[0]);
            return std::vector{positive * positive * call.Float("scale", 1)};
          }};
}

// On the host, since the length of its result depends on the data.
absl::StatusOr<std::vector<Tensor<>>> DropRepeats(
    onnx::OperatorCall& /*call*/, absl::Span<const TensorView<>> inputs) {
  if (inputs.size() != 1)
    return absl::InvalidArgumentError("it takes one input");
  STRIDA_ASSIGN_OR_RETURN(std::vector<float> values,
                          inputs[0].ToVector<float>());
  values.erase(std::unique(values.begin(), values.end()), values.end());
  std::vector<Tensor<>> outputs;
  STRIDA_ASSIGN_OR_RETURN(outputs.emplace_back(),
                          AsArray(values, -1, inputs[0].device()));
  return outputs;
}

absl::StatusOr<TensorView<>> RunModel(const std::vector<float>& x) {
  onnx::ModelProto proto;
  proto.set_ir_version(10);
  proto.add_opset_import()->set_domain("com.example");
  proto.mutable_opset_import(0)->set_version(1);
  onnx::GraphProto& graph = *proto.mutable_graph();
  graph.add_input()->set_name("x");
  for (const char* type : {"SquaredRelu", "DropRepeats"}) {
    onnx::NodeProto& node = *graph.add_node();
    node.set_domain("com.example");
    node.set_op_type(type);
    node.add_input(graph.node_size() == 1 ? "x" : "SquaredRelu");
    node.add_output(type);
  }
  graph.add_output()->set_name("DropRepeats");
  STRIDA_ASSIGN_OR_RETURN(const auto model,
                          onnx::Model::FromProto(std::move(proto)));

  const strida::Device cpu = strida::CpuDevice();
  const onnx::SessionOptions options = {
      .operators = {SquaredRelu(),
                    {.domain = "com.example",
                     .name = "DropRepeats",
                     .run_on_host = DropRepeats}}};
  STRIDA_ASSIGN_OR_RETURN(const auto session,
                          onnx::Session::Load(model, cpu, options));
  STRIDA_ASSIGN_OR_RETURN(const Tensor<> input, AsArray(x, -1, cpu));
  STRIDA_ASSIGN_OR_RETURN(onnx::Values outputs, session.Run({{"x", input}}));
  return outputs["DropRepeats"].tensor();
}

TEST(CustomOperators, RunInAModel) {
  EXPECT_THAT(RunModel({-1, -2, 3, 3, 0.5}),
              strida::TensorEq<float>({0, 9, 0.25}));
}

}  // namespace
}  // namespace app
