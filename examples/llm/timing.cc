#include "strida/examples/llm/timing.h"

#include <algorithm>
#include <chrono>
#include <vector>

#include "strida/tensor/core/status_macros.h"

namespace strida::llm {

absl::Status TimeSequence(NextFunction next, int64_t vocabulary,
                          int64_t prompt_size, int64_t count, Rates& best) {
  using Clock = std::chrono::steady_clock;
  Clock::time_point start;
  const auto lap = [&](int64_t tokens, double& rate) {
    const std::chrono::duration<double> seconds = Clock::now() - start;
    rate = std::max(rate, static_cast<double>(tokens) / seconds.count());
    start = Clock::now();
  };
  std::vector<int32_t> prompt(prompt_size);
  for (int64_t i = 0; i < prompt_size; ++i) {
    prompt[i] = static_cast<int32_t>(i * 7919 % vocabulary);
  }

  start = Clock::now();
  STRIDA_ASSIGN_OR_RETURN(int32_t token, next(prompt));
  lap(prompt_size, best.prompt);
  for (int64_t i = 0; i < count; ++i) {
    STRIDA_ASSIGN_OR_RETURN(token, next({token}));
  }
  lap(count, best.generate);
  return absl::OkStatus();
}

}  // namespace strida::llm
