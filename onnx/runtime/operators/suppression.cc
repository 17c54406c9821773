// NonMaxSuppression. Each choice depends on those before it, so the host makes
// them.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "strida/onnx/runtime/call.h"
#include "strida/onnx/runtime/operators/table.h"
#include "strida/tensor/ops.h"

namespace strida::onnx::internal {
namespace {

struct Box {
  float area() const { return (high[0] - low[0]) * (high[1] - low[1]); }

  float low[2], high[2];
};

// From two opposite corners, or from a center and a size.
Box BoxOf(const float* numbers, bool is_centered) {
  Box box = {};
  for (const int i : {0, 1}) {
    const float a = numbers[i], b = numbers[i + 2];
    box.low[i] = is_centered ? a - b / 2 : std::min(a, b);
    box.high[i] = is_centered ? a + b / 2 : std::max(a, b);
  }
  return box;
}

// Whether their intersection is over that share of their union.
bool Overlap(const Box& a, const Box& b, float share) {
  float both = 1;
  for (const int i : {0, 1}) {
    const float side =
        std::min(a.high[i], b.high[i]) - std::max(a.low[i], b.low[i]);
    if (side <= 0) return false;
    both *= side;
  }
  return both / (a.area() + b.area() - both) > share;
}

absl::StatusOr<std::vector<float>> Read(Call& call, int input) {
  STRIDA_ASSIGN_OR_RETURN(const TensorView<> tensor, call.OnHost(input));
  STRIDA_ASSIGN_OR_RETURN(const Tensor<float> floats,
                          Eval<float>(AsType(tensor, DType::kF32)));
  return floats.ToVector();
}

Outputs Suppress(Call& call) {
  const Shape shape = call[1].shape();
  if (shape.rank() != 3 || call[0].shape() != Shape({shape[0], shape[2], 4})) {
    return Invalid("boxes of shape ", call[0].shape(),
                   " do not suit scores of shape ", shape);
  }
  // An empty tensor is as a missing one.
  const auto has = [&](int input) {
    return call.Has(input) && call[input].shape().num_elements() > 0;
  };
  const int64_t most = has(2) ? call.ReadInt(2) : 0;
  const double share = has(3) ? call.ReadFloat(3) : 0;
  if (!(share >= 0 && share <= 1))
    return Invalid("iou_threshold is ", share, ", outside 0 to 1");
  const double threshold = has(4) ? call.ReadFloat(4) : NAN;
  const bool is_centered = call.Flag("center_point_box");
  STRIDA_ASSIGN_OR_RETURN(const std::vector<float> boxes, Read(call, 0));
  STRIDA_ASSIGN_OR_RETURN(const std::vector<float> scores, Read(call, 1));

  Ints chosen;
  const int64_t count = shape[2];
  // The best score is on top, and of equal ones the first box.
  std::vector<std::pair<float, int64_t>> heap;
  std::vector<Box> kept;
  for (int64_t row = 0; row * count < std::ssize(scores); ++row) {
    const int64_t image = row / shape[1];
    heap.clear();
    kept.clear();
    for (int64_t i = 0; i < count; ++i) {
      const float score = scores[row * count + i];
      if (!std::isnan(score) && !(score <= threshold))
        heap.emplace_back(score, -i);
    }
    std::ranges::make_heap(heap);
    for (; !heap.empty() && std::ssize(kept) < most && call.Steps(1) != 0;
         heap.pop_back()) {
      std::ranges::pop_heap(heap);
      const int64_t i = -heap.back().second;
      const Box box = BoxOf(&boxes[(image * count + i) * 4], is_centered);
      if (std::ranges::any_of(kept, [&](const Box& other) {
            return Overlap(box, other, static_cast<float>(share));
          })) {
        continue;
      }
      kept.push_back(box);
      chosen.insert(chosen.end(), {image, row % shape[1], i});
    }
  }
  return call.Constant(chosen, {std::ssize(chosen) / 3, 3});
}

constexpr Operator kOperators[] = {
    {"NonMaxSuppression", 10, 2, 5, "center_point_box", Suppress, kRunsAlone},
};

}  // namespace

Family SuppressionOperators() { return kOperators; }

}  // namespace strida::onnx::internal
