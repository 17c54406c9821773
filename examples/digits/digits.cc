// Classifies handwritten digits with weights that PyTorch trained, on the CPU
// or on a GPU, and compares the result with PyTorch's own. See README.md.

#include <cstdlib>
#include <filesystem>
#include <iostream>
#include <string>

#include "absl/flags/flag.h"
#include "absl/flags/parse.h"
#include "absl/status/status.h"
#include "absl/strings/str_format.h"
#include "strida/strida.h"

ABSL_FLAG(std::string, device, "cpu", "cpu, vulkan or vulkan:N");
ABSL_FLAG(std::string, data, "",
          "A folder to read in place of examples/digits");
ABSL_FLAG(std::string, output, "",
          "Where to save the probabilities: x.npy, say");

namespace strida {
namespace {

// Errors travel inside an Expr, so a missing weight surfaces in Eval.
Expr Linear(const Expr& x, const onnx::Model& model, const std::string& layer,
            const Device& device) {
  return MatMul(x, Transpose(model.weights().Load(layer + ".weight", device))) +
         model.weights().Load(layer + ".bias", device);
}

absl::Status Classify(const std::string& data, const std::string& output) {
  STRIDA_ASSIGN_OR_RETURN(Device device,
                          OpenDevice(absl::GetFlag(FLAGS_device)));
  STRIDA_ASSIGN_OR_RETURN(auto model, onnx::Model::Open(data + "/model.onnx"));
  Expr images = LoadTensor(data + "/images.npy", device);
  Expr labels = LoadTensor(data + "/labels.npy", device);
  Expr expected = LoadTensor(data + "/pytorch_probabilities.npy", device);

  Expr pixels = AsType(images, DType::kF32) / 16;
  Expr hidden = Relu(Linear(pixels, model, "fc1", device));
  STRIDA_ASSIGN_OR_RETURN(Tensor<> probabilities,
                          Eval(Softmax(Linear(hidden, model, "fc2", device))));

  Expr hits = AsType(ArgMax(probabilities, -1) == labels, DType::kF32);
  STRIDA_ASSIGN_OR_RETURN(auto mean, Eval<float>(Mean(hits)));
  STRIDA_ASSIGN_OR_RETURN(auto worst,
                          Eval<float>(Max(Abs(probabilities - expected))));
  STRIDA_ASSIGN_OR_RETURN(float accuracy, mean.Item());
  STRIDA_ASSIGN_OR_RETURN(float difference, worst.Item());
  absl::PrintF("device: %s (%s)\n", device.name(), device.info().description);
  absl::PrintF("accuracy: %.3f\n", accuracy);
  absl::PrintF("largest difference from PyTorch: %.1e\n", difference);
  return output.empty() ? absl::OkStatus() : SaveTensor(output, probabilities);
}

// `bazel run` starts a program in a folder of Bazel's, not the user's.
std::string UserPath(const std::string& path, const std::string& otherwise) {
  const char* folder = std::getenv("BUILD_WORKING_DIRECTORY");
  if (path.empty()) return otherwise;
  return std::filesystem::path(folder ? folder : "") / path;
}

}  // namespace
}  // namespace strida

int main(int argc, char** argv) {
  absl::ParseCommandLine(argc, argv);
  const absl::Status status = strida::Classify(
      strida::UserPath(absl::GetFlag(FLAGS_data), "examples/digits"),
      strida::UserPath(absl::GetFlag(FLAGS_output), ""));
  if (!status.ok()) std::cerr << "digits: " << status.message() << "\n";
  return status.ok() ? 0 : 1;
}
