#ifndef STRIDA_TENSOR_FFT_HOST_FORMS_H_
#define STRIDA_TENSOR_FFT_HOST_FORMS_H_

// Each Form and direction of a Transform, by way of a forward complex one. A
// real transform of even length takes its elements in pairs, at half the cost.

#include <cstdint>

#include "absl/status/status.h"
#include "strida/tensor/fft/host/panel.h"
#include "strida/tensor/fft/host/plan.h"
#include "strida/tensor/fft/host/split_transform.h"
#include "strida/tensor/fft/transform.h"

namespace strida::fft::internal {

inline bool IsPaired(const Transform& transform) {
  return transform.form != Form::kComplex && transform.length % 2 == 0;
}

// `transform` of the lines `from` into those of `to`. A real operand's second
// part has no elements.
template <typename T>
struct Task {
  // With a line in each lane.
  int64_t PanelSize() const;
  void RunInLanes(Element<T>* panel) const;

  // Of one line, where the plan has a split. The sizes are those of a worker's
  // panel, and of `work` in Elements.
  int64_t SplitPanelSize() const;
  int64_t WorkSize() const;
  absl::Status RunSplit(Element<T>* work, Workers workers) const;

  const Transform& transform;
  const Plan<T>& plan;
  Lines<T> from, to;
};

}  // namespace strida::fft::internal

#endif  // STRIDA_TENSOR_FFT_HOST_FORMS_H_
