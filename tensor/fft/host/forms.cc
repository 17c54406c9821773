#include "strida/tensor/fft/host/forms.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <numeric>

#include "absl/status/status.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/fft/host/lines.h"
#include "strida/tensor/fft/host/panel.h"
#include "strida/tensor/fft/host/panel_transform.h"
#include "strida/tensor/fft/host/split_transform.h"
#include "strida/tensor/fft/lengths.h"
#include "strida/tensor/fft/transform.h"

namespace strida::fft::internal {
namespace {

// A long line is untangled in pieces of so many Elements from each end.
constexpr int64_t kPieceRows = 64;
constexpr double kCyclesPerRow = 24;

constexpr auto kNaturalOrder = [] {
  std::array<uint32_t, kPieceRows> order{};
  std::iota(order.begin(), order.end(), 0);
  return order;
}();

template <typename T>
Lines<T> Scaled(Lines<T> lines, double real, double imag) {
  lines.part[0].scale *= static_cast<T>(real);
  lines.part[1].scale *= static_cast<T>(imag);
  return lines;
}

// The task's output, with the scales that finish its values. The inverse
// transform of reals is the conjugate of the forward one. The reals of an odd
// length are twice the real parts of the transform of half of their spectrum.
template <typename T>
Lines<T> Output(const Task<T>& task) {
  const auto& [form, axis, length, is_inverse, scale] = task.transform;
  return Scaled(task.to,
                form == Form::kToReal && length % 2 != 0 ? 2 * scale : scale,
                form == Form::kFromReal && is_inverse ? -scale : scale);
}

template <typename T>
Flow<T> UnpairedFlow(const Task<T>& task) {
  const Transform& transform = task.transform;
  const bool swaps = transform.is_inverse && transform.form != Form::kFromReal;
  Flow<T> flow = {task.from, Output(task)};
  if (swaps) flow = {flow.from.Swapped(), flow.to.Swapped()};
  if (transform.form == Form::kToReal) flow.halved_part = swaps ? 1 : 0;
  return flow;
}

template <typename T>
Untangling<T> UntanglingOf(const Transform& transform, Sequence<T> sequence,
                           int64_t pairs, int64_t last, Factors<T> factors) {
  if (transform.form == Form::kFromReal) {
    return {sequence, pairs, last, factors, {0.5, 0.5}, 1};
  }
  const T sign = transform.is_inverse ? -1 : 1;
  return {sequence, pairs, last, factors, {1, sign}, -1};
}

template <typename T>
void UnpairedInLanes(const Task<T>& task, Element<T>* panel) {
  const PanelTransform<T>& core = task.plan.in_lanes;
  const Flow<T> flow = UnpairedFlow(task);
  const int64_t lanes = flow.from.lanes;
  core.loops().load(flow.from, core.length(), core.order(), panel);
  if (flow.halved_part >= 0) Halve(panel[0], flow.halved_part, lanes);
  core.Run(panel, lanes);
  if (task.transform.form == Form::kFromReal) {
    std::ranges::fill(panel[0].part[1], 0);
  }
  core.loops().store(panel, flow.to);
}

template <typename T>
void FromRealInLanes(const Task<T>& task, Element<T>* panel) {
  const PanelTransform<T>& core = task.plan.in_lanes;
  const int64_t half = core.length(), lanes = task.from.lanes;
  core.loops().load(Paired(task.from), half, core.order(), panel);
  core.Run(panel, lanes);
  const Element<T> first = panel[0];
  panel[0] = panel[half] = {};
  for (int64_t lane = 0; lane < lanes; ++lane) {
    panel[0].part[0][lane] = first.part[0][lane] + first.part[1][lane];
    panel[half].part[0][lane] = first.part[0][lane] - first.part[1][lane];
  }
  core.loops().untangle(UntanglingOf<T>(task.transform, {panel + 1}, half / 2,
                                        half - 2, task.plan.untangling),
                        lanes);
  for (int64_t k = half + 1; k < task.to.part[0].count; ++k) {
    Element<T> mirrored = panel[2 * half - k];
    for (T& imag : mirrored.part[1]) imag = -imag;
    panel[k] = mirrored;
  }
  core.loops().store(panel, Output(task));
}

template <typename T>
void ToRealInLanes(const Task<T>& task, Element<T>* panel) {
  const PanelTransform<T>& core = task.plan.in_lanes;
  const int64_t half = core.length(), lanes = task.from.lanes;
  Lines<T> from = task.from;
  for (Part<T>& part : from.part) part.count = half;
  core.loops().load(from, half, core.order(), panel);
  const Part<T>& real = from.part[0];
  for (int64_t lane = 0; lane < lanes; ++lane) {
    const T first = panel[0].part[0][lane];
    const T last = real.data[half * real.step + lane * real.lane_step];
    panel[0].part[0][lane] = first + last;
    panel[0].part[1][lane] = first - last;
  }
  core.loops().untangle(
      UntanglingOf<T>(task.transform, {panel, core.order() + 1}, half / 2,
                      half - 2, task.plan.untangling),
      lanes);
  core.Run(panel, lanes);
  core.loops().store(panel, Paired(Output(task)));
}

// Untangles the pairs that start at row `first` of the plan's factors.
template <typename T>
void UntanglePiece(const Task<T>& task, const Flow<T>& flow, int64_t first,
                   int64_t rows, int64_t lanes, Element<T>* panel) {
  const PanelLoops<T>& loops = task.plan.split.loops();
  const int64_t half = task.transform.length / 2;
  const Block low = {1 + first * kLanes<T>, rows, kLanes<T>, lanes, 1};
  const Block high = {half - low.first - (rows - 1) * kLanes<T>, rows,
                      kLanes<T>, lanes, -1};
  loops.load(Cut(flow.from, low), rows, kNaturalOrder.data(), panel);
  loops.load(Cut(flow.from, high), rows, kNaturalOrder.data(), panel + rows);
  loops.untangle(
      UntanglingOf<T>(task.transform, {panel}, rows, 2 * rows - 1,
                      {.by_lane = task.plan.untangling.by_lane + first}),
      lanes);
  const auto store = [&](const Element<T>* from, Block block) {
    loops.store(from, Cut(flow.to, block));
    if (flow.to.part[0].count < 2 * half) return;
    block.first = 2 * half - block.first;
    block.step *= -1;
    block.lane_step *= -1;
    loops.store(from, Cut(Scaled(flow.to, 1, -1), block));
  };
  store(panel + rows, high);
  store(panel, low);
}

// All of one line but its two ends, perhaps in place.
template <typename T>
absl::Status UntangleLine(const Task<T>& task, const Flow<T>& flow,
                          Workers workers) {
  const int64_t pairs = task.transform.length / 4;
  const int64_t rows = pairs / kLanes<T>, rest = pairs % kLanes<T>;
  const int64_t pieces = CeilDivide(rows, kPieceRows);
  return workers(
      pieces + (rest > 0 ? 1 : 0), kCyclesPerRow * static_cast<double>(rows),
      [&](int64_t begin, int64_t end, std::byte* scratch) {
        auto* const panel = reinterpret_cast<Element<T>*>(scratch);
        for (int64_t first = begin * kPieceRows;
             first < std::min(end * kPieceRows, rows); first += kPieceRows) {
          UntanglePiece(task, flow, first, std::min(kPieceRows, rows - first),
                        kLanes<T>, panel);
        }
        if (end > pieces) UntanglePiece(task, flow, rows, 1, rest, panel);
      });
}

template <typename T>
T& At(const Lines<T>& line, int part, int64_t i) {
  return line.part[part].data[i * line.part[part].step];
}

template <typename T>
absl::Status FromRealSplit(const Task<T>& task, T* work, Workers workers) {
  const int64_t half = task.transform.length / 2;
  Lines<T> tangled = task.to;
  for (Part<T>& part : tangled.part) part.count = half;
  STRIDA_RETURN_IF_ERROR(
      task.plan.split.Run({Paired(task.from), tangled}, work, workers));
  const Lines<T> to = Output(task);
  const T even = At(to, 0, 0), odd = At(to, 1, 0);
  At(to, 0, 0) = (even + odd) * to.part[0].scale;
  At(to, 0, half) = (even - odd) * to.part[0].scale;
  At(to, 1, 0) = At(to, 1, half) = 0;
  return UntangleLine(task, {tangled, to}, workers);
}

template <typename T>
absl::Status ToRealSplit(const Task<T>& task, T* spare, T* work,
                         Workers workers) {
  const int64_t half = task.transform.length / 2;
  const Lines<T> tangled = Interleaved(spare, half);
  const T first = At(task.from, 0, 0), last = At(task.from, 0, half);
  At(tangled, 0, 0) = first + last;
  At(tangled, 1, 0) = first - last;
  STRIDA_RETURN_IF_ERROR(UntangleLine(task, {task.from, tangled}, workers));
  return task.plan.split.Run({tangled, Paired(Output(task))}, work, workers);
}

// The Elements of work that the split transform itself needs.
template <typename T>
int64_t MiddleSize(const Task<T>& task) {
  const int64_t room = IsPaired(task.transform) ? task.transform.length / 2
                                                : task.to.part[1].count;
  const SplitTransform<T>& split = task.plan.split;
  return split.NeedsWork(room) ? split.work_size() / kLanes<T> : 0;
}

}  // namespace

template <typename T>
int64_t Task<T>::PanelSize() const {
  return std::max(plan.in_lanes.panel_size(), to.part[1].count);
}

template <typename T>
void Task<T>::RunInLanes(Element<T>* panel) const {
  if (!IsPaired(transform)) return UnpairedInLanes(*this, panel);
  if (transform.form == Form::kToReal) return ToRealInLanes(*this, panel);
  FromRealInLanes(*this, panel);
}

template <typename T>
int64_t Task<T>::SplitPanelSize() const {
  return std::max(plan.split.panel_size(), 2 * kPieceRows);
}

template <typename T>
int64_t Task<T>::WorkSize() const {
  const bool has_spare = IsPaired(transform) && transform.form == Form::kToReal;
  return MiddleSize(*this) +
         (has_spare ? CeilDivide(transform.length / 2, kLanes<T>) : 0);
}

template <typename T>
absl::Status Task<T>::RunSplit(Element<T>* work, Workers workers) const {
  const int64_t middle_size = MiddleSize(*this);
  T* const middle = middle_size > 0 ? reinterpret_cast<T*>(work) : nullptr;
  if (!IsPaired(transform)) {
    STRIDA_RETURN_IF_ERROR(
        plan.split.Run(UnpairedFlow(*this), middle, workers));
    if (transform.form == Form::kFromReal) At(to, 1, 0) = 0;
    return absl::OkStatus();
  }
  if (transform.form == Form::kFromReal) {
    return FromRealSplit(*this, middle, workers);
  }
  return ToRealSplit(*this, reinterpret_cast<T*>(work + middle_size), middle,
                     workers);
}

template struct Task<float>;
template struct Task<double>;

}  // namespace strida::fft::internal
