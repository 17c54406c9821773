// Runs folders of ONNX's backend tests, and prints a line for each:
// "NAME passed", "NAME refused WHY", "NAME failed WHY" or "NAME wrong HOW".
//
//   node_tests DEVICE FOLDER...

#include <cstddef>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/device/registry.h"
#include "strida/onnx/messages.h"
#include "strida/onnx/model.h"
#include "strida/onnx/proto/tensor.pb.h"
#include "strida/onnx/proto/value.pb.h"
#include "strida/onnx/runtime/session.h"
#include "strida/onnx/tensor_proto.h"
#include "strida/onnx/type.h"
#include "strida/tensor/ops.h"

namespace strida::onnx {
namespace {

absl::StatusOr<Value> ToValue(const TensorProto& proto, const Device& device) {
  STRIDA_ASSIGN_OR_RETURN(const Tensor<> tensor, ToTensor(proto, device));
  return Value(tensor);
}

absl::StatusOr<Value> ToValue(const SequenceProto& proto,
                              const Device& device) {
  std::vector<TensorView<>> tensors;
  for (const TensorProto& element : proto.tensor_values()) {
    STRIDA_ASSIGN_OR_RETURN(tensors.emplace_back(), ToTensor(element, device));
  }
  return Value(std::move(tensors));
}

absl::StatusOr<Value> ToValue(const OptionalProto& proto,
                              const Device& device) {
  if (proto.has_tensor_value()) return ToValue(proto.tensor_value(), device);
  if (proto.has_sequence_value())
    return ToValue(proto.sequence_value(), device);
  return Value();
}

template <typename Proto>
absl::StatusOr<Value> ReadAs(const std::string& path, const Device& device) {
  std::ifstream file(path, std::ios::binary);
  if (!file) return absl::NotFoundError(path);
  Proto proto;
  STRIDA_RETURN_IF_ERROR(Parse(file, proto));
  return ToValue(proto, device);
}

absl::StatusOr<Value> Read(const std::string& path, const Type& type,
                           const Device& device) {
  if (type.As<SequenceType>() != nullptr)
    return ReadAs<SequenceProto>(path, device);
  if (type.As<OptionalType>() != nullptr)
    return ReadAs<OptionalProto>(path, device);
  return ReadAs<TensorProto>(path, device);
}

// By the tolerances of ONNX's own runner, but with integers exact. A difference
// is a DataLoss error.
absl::Status Compare(const TensorView<>& actual, const TensorView<>& expected) {
  if (actual.has_value() != expected.has_value() ||
      actual.dtype() != expected.dtype() ||
      actual.shape() != expected.shape()) {
    return absl::DataLossError(absl::StrCat(actual.dtype(), actual.shape(),
                                            " for ", expected.dtype(),
                                            expected.shape()));
  }
  if (!expected.has_value()) return absl::OkStatus();
  const DType wide = IsFloat(actual.dtype()) ? DType::kF64 : DType::kI64;
  const Expr a = AsType(actual.To(CpuDevice()), wide);
  const Expr b = AsType(expected, wide);
  const double relative = actual.dtype() == DType::kBF16 ? 0x1p-6 : 1e-3;
  const Expr same =
      wide == DType::kF64 ? IsClose(a, b, {relative, 1e-7, true}) : a == b;
  STRIDA_ASSIGN_OR_RETURN(const Tensor<> got, MaskedSelect(a, ~same));
  if (got.num_elements() == 0) return absl::OkStatus();
  STRIDA_ASSIGN_OR_RETURN(const Tensor<> wanted, MaskedSelect(b, ~same));
  return absl::DataLossError(
      absl::StrCat(got.num_elements(), " elements, the first ", *got.Slice({0}),
                   " for ", *wanted.Slice({0})));
}

absl::Status Compare(const Value& actual, const Value& expected) {
  const auto& ours = actual.sequence();
  const auto& theirs = expected.sequence();
  if (!ours && !theirs) return Compare(actual.tensor(), expected.tensor());
  if (!ours || !theirs || ours->size() != theirs->size()) {
    return absl::DataLossError("the sequences differ in length");
  }
  for (size_t i = 0; i < ours->size(); ++i) {
    STRIDA_RETURN_IF_ERROR(Compare((*ours)[i], (*theirs)[i]));
  }
  return absl::OkStatus();
}

absl::Status RunTest(const std::string& folder, const Device& device) {
  STRIDA_ASSIGN_OR_RETURN(const Model model,
                          Model::Open(folder + "/model.onnx"));
  STRIDA_ASSIGN_OR_RETURN(const Session session, Session::Load(model, device));
  const std::string data = folder + "/test_data_set_0/";
  Values inputs;
  for (const ValueInfo& input : session.signature().inputs) {
    if (input.has_default) continue;
    const std::string path = absl::StrCat(data, "input_", inputs.size(), ".pb");
    STRIDA_ASSIGN_OR_RETURN(inputs[input.name], Read(path, input.type, device));
  }
  STRIDA_ASSIGN_OR_RETURN(Values outputs, session.Run(inputs));
  int number = 0;
  for (const ValueInfo& output : session.signature().outputs) {
    const std::string path = absl::StrCat(data, "output_", number++, ".pb");
    STRIDA_ASSIGN_OR_RETURN(const Value expected,
                            Read(path, output.type, CpuDevice()));
    STRIDA_RETURN_IF_ERROR(Compare(outputs[output.name], expected));
  }
  return absl::OkStatus();
}

}  // namespace
}  // namespace strida::onnx

int main(int argc, char** argv) {
  const auto device = strida::OpenDevice(argc > 1 ? argv[1] : "");
  if (!device.ok()) {
    std::cerr << device.status().message() << "\n";
    return 2;
  }
  for (const char* folder : absl::MakeSpan(argv + 2, argv + argc)) {
    std::cout << std::filesystem::path(folder).filename().string()
              << std::flush;
    const absl::Status status = strida::onnx::RunTest(folder, *device);
    std::cout << (status.ok()                     ? " passed"
                  : absl::IsUnimplemented(status) ? " refused "
                  : absl::IsDataLoss(status)      ? " wrong "
                                                  : " failed ")
              << status.message() << "\n";
  }
  return 0;
}
