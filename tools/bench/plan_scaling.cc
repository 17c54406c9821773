// How the time of Plan::Run grows with the number of outputs.

#include <algorithm>
#include <chrono>
#include <iostream>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_format.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/tensor/ops.h"

namespace strida::bench {
namespace {

// The least time, in seconds, of a warm run into so many of the caller's
// outputs.
absl::StatusOr<double> RunTime(int count) {
  const Device cpu = CpuDevice();
  const Expr x = Placeholder(4, DType::kF32, cpu);
  STRIDA_ASSIGN_OR_RETURN(const Tensor<> input,
                          Eval(Ones(4, DType::kF32, cpu)));
  std::vector<Expr> values;
  std::vector<TensorMut<>> outputs;
  for (int i = 0; i < count; ++i) {
    values.push_back(x + i);
    STRIDA_ASSIGN_OR_RETURN(Tensor<> output, Empty(4, DType::kF32, cpu));
    outputs.push_back(output.Mut());
  }
  STRIDA_ASSIGN_OR_RETURN(const Plan plan, Compile({x}, values));
  using Clock = std::chrono::steady_clock;
  std::chrono::duration<double> least = std::chrono::hours(1);
  for (int run = 0; run < 30; ++run) {
    const Clock::time_point start = Clock::now();
    STRIDA_RETURN_IF_ERROR(plan.Run({input}, outputs));
    least = std::min<decltype(least)>(least, Clock::now() - start);
  }
  return least.count();
}

}  // namespace

}  // namespace strida::bench

int main() {
  for (const int count : {1'000, 10'000, 100'000}) {
    const absl::StatusOr<double> time = strida::bench::RunTime(count);
    if (!time.ok()) {
      std::cerr << time.status().message() << "\n";
      return 1;
    }
    std::cout << absl::StreamFormat("%d outputs: %.0f us\n", count,
                                    *time * 1e6);
  }
}
