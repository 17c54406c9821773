#include "strida/tensor/fft/host/host.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <iterator>
#include <memory>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/tensor/backend/axis_merger.h"
#include "strida/tensor/backend/buffer.h"
#include "strida/tensor/backend/host.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/fft/host/forms.h"
#include "strida/tensor/fft/host/method.h"
#include "strida/tensor/fft/host/panel.h"
#include "strida/tensor/fft/host/plan.h"
#include "strida/tensor/fft/host/split_transform.h"
#include "strida/tensor/fft/lengths.h"
#include "strida/tensor/fft/transform.h"
#include "strida/tensor/graph/attributes.h"

namespace strida::fft::internal {
namespace {

using backend::Host;
using backend::RoutineKernel;

constexpr double kNanosecondsPerCycle = 0.3;
// For each number that is moved by itself, since its neighbours are far away.
constexpr double kGatherCost = 3;
// Lines that cost more are shared between threads unless there are many.
constexpr double kCostOfLongLine = 100'000;

// The real or imaginary parts of an operand.
struct Array {
  int operand = -1;  // None, for the imaginary parts of a real one.
  int64_t count = 0, step = 0;
  backend::Operand batch = {};
};

bool IsNear(int64_t step) { return std::abs(step) <= 2; }

template <typename T>
class HostTransform final : public backend::HostRoutine {
 public:
  HostTransform(const RoutineKernel& kernel, Host& host)
      : host_(host), transform_(graph::Decode<Transform>(kernel.attributes)) {
    ReadOperands(kernel);
    const bool is_paired = IsPaired(transform_);
    recipe_ = {.length = transform_.length / (is_paired ? 2 : 1),
               .is_paired = is_paired,
               .simd_targets = host.simd_targets()};
    ChooseMethod();
  }

  absl::Status Run(absl::Span<std::byte* const> operands) const override {
    STRIDA_ASSIGN_OR_RETURN(const std::shared_ptr<const Plan<T>> plan,
                            Plan<T>::For(recipe_));
    if (lane_axis_ < 0) return RunSplit(*plan, operands);
    return host_.Run(
        {items_, cost_ * kNanosecondsPerCycle,
         Bytes(TaskAt(0, *plan, operands).PanelSize())},
        [&](int64_t begin, int64_t end, std::byte* scratch) {
          for (int64_t item = begin; item < end; ++item) {
            TaskAt(item, *plan, operands).RunInLanes(Elements(scratch));
          }
        });
  }

 private:
  static int64_t Bytes(int64_t elements) {
    return elements * int64_t{sizeof(Element<T>)};
  }
  static Element<T>* Elements(std::byte* memory) {
    return reinterpret_cast<Element<T>*>(memory);
  }

  void ReadOperands(const RoutineKernel& kernel) {
    const int axis = transform_.axis;
    std::vector<backend::Operand*> batches;
    const auto read = [&](const auto& parts, Array* array) {
      for (const auto& [dtype, shape, strides] : parts) {
        *array = {static_cast<int>(batches.size()),
                  shape[axis],
                  strides[axis],
                  {dtype, strides}};
        batches.push_back(&array++->batch);
      }
    };
    read(kernel.inputs, &arrays_[0]);
    read(kernel.outputs, &arrays_[2]);
    const Shape shape(kernel.outputs[0].shape);
    strida::internal::AxisMerger merger(shape, batches);
    batch_ = merger.Merge(strida::internal::SlowestFirst(
        strida::internal::AxesExcept(shape.rank(), {axis}),
        kernel.outputs[0].strides));
    if (batch_.empty()) batch_.push_back(merger.Keep(-1));
  }

  // For one line, where the lanes run along `axis` of the batch, if any.
  double GatherCost(int axis) const {
    double cost = 0;
    for (const Array& array : arrays_) {
      if (array.operand < 0 || IsNear(array.step)) continue;
      if (axis >= 0 && IsNear(array.batch.strides[axis])) continue;
      cost += kGatherCost * static_cast<double>(array.count);
    }
    return cost;
  }

