#ifndef STRIDA_TENSOR_FFT_HOST_PLAN_H_
#define STRIDA_TENSOR_FFT_HOST_PLAN_H_

#include <complex>
#include <cstdint>
#include <memory>

#include "absl/status/statusor.h"
#include "strida/tensor/fft/host/method.h"
#include "strida/tensor/fft/host/panel.h"
#include "strida/tensor/fft/host/panel_transform.h"
#include "strida/tensor/fft/host/split_transform.h"
#include "strida/tensor/fft/host/tables.h"

namespace strida::fft::internal {

struct Recipe {
  int64_t length;  // Of the complex transform.
  bool is_paired;  // Whether that stands for a real one of twice the length.
  Split split;     // With no rows, each line takes a lane.
  int64_t simd_targets;
};

// All the constants of a recipe.
template <typename T>
struct Plan {
  // Through a cache that the process shares, which keeps the latest plan and
  // 128 MiB of earlier ones. A caller holds a plan only while it runs it.
  static absl::StatusOr<std::shared_ptr<const Plan>> For(const Recipe& recipe);

  Tables tables;
  PanelTransform<T> in_lanes;  // Only one of these two is prepared.
  SplitTransform<T> split;
  // If paired, Untangling's factors from k = 1 on: -i exp(-pi i k / length).
  // For a split they run along the lanes.
  Factors<T> untangling;
};

}  // namespace strida::fft::internal

#endif  // STRIDA_TENSOR_FFT_HOST_PLAN_H_
