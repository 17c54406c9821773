// The target for onnx::Session: it loads a model, and runs it on made-up
// inputs.

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/base/no_destructor.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "google/protobuf/text_format.h"
#include "strida/onnx/model.h"
#include "strida/onnx/proto/model.pb.h"
#include "strida/onnx/runtime/call.h"
#include "strida/onnx/runtime/microsoft/table.h"
#include "strida/onnx/runtime/operators/table.h"
#include "strida/onnx/runtime/session.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/ops.h"
#include "strida/tools/checks/fuzz/capped_device.h"
#include "strida/tools/checks/fuzz/inputs.h"
#include "strida/tools/checks/fuzz/mutate_message.h"
#include "strida/tools/checks/fuzz/properties.h"
#include "strida/tools/checks/fuzz/target.h"

namespace strida::fuzz {
namespace {

using onnx::internal::AllOperators;
using onnx::internal::MicrosoftOperators;
using onnx::internal::Operator;

std::vector<const Operator*> OfBothDomains() {
  std::vector<const Operator*> all = AllOperators();
  for (const Operator* op : MicrosoftOperators()) all.push_back(op);
  return all;
}

// Models with control flow, windows and steering inputs, and then the least
// that a model of each operator needs.
std::vector<std::string> Seeds() {
  std::vector<std::string> seeds;
  onnx::ModelProto model;
  const std::string texts = ReadFile("tools/checks/fuzz/models.txt");
  for (const std::string_view text : absl::StrSplit(texts, "\n\n")) {
    const bool parsed =
        google::protobuf::TextFormat::ParseFromString(text, &model);
    model.set_ir_version(10);
    model.add_opset_import()->set_version(onnx::internal::kMaxOpset);
    onnx::ValueInfoProto& x = *model.mutable_graph()->add_input();
    x.set_name("x");
    auto& type = *x.mutable_type()->mutable_tensor_type();
    type.set_elem_type(onnx::TensorProto::FLOAT);
    for (const int size : {2, 2, 4}) {
      type.mutable_shape()->add_dim()->set_dim_value(size);
    }
    model.mutable_graph()->add_output()->set_name("y");
    seeds.push_back(parsed ? model.SerializeAsString() : "");
  }
  model.mutable_graph()->clear_initializer();
  for (const Operator* op : OfBothDomains()) {
    model.mutable_graph()->clear_node();
    onnx::NodeProto& node = *model.mutable_graph()->add_node();
    node.set_op_type(op->name);
    if (op != onnx::internal::FindOperator(op->name))
      node.set_domain("com.microsoft");
    node.add_output("y");
    for (int i = 0; i < op->min_inputs; ++i) node.add_input("x");
    for (std::string_view name : absl::StrSplit(op->attributes, ' ')) {
      if (!absl::ConsumeSuffix(&name, "!")) continue;
      onnx::AttributeProto& attribute = *node.add_attribute();
      attribute.set_name(name);
      attribute.set_type(onnx::AttributeProto::INT);
      attribute.set_i(1);
    }
    seeds.push_back(model.SerializeAsString());
  }
  return seeds;
}

std::string Mutate(std::string_view input, uint32_t seed) {
  static const absl::NoDestructor<std::vector<std::string_view>> kWords([] {
    std::vector<std::string_view> words;
    for (const Operator* op : OfBothDomains()) {
      words.push_back(op->name);
      for (const std::string_view name : absl::StrSplit(op->attributes, ' ')) {
        words.push_back(absl::StripSuffix(name, "!"));
      }
    }
    return words;
  }());
  return MutateModel(input, seed, *kWords);
}

// Small numbers, in the declared shape with 2 for each unknown extent.
absl::StatusOr<onnx::Value> MakeInput(const onnx::Type& type,
                                      const Device& device) {
  if (const auto* optional = type.As<onnx::OptionalType>()) {
    return MakeInput(optional->elem_type, device);
  }
  if (const auto* sequence = type.As<onnx::SequenceType>()) {
    STRIDA_ASSIGN_OR_RETURN(const onnx::Value item,
                            MakeInput(sequence->elem_type, device));
    return onnx::Value(std::vector(2, item.tensor()));
  }
  const auto* tensor = type.As<onnx::TensorType>();
  if (tensor == nullptr) return onnx::Value();
  Dims dims;
  for (const onnx::Dimension& axis :
       tensor->shape.value_or(onnx::Dimensions())) {
    dims.push_back(axis.size() != nullptr ? *axis.size() : 2);
  }
  const Shape shape(dims);
  STRIDA_RETURN_IF_ERROR(shape.Validate(1));
  const Expr numbers =
      Arange(shape.num_elements(), DType::kI32, device) * 5 % 3;
  return Eval(AsType(Reshape(numbers, dims),
                     tensor->elem_type.dtype().value_or(DType::kF32)));
}

// A model may ask for any amount of memory, which the device refuses.
Verdict Failed(const absl::Status& status) {
  return absl::IsResourceExhausted(status) ? false : Refused(status);
}

Verdict Check(std::string_view bytes) {
  static const absl::NoDestructor<Device> kCpu(CappedDevice(1 << 18));
  const auto model = onnx::Model::Open(InMemory(bytes, "x.onnx"));
  if (!model.ok()) return Refused(model.status());
  const auto session = onnx::Session::Load(*model, *kCpu);
  if (!session.ok()) return Failed(session.status());
  onnx::Values inputs;
  for (const onnx::ValueInfo& input : session->signature().inputs) {
    if (input.has_default) continue;
    const absl::StatusOr<onnx::Value> value = MakeInput(input.type, *kCpu);
    if (!value.ok()) return Failed(value.status());
    inputs[input.name] = *value;
  }
  const absl::Status status =
      session->Run(inputs, {.deadline = absl::Now() + absl::Milliseconds(200)})
          .status();
  return status.ok() ? true : Failed(status);
}

}  // namespace

Target RuntimeTarget() { return {"runtime", Seeds, Check, Mutate}; }

}  // namespace strida::fuzz
