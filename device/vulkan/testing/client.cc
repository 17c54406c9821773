// A program for process_test.cc: client CACHE_DIRECTORY. It prints a result and
// how many shaders it compiled, and exits with work queued and tensors alive.

#include <cstdint>
#include <cstdlib>

#include "absl/status/status.h"
#include "absl/strings/str_format.h"
#include "strida/device/vulkan/vulkan_device.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/eval.h"
#include "strida/tensor/ops.h"

namespace strida {
namespace {

// Constructed before the driver is loaded, and so destroyed after it is gone.
Tensor<> survivor;

int64_t submits_in_main;

// Stands for a handler that a driver registers late, after which it cannot
// work.
void RequireFinishedWork() {
  const auto counters = vulkan::GetCounters(survivor.device());
  if (!counters.ok() || counters->submits == submits_in_main) std::_Exit(3);
}

absl::Status Run(const char* cache) {
  STRIDA_ASSIGN_OR_RETURN(const Device gpu,
                          vulkan::Open({.cache_directory = cache}));
  STRIDA_ASSIGN_OR_RETURN(const auto x, Eval(Arange(100, DType::kI32, gpu)));
  STRIDA_ASSIGN_OR_RETURN(const auto sum, Eval<int64_t>(Sum(x * x)));
  STRIDA_ASSIGN_OR_RETURN(const int64_t value, sum.Item());
  STRIDA_ASSIGN_OR_RETURN(survivor, Eval(Sin(AsType(x, DType::kF32))));
  STRIDA_ASSIGN_OR_RETURN(const auto counters, vulkan::GetCounters(gpu));
  absl::PrintF("sum %d, compiled %d", value, counters.shader_compiles);
  STRIDA_RETURN_IF_ERROR(gpu.Flush());

  // And work that is only recorded.
  STRIDA_ASSIGN_OR_RETURN(survivor, Eval(Sin(AsType(x, DType::kF32))));
  STRIDA_ASSIGN_OR_RETURN(const auto last, vulkan::GetCounters(gpu));
  submits_in_main = last.submits;
  std::atexit(RequireFinishedWork);
  return absl::OkStatus();
}

}  // namespace
}  // namespace strida

int main(int argc, char** argv) {
  const absl::Status status = strida::Run(argc > 1 ? argv[1] : "");
  if (!status.ok()) absl::PrintF("%s", status.message());
  return status.ok() ? 0 : 1;
}
