// Times opening a GGUF file and loading its quantized tensors as they are
// packed for products. Run it under `time -v` for the peak of memory.

#include <chrono>
#include <cstdint>
#include <iostream>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/serde/gguf/gguf.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/quantized/quantized_tensor.h"

namespace strida {
namespace {

using Clock = std::chrono::steady_clock;

int64_t MillisecondsSince(Clock::time_point start) {
  return (Clock::now() - start) / std::chrono::milliseconds(1);
}

absl::Status Run(std::string_view path) {
  const Clock::time_point start = Clock::now();
  STRIDA_ASSIGN_OR_RETURN(const TensorFile file, OpenGguf(path));
  std::cout << "opened in " << MillisecondsSince(start) << " ms\n";
  std::vector<QuantizedTensor> tensors;
  int64_t bytes = 0;
  for (const Entry& entry : file.entries()) {
    if (entry.kind != EntryKind::kQuantized) continue;
    STRIDA_ASSIGN_OR_RETURN(const QuantizedTensor tensor,
                            LoadQuantized(file, entry.name, CpuDevice()));
    tensors.push_back(tensor);
    bytes += tensor.num_bytes();
  }
  std::cout << tensors.size() << " tensors, " << (bytes >> 20) << " MiB, after "
            << MillisecondsSince(start) << " ms\n";
  return absl::OkStatus();
}

}  // namespace
}  // namespace strida

int main(int argc, char** argv) {
  const absl::Status status =
      argc == 2 ? strida::Run(argv[1])
                : absl::InvalidArgumentError("usage: load_benchmark FILE.gguf");
  if (!status.ok()) std::cerr << status.message() << "\n";
  return status.ok() ? 0 : 1;
}
