#include "strida/tools/gpu_kit/workload.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <limits>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/types/span.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/eval.h"
#include "strida/tensor/ops.h"

namespace strida::gpu_kit {
namespace {

double RoundSeconds(Size size) { return BySize(size, 0.002, 0.05, 0.1); }

}  // namespace

void Row::Compare(std::string_view peer, double peer_seconds) {
  const auto known = std::ranges::find(peers, peer, &Peer::name);
  (known != peers.end() ? *known : peers.emplace_back(Peer{peer})).seconds =
      peer_seconds;
}

std::string TorchRequest(std::string_view name, DType dtype, Size size,
                         absl::Span<const Shape> shapes) {
  return absl::StrCat(name, " ", dtype, " ", RoundSeconds(size), " ",
                      absl::StrJoin(shapes, " "));
}

absl::StatusOr<Timing> Time(Size size, absl::FunctionRef<absl::Status()> run,
                            absl::FunctionRef<absl::Status()> wait) {
  using Clock = std::chrono::steady_clock;
  constexpr double kLongRun = 1, kMostRuns = 1000;
  Timing timing = {.best = std::numeric_limits<double>::infinity()};
  for (int round = 0, count = 1; round < 5; ++round) {
    const Clock::time_point start = Clock::now();
    for (int i = 0; i < count; ++i) STRIDA_RETURN_IF_ERROR(run());
    STRIDA_RETURN_IF_ERROR(wait());
    const double mean =
        std::chrono::duration<double>(Clock::now() - start).count() / count;
    if (round == 0) {
      timing.first = mean;
      continue;
    }
    timing.best = std::min(timing.best, mean);
    // A plan's second run may still be recording it.
    if (round > 1 && timing.best > kLongRun) break;
    count = static_cast<int>(
        std::clamp(RoundSeconds(size) / timing.best, 1.0, kMostRuns));
  }
  return timing;
}

absl::StatusOr<double> RelativeError(const Tensor<>& result,
                                     const Expr& expected) {
  STRIDA_RETURN_IF_ERROR(expected.status());
  const Expr wanted = AsType(expected, DType::kF32);
  const Expr got = AsType(result.To(expected.device()), DType::kF32);
  STRIDA_ASSIGN_OR_RETURN(
      const auto error, Eval<float>(Max(Abs(got - wanted)) / Max(Abs(wanted))));
  return error.Item();
}

Expr RandomWeights(const Shape& shape, double deviation, const Device& device,
                   uint64_t seed) {
  return (RandomUniform(shape, DType::kF32, device, seed) - 0.5) *
         (std::sqrt(12.0) * deviation);
}

}  // namespace strida::gpu_kit