  void ChooseMethod() {
    const int64_t lines = Shape(batch_).num_elements();
    const Split split = BestSplit(recipe_.length, kLanes<T>);
    const double untangling_cost =
        recipe_.is_paired ? 12 * static_cast<double>(recipe_.length) / kLanes<T>
                          : 0;
    items_ = lines;
    cost_ = static_cast<double>(lines) *
            (split.cost + untangling_cost + 2 * GatherCost(-1));
    const double panel_cost = PanelCost(recipe_.length);
    for (int axis = 0; axis < std::ssize(batch_); ++axis) {
      const int64_t panels =
          lines / batch_[axis] * CeilDivide(batch_[axis], kLanes<T>);
      const double cost = static_cast<double>(panels) * panel_cost +
                          static_cast<double>(lines) * GatherCost(axis);
      if (cost > cost_) continue;
      cost_ = cost;
      items_ = panels;
      lane_axis_ = axis;
    }
    if (lane_axis_ < 0) recipe_.split = split;
  }

  Task<T> TaskAt(int64_t item, const Plan<T>& plan,
                 absl::Span<std::byte* const> operands) const {
    Task<T> task = {transform_, plan, {}, {}};
    std::array<int64_t, 4> offsets = {};
    for (auto axis = static_cast<int>(batch_.size()); axis-- > 0;) {
      const int64_t width = axis == lane_axis_ ? kLanes<T> : 1;
      int64_t index = item * width;
      if (axis > 0) {
        const int64_t count = CeilDivide(batch_[axis], width);
        index = item % count * width;
        item /= count;
      }
      if (axis == lane_axis_) {
        task.from.lanes = task.to.lanes = std::min(width, batch_[axis] - index);
      }
      for (int i = 0; i < 4; ++i) {
        if (arrays_[i].operand < 0) continue;
        offsets[i] += index * arrays_[i].batch.strides[axis];
      }
    }
    for (int i = 0; i < 4; ++i) {
      const auto& [operand, count, step, batch] = arrays_[i];
      if (operand < 0) continue;
      (i < 2 ? task.from : task.to).part[i % 2] = {
          reinterpret_cast<T*>(operands[operand]) + offsets[i], count, step,
          lane_axis_ < 0 ? 0 : batch.strides[lane_axis_]};
    }
    return task;
  }

  absl::Status RunSplit(const Plan<T>& plan,
                        absl::Span<std::byte* const> operands) const {
    const Task<T> first = TaskAt(0, plan, operands);
    const int64_t panel_bytes = Bytes(first.SplitPanelSize());
    const int64_t work_bytes = Bytes(first.WorkSize());
    if (items_ >= 4 * int64_t{host_.num_threads()} ||
        (items_ > 1 && cost_ < kCostOfLongLine * static_cast<double>(items_))) {
      return host_.Run(
          {items_, cost_ * kNanosecondsPerCycle, panel_bytes + work_bytes},
          [&](int64_t begin, int64_t end, std::byte* scratch) {
            for (int64_t item = begin; item < end; ++item) {
              TaskAt(item, plan, operands)
                  .RunSplit(Elements(scratch + panel_bytes),
                            OnThisThread{scratch})
                  .IgnoreError();  // Only other workers can fail.
            }
          });
    }
    std::shared_ptr<backend::Buffer> work;
    if (work_bytes > 0) {
      STRIDA_ASSIGN_OR_RETURN(work, host_.AllocateScratch(work_bytes));
    }
    const auto workers = [&](int64_t items, double cycles, Host::Body body) {
      return host_.Run({items, cycles * kNanosecondsPerCycle, panel_bytes},
                       body);
    };
    for (int64_t item = 0; item < items_; ++item) {
      STRIDA_RETURN_IF_ERROR(
          TaskAt(item, plan, operands)
              .RunSplit(Elements(work ? work->host_data() : nullptr), workers));
    }
    return absl::OkStatus();
  }

  Host& host_;
  Transform transform_;
  Recipe recipe_ = {};
  std::array<Array, 4> arrays_;  // The input's two parts, and the output's.
  Dims batch_;
  int lane_axis_ = -1;  // Of the batch. With none, each line is split.
  int64_t items_ = 0;   // Panels, or lines.
  double cost_ = 0;
};

}  // namespace

absl::StatusOr<std::unique_ptr<backend::HostRoutine>> PrepareForHost(
    const RoutineKernel& kernel, Host& host) {
  if (kernel.outputs[0].dtype == DType::kF32) {
    return std::make_unique<HostTransform<float>>(kernel, host);
  }
  return std::make_unique<HostTransform<double>>(kernel, host);
}

}  // namespace strida::fft::internal
