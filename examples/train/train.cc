// Trains a small convolutional network on handwritten digits, from scratch.
// README.md has the flags.

#include <unistd.h>

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <iostream>
#include <string>

#include "absl/flags/flag.h"
#include "absl/flags/parse.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_format.h"
#include "strida/device/registry.h"
#include "strida/serde/checkpoint.h"
#include "strida/serde/tensor_file.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/optim/optim.h"
#include "strida/tensor/plan.h"

ABSL_FLAG(std::string, device, "cpu", "cpu, vulkan or vulkan:N");
ABSL_FLAG(int, steps, 300, "how many batches to learn from");
ABSL_FLAG(int, every, 20, "how many steps lie between reports of the loss");
ABSL_FLAG(std::string, output, "digits_cnn.safetensors",
          "where to save the weights; the extension picks the format");

namespace strida {
namespace {

constexpr int64_t kBatch = 32;

// A layer under PyTorch's names, with PyTorch's spread.
absl::Status AddLayer(optim::Parameters& model, const std::string& name,
                      const Shape& shape, const Device& device) {
  const int64_t inputs = shape.num_elements() / shape[0];
  const auto random = [&](const Shape& size) {
    const size_t seed = model.entries().size();
    return (2 * RandomUniform(size, DType::kF32, device, seed) - 1) /
           std::sqrt(inputs);
  };
  STRIDA_RETURN_IF_ERROR(model.Add(name + ".weight", random(shape)));
  return model.Add(name + ".bias", random(shape[0]));
}

// From u8[n, 64] to f32[n, 10].
Expr Logits(const optim::Parameters& model, const Expr& images) {
  Expr x = Reshape(AsType(images, DType::kF32) / 16, {-1, 1, 8, 8});
  for (const std::string layer : {"conv1", "conv2"}) {
    x = Relu(Conv(x, model[layer + ".weight"],
                  {.bias = model[layer + ".bias"], .padding = 1}));
  }
  x = Reshape(MaxPool(x, 2), {-1, 16 * 4 * 4});
  return MatMul(x, Transpose(model["fc.weight"])) + model["fc.bias"];
}

// A whole step, which picks its batch and its learning rate by its own number.
absl::StatusOr<Plan> CompileStep(optim::Parameters& model, int steps,
                                 const Device& device) {
  STRIDA_ASSIGN_OR_RETURN(
      Tensor<> images,
      LoadTensor("examples/digits/training_images.npy", device));
  STRIDA_ASSIGN_OR_RETURN(
      Tensor<> labels,
      LoadTensor("examples/digits/training_labels.npy", device));
  Expr step = optim::StepCount(model);
  Expr batch =
      (step * kBatch + Arange(kBatch, DType::kI64, device)) % images.shape()[0];
  Expr loss = optim::CrossEntropy(Logits(model, Take(images, batch, 0)),
                                  Take(labels, batch));
  Expr rate = 0.01 * (1 - AsType(step, DType::kF32) / steps);
  STRIDA_ASSIGN_OR_RETURN(auto updates,
                          optim::AdamW(model, optim::GradientsOf(loss, model),
                                       {.learning_rate = rate}));
  return Compile({}, {loss}, {.updates = updates});
}

absl::Status Train(int steps, int every, const std::string& output) {
  if (steps < 0 || every < 1) {
    return absl::InvalidArgumentError(
        "--steps must be 0 or more, and --every 1 or more");
  }
  STRIDA_ASSIGN_OR_RETURN(Device device,
                          OpenDevice(absl::GetFlag(FLAGS_device)));
  absl::PrintF("device: %s\n", device.info().description);
  optim::Parameters model;
  STRIDA_RETURN_IF_ERROR(AddLayer(model, "conv1", {8, 1, 3, 3}, device));
  STRIDA_RETURN_IF_ERROR(AddLayer(model, "conv2", {16, 8, 3, 3}, device));
  STRIDA_RETURN_IF_ERROR(AddLayer(model, "fc", {10, 16 * 4 * 4}, device));

  STRIDA_ASSIGN_OR_RETURN(Plan plan, CompileStep(model, steps, device));
  STRIDA_ASSIGN_OR_RETURN(auto loss,
                          Eval<float>(Zeros({}, DType::kF32, device)));
  const bool is_terminal = isatty(STDOUT_FILENO) != 0;
  for (int step = 1; step <= steps; ++step) {
    STRIDA_RETURN_IF_ERROR(plan.Run({}, {loss}));
    if (step % every != 0 && step != steps) continue;
    // Reading is the only wait for a GPU.
    STRIDA_ASSIGN_OR_RETURN(float value, loss.Item());
    absl::PrintF("step %d/%d  loss %.6f%c", step, steps, value,
                 is_terminal && step < steps ? '\r' : '\n');
    (void)std::fflush(stdout);
  }

  Expr guesses = ArgMax(
      Logits(model, LoadTensor("examples/digits/images.npy", device)), 1);
  Expr is_right = guesses == LoadTensor("examples/digits/labels.npy", device);
  STRIDA_ASSIGN_OR_RETURN(auto share,
                          Eval<float>(Mean(AsType(is_right, DType::kF32))));
  STRIDA_ASSIGN_OR_RETURN(float accuracy, share.Item());
  absl::PrintF("accuracy: %.3f\n", accuracy);
  STRIDA_RETURN_IF_ERROR(SaveWeights(output, model));
  absl::PrintF("saved %s\n", output);
  return absl::OkStatus();
}

}  // namespace
}  // namespace strida

int main(int argc, char** argv) {
  absl::ParseCommandLine(argc, argv);
  // `bazel run` starts a program in a folder of Bazel's, not the user's.
  const char* folder = std::getenv("BUILD_WORKING_DIRECTORY");
  const absl::Status status =
      strida::Train(absl::GetFlag(FLAGS_steps), absl::GetFlag(FLAGS_every),
                    std::filesystem::path(folder ? folder : "") /
                        absl::GetFlag(FLAGS_output));
  if (!status.ok()) std::cerr << "train: " << status.message() << "\n";
  return status.ok() ? 0 : 1;
}
