// For test_data.py. Reads paths from stdin, one to a line, and prints each
// file's tensors as they are once loaded: a line "N" with their count, and then
// for each "NAME TYPE HEX...". A model is also saved as FOLDER/LINE.onnx.
//
// Usage: dump FOLDER

#include <cstddef>
#include <iostream>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/onnx/formats.h"
#include "strida/onnx/model.h"
#include "strida/onnx/proto/model.pb.h"
#include "strida/onnx/type_proto.h"
#include "strida/serde/bytes/raw_data.h"
#include "strida/serde/input.h"
#include "strida/serde/reader.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/memory.h"

namespace strida {
namespace {

absl::Status Print(const TensorFile& file) {
  std::cout << file.entries().size() << "\n";
  for (const Entry& entry : file.entries()) {
    std::cout << absl::BytesToHexString(entry.name) << " "
              << entry.TypeString();
    if (entry.kind == EntryKind::kString) {
      STRIDA_ASSIGN_OR_RETURN(const auto strings, file.LoadStrings(entry.name));
      for (const std::string& string : strings) {
        std::cout << " " << absl::BytesToHexString(string);
      }
    } else {
      STRIDA_ASSIGN_OR_RETURN(const Tensor<> tensor,
                              file.Load(entry.name, CpuDevice()));
      STRIDA_RETURN_IF_ERROR(
          WithBytes(tensor, [](absl::Span<const std::byte> bytes) {
            std::cout << " "
                      << absl::BytesToHexString(internal::AsChars(bytes));
            return absl::OkStatus();
          }));
    }
    std::cout << "\n";
  }
  return absl::OkStatus();
}

// Each type of the signature must come back from its C++ value unchanged.
absl::Status CheckTypes(const onnx::GraphProto& graph) {
  for (const auto* values : {&graph.input(), &graph.output()}) {
    for (const onnx::ValueInfoProto& value : *values) {
      STRIDA_ASSIGN_OR_RETURN(const onnx::Type type,
                              onnx::ToType(value.type()));
      if (onnx::ToTypeProto(type).SerializeAsString() !=
          value.type().SerializeAsString()) {
        return absl::DataLossError("the type of " + value.name() + " changed");
      }
    }
  }
  return absl::OkStatus();
}

absl::Status Dump(const std::string& path, const std::string& copy) {
  STRIDA_ASSIGN_OR_RETURN(const Input input, Input::FromFile(path));
  STRIDA_ASSIGN_OR_RETURN(
      const TensorFile file,
      TensorFile::Open(input, {.formats = onnx::WithOnnxFormats({})}));
  if (&file.format() == &onnx::ModelFormat()) {
    STRIDA_ASSIGN_OR_RETURN(const onnx::Model model, onnx::Model::Open(input));
    STRIDA_RETURN_IF_ERROR(CheckTypes(model.proto().graph()));
    STRIDA_RETURN_IF_ERROR(model.Save(copy));
  }
  return Print(file);
}

}  // namespace
}  // namespace strida

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  std::string path;
  for (int line = 0; std::getline(std::cin, path); ++line) {
    const absl::Status status =
        strida::Dump(path, absl::StrCat(argv[1], "/", line, ".onnx"));
    if (!status.ok()) {
      std::cerr << path << ": " << status << "\n";
      return 1;
    }
  }
  return 0;
}
