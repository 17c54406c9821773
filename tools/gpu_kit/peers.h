#ifndef STRIDA_TOOLS_GPU_KIT_PEERS_H_
#define STRIDA_TOOLS_GPU_KIT_PEERS_H_

// Other programs that time the same work.

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "strida/tools/gpu_kit/process.h"

namespace strida::gpu_kit {

// torch_times.py, which idles between requests.
class Torch {
 public:
  // `device` is PyTorch's name for the rival of the Vulkan device, or "none".
  Torch(const std::string& python, const std::string& script,
        const std::string& device);

  // What it runs on, or why it does not.
  const std::string& description() const { return description_; }

  // The seconds for each row of a Workload::torch_request: on the device or, if
  // `threads` is not 0, on the CPU. Empty if it does not run there.
  absl::StatusOr<std::vector<double>> Time(std::string_view request,
                                           int threads);

 private:
  std::unique_ptr<Process> process_;
  std::string description_;
};

struct LlamaCppTimes {
  std::string description;  // Its build, backends and GPUs.
  bool is_on_vulkan = false;
  std::vector<double> seconds;
};

// Runs llama.cpp's llama-bench on a GGUF file, for a prompt of `prompt` tokens,
// and then for `generated` tokens after such a prompt.
absl::StatusOr<LlamaCppTimes> TimeLlamaCpp(const std::string& llama_bench,
                                           const std::string& model,
                                           int64_t prompt, int64_t generated);

}  // namespace strida::gpu_kit

#endif  // STRIDA_TOOLS_GPU_KIT_PEERS_H_
