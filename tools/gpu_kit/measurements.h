#ifndef STRIDA_TOOLS_GPU_KIT_MEASUREMENTS_H_
#define STRIDA_TOOLS_GPU_KIT_MEASUREMENTS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/tensor/backend/device.h"
#include "strida/tools/bench/workloads.h"

namespace strida::gpu_kit {

struct Row {
  bench::Workload workload;
  absl::Status status;
  double seconds = 0;
  double bytes = 0;       // Of the inputs and the output.
  double operations = 0;  // Of a product; a multiply-add is two.
  // The largest difference from the CPU backend, over the largest result.
  double error = 0;
  std::optional<double> torch_seconds;
};

// The benchmark workloads at sizes that fill a large GPU or, if `small`, at
// sizes that a software device gets through.
std::vector<Row> Rows(bool small);

// Fills in the row's own figures. A result unlike the CPU's is an error.
absl::Status Measure(const Device& device, Row& row);

// The bytes a second that the driver's own copy command reads and writes,
// within the memory that tensors get.
absl::StatusOr<double> CopyBandwidth(int device_index, int64_t bytes);

// Runs `script` for the times of PyTorch on its `device`. Returns what the
// script says that it ran on, or why it did not.
std::string MeasureTorch(const std::string& script, const std::string& device,
                         absl::Span<Row> rows);

}  // namespace strida::gpu_kit

#endif  // STRIDA_TOOLS_GPU_KIT_MEASUREMENTS_H_
