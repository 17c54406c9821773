// Runs folders of ONNX's backend tests, and prints a line for each:
// "NAME passed", "NAME refused WHY", "NAME failed WHY" or "NAME wrong HOW".
//
//   node_tests DEVICE strict|loose|rounded FOLDER...
//
// One session runs all of a folder's data sets. "strict" takes the relative and
// absolute ones in its file "tolerance", and "loose" allows for cancellation in
// random data. "rounded" is loose, but holds f16 and bf16 to one ULP.

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <string>
#include <string_view>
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

struct Strictness {
  std::string_view mode;
  double relative = 0, absolute = 0;  // Of "strict".
};

Tolerance ToleranceFor(DType dtype, const Strictness& tolerance) {
  if (tolerance.mode == "strict") {
    // ONNX's own runner allows bf16 two ULP.
    return {std::max(tolerance.relative, dtype == DType::kBF16 ? 0x1p-6 : 0),
            tolerance.absolute, true};
  }
  if (tolerance.mode == "rounded" && IsNarrowFloat(dtype)) {
    return {FInfo(dtype)->eps, 2e-5, true};
  }
  const double error = BitWidth(dtype) < 32 ? 2e-2 : 1e-4;
  return {error, error, true};
}

// Integers must be exact. A difference is a DataLoss error.
absl::Status Compare(const TensorView<>& actual, const TensorView<>& expected,
                     const Strictness& tolerance) {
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
  const Expr same = wide == DType::kF64
                        ? IsClose(a, b, ToleranceFor(actual.dtype(), tolerance))
                        : a == b;
  STRIDA_ASSIGN_OR_RETURN(const Tensor<> got, MaskedSelect(a, ~same));
  if (got.num_elements() == 0) return absl::OkStatus();
  STRIDA_ASSIGN_OR_RETURN(const Tensor<> wanted, MaskedSelect(b, ~same));
  return absl::DataLossError(
      absl::StrCat(got.num_elements(), " elements, the first ", *got.Slice({0}),
                   " for ", *wanted.Slice({0})));
}

absl::Status Compare(const Value& actual, const Value& expected,
                     const Strictness& tolerance) {
  const auto& ours = actual.sequence();
  const auto& theirs = expected.sequence();
  if (!ours && !theirs)
    return Compare(actual.tensor(), expected.tensor(), tolerance);
  if (!ours || !theirs || ours->size() != theirs->size()) {
    return absl::DataLossError("the sequences differ in length");
  }
  for (size_t i = 0; i < ours->size(); ++i) {
    STRIDA_RETURN_IF_ERROR(Compare((*ours)[i], (*theirs)[i], tolerance));
  }
  return absl::OkStatus();
}

// An input that has a default needs no file.
absl::Status RunDataSet(const Session& session, const std::string& data,
                        const Strictness& tolerance) {
  Values inputs;
  int number = 0;
  for (const ValueInfo& input : session.signature().inputs) {
    const std::string path = absl::StrCat(data, "/input_", number++, ".pb");
    if (input.has_default && !std::filesystem::exists(path)) continue;
    STRIDA_ASSIGN_OR_RETURN(inputs[input.name],
                            Read(path, input.type, session.device()));
  }
  STRIDA_ASSIGN_OR_RETURN(Values outputs, session.Run(inputs));
  number = 0;
  for (const ValueInfo& output : session.signature().outputs) {
    const std::string path = absl::StrCat(data, "/output_", number++, ".pb");
    STRIDA_ASSIGN_OR_RETURN(const Value expected,
                            Read(path, output.type, CpuDevice()));
    STRIDA_RETURN_IF_ERROR(Compare(outputs[output.name], expected, tolerance));
  }
  return absl::OkStatus();
}

absl::Status RunTest(const std::string& folder, const Device& device,
                     std::string_view mode) {
  Strictness tolerance = {mode};
  std::ifstream(folder + "/tolerance") >> tolerance.relative >>
      tolerance.absolute;
  STRIDA_ASSIGN_OR_RETURN(const Model model,
                          Model::Open(folder + "/model.onnx"));
  STRIDA_ASSIGN_OR_RETURN(const Session session, Session::Load(model, device));
  for (int i = 0;; ++i) {
    const std::string data = absl::StrCat(folder, "/test_data_set_", i);
    if (i > 0 && !std::filesystem::exists(data)) return absl::OkStatus();
    STRIDA_RETURN_IF_ERROR(RunDataSet(session, data, tolerance));
  }
}

}  // namespace
}  // namespace strida::onnx

int main(int argc, char** argv) {
  const std::string tolerance = argc > 2 ? argv[2] : "";
  if (tolerance != "strict" && tolerance != "loose" && tolerance != "rounded") {
    std::cerr << "usage: node_tests DEVICE strict|loose|rounded FOLDER...\n";
    return 2;
  }
  const auto device = strida::OpenDevice(argv[1]);
  if (!device.ok()) {
    std::cerr << device.status().message() << "\n";
    return 2;
  }
  for (const char* folder : absl::MakeSpan(argv + 3, argv + argc)) {
    std::cout << std::filesystem::path(folder).filename().string()
              << std::flush;
    const absl::Status status =
        strida::onnx::RunTest(folder, *device, tolerance);
    std::cout << (status.ok()                     ? " passed"
                  : absl::IsUnimplemented(status) ? " refused "
                  : absl::IsDataLoss(status)      ? " wrong "
                                                  : " failed ")
              << status.message() << "\n";
  }
  return 0;
}
