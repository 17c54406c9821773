#include "strida/examples/llm/sampler.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "absl/status/status.h"

namespace strida::llm {
namespace {

constexpr int32_t kNoToken = -1;

// `share` of the integer `whole`.
Expr PartOf(const Expr& whole, const Expr& share) {
  return AsType(AsType(whole, DType::kF32) * share, DType::kI64);
}

// The weights are integers, so that their sums lose none of the many small
// ones.
Expr Drawn(const Expr& logits, const Expr& draw,
           const SamplerOptions& options) {
  constexpr double kLargest = std::numeric_limits<float>::max();
  const double sharpness = std::min(1 / options.temperature, kLargest);
  const double unit =
      0x1p62 / static_cast<double>(logits.shape().num_elements());
  const auto running_sums = [&](const Expr& some) {
    return CumulativeSum(
        AsType(Exp((some - Max(logits)) * sharpness) * unit, DType::kI64));
  };
  // The first whose running sum passes the draw's share of `total`.
  const auto place = [&](const Expr& sums, const Expr& total) {
    return Sum(sums <= Minimum(PartOf(total, draw), total - 1));
  };
  if (options.top_p == 1) {
    const Expr sums = running_sums(logits);
    return place(sums, Slice(sums, {-1}));
  }
  const Expr order = ArgSort(logits, 0, /*descending=*/true);
  const Expr sums = running_sums(Take(logits, order));
  const Expr total = Slice(sums, {-1});
  const Expr kept =
      Min(Where(sums >= PartOf(total, options.top_p), sums, total));
  return Take(order, place(sums, kept));
}

}  // namespace

absl::StatusOr<Sampler> Sampler::Create(const SamplerOptions& options) {
  if (!std::isfinite(options.temperature) || options.temperature < 0) {
    return absl::InvalidArgumentError("the temperature must be 0 or more");
  }
  if (std::isnan(options.top_p) || options.top_p <= 0 || options.top_p > 1) {
    return absl::InvalidArgumentError("top-p must be above 0 and at most 1");
  }
  return Sampler(options);
}

Expr Sampler::Pick(const Expr& logits, const Expr& draw) const {
  const Expr token = is_greedy() ? ArgMax(logits)
                                 : Drawn(Reshape(logits, {-1}), draw, options_);
  return Where(All(IsFinite(logits)), AsType(token, DType::kI32), kNoToken);
}

absl::StatusOr<int32_t> Sampler::Read(const TensorView<>& pick) {
  STRIDA_ASSIGN_OR_RETURN(const int32_t token, pick.Item<int32_t>());
  if (token != kNoToken) return token;
  return absl::InvalidArgumentError(
      "the model's output is not finite; are its weights damaged?");
}

// The standard fixes the generator's output, but not its distributions'.
float Sampler::Draw() {
  return std::ldexp(static_cast<float>(random_() >> 40), -24);
}

}  // namespace strida::llm
