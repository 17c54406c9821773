// For minilm.py. Prints the seconds that it takes to list a model's weights,
// and to list and load them all. Each run is a new process, so no memory is
// reused.
//
// Usage: load_time MODEL

#include <iostream>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/onnx/model.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/tensor.h"

namespace strida {
namespace {

absl::Status Time(const char* path) {
  const absl::Time start = absl::Now();
  STRIDA_ASSIGN_OR_RETURN(const onnx::Model model, onnx::Model::Open(path));
  const absl::Duration listed = absl::Now() - start;
  std::vector<Tensor<>> weights;
  for (const Entry& entry : model.weights().entries()) {
    STRIDA_ASSIGN_OR_RETURN(Tensor<> weight,
                            model.weights().Load(entry.name, CpuDevice()));
    weights.push_back(std::move(weight));
  }
  const absl::Duration loaded = absl::Now() - start;
  std::cout << absl::ToDoubleSeconds(listed) << " "
            << absl::ToDoubleSeconds(loaded) << "\n";
  return absl::OkStatus();
}

}  // namespace
}  // namespace strida

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  const absl::Status status = strida::Time(argv[1]);
  if (!status.ok()) std::cerr << status << "\n";
  return status.ok() ? 0 : 1;
}
