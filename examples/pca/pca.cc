// Finds the principal components of handwritten digits, and classifies the
// digits from those by least squares. examples/digits describes the data.
//
//   ./bazelw run //examples/pca

#include <cstdint>
#include <iostream>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_format.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/serde/tensor_file.h"
#include "strida/tensor/linalg/linalg.h"
#include "strida/tensor/ops.h"

namespace strida {
namespace {

constexpr int64_t kComponents = 20;
constexpr int64_t kTraining = 240;  // Of 360 images. The rest are the test.

Expr Training(const Expr& x) { return Slice(x, {Range(0, kTraining)}); }
Expr Test(const Expr& x) { return Slice(x, {Range(kTraining, {})}); }

absl::Status Classify() {
  const Device cpu = CpuDevice();
  Expr images = LoadTensor("examples/digits/images.npy", cpu);
  Expr labels = LoadTensor("examples/digits/labels.npy", cpu);

  Expr centered = images - Mean(Training(images), 0);
  auto [u, s, vh] = linalg::Svd(Training(centered), {.full_matrices = false});
  const Range kept(0, kComponents);
  Expr explained = Sum(Square(Slice(s, {kept}))) / Sum(Square(s));

  // A column of ones gives each digit's score an intercept.
  Expr features = Pad(MatMul(centered, Transpose(Slice(vh, {kept}))),
                      {{0, 0}, {0, 1}}, {.value = 1});
  Expr targets = ExpandDims(labels, 1) == Arange(10, DType::kI64, cpu);
  linalg::LstsqResult fit =
      linalg::Lstsq(Training(features), Training(targets));
  Expr guesses = ArgMax(MatMul(Test(features), fit.x), 1);
  Expr accuracy = Mean(guesses == Test(labels));

  // One evaluation, so that each factorization runs once.
  STRIDA_ASSIGN_OR_RETURN(
      auto figures,
      Eval<double>(Stack({explained, Sqrt(Sum(fit.residuals)), accuracy})));
  STRIDA_ASSIGN_OR_RETURN(std::vector<double> values, figures.ToVector());
  absl::PrintF("variance in %d components: %.6f\n", kComponents, values[0]);
  absl::PrintF("residual of the fit: %.6f\n", values[1]);
  absl::PrintF("accuracy on unseen images: %.3f\n", values[2]);
  return absl::OkStatus();
}

}  // namespace
}  // namespace strida

int main() {
  const absl::Status status = strida::Classify();
  if (!status.ok()) std::cerr << "pca: " << status.message() << "\n";
  return status.ok() ? 0 : 1;
}
