#include "strida/tensor/fft/host/split_transform.h"

#include <algorithm>
#include <complex>
#include <cstddef>
#include <cstdint>

#include "absl/status/status.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/fft/host/chirp.h"
#include "strida/tensor/fft/host/lines.h"
#include "strida/tensor/fft/host/method.h"
#include "strida/tensor/fft/host/panel.h"
#include "strida/tensor/fft/host/tables.h"
#include "strida/tensor/fft/lengths.h"

namespace strida::fft::internal {
namespace {

// The lanes of panel `number` of a matrix with that many rows and columns.
template <typename T>
Block ColumnsOf(int64_t number, int64_t rows, int64_t columns, int64_t pitch) {
  const int64_t first = number * kLanes<T>;
  return {first, rows, pitch, std::min(kLanes<T>, columns - first), 1};
}

// Gives `whole` the rows of `block` that `line` has all of, and then gives
// `rest` the part, the row, the lane and the number for each that is left.
template <typename T, typename Whole, typename Rest>
void VisitClipped(const Lines<T>& line, Block block, const Whole& whole,
                  const Rest& rest) {
  const int64_t rows = block.count;
  for (const Part<T>& part : line.part) {
    if (part.count == 0) continue;
    const int64_t room = part.count - block.first - block.lanes + block.step;
    if (room < block.count * block.step) {
      block.count = std::max<int64_t>(room, 0) / block.step;
    }
  }
  whole(Cut(line, block));
  for (int p = 0; p < 2; ++p) {
    const Part<T>& part = line.part[p];
    for (int64_t row = block.count; row < rows; ++row) {
      const int64_t first = block.first + row * block.step;
      if (first >= part.count) break;
      const int64_t lanes = std::min(block.lanes, part.count - first);
      for (int64_t lane = 0; lane < lanes; ++lane) {
        rest(p, row, lane, part.data[(first + lane) * part.step]);
      }
    }
  }
}

template <typename T>
void LoadClipped(const PanelLoops<T>& loops, const Lines<T>& line,
                 const Block& block, const uint32_t* order, Element<T>* panel) {
  VisitClipped(
      line, block,
      [&](const Lines<T>& from) {
        loops.load(from, block.count, order, panel);
      },
      [&](int p, int64_t row, int64_t lane, T number) {
        panel[order[row]].part[p][lane] = number;
      });
}

template <typename T>
void StoreClipped(const PanelLoops<T>& loops, const Element<T>* panel,
                  const Lines<T>& line, const Block& block) {
  VisitClipped(
      line, block, [&](const Lines<T>& to) { loops.store(panel, to); },
      [&](int p, int64_t row, int64_t lane, T& number) {
        number = panel[row].part[p][lane] * line.part[p].scale + 0;
      });
}

// `count` numbers, row by row, as the panels of a matrix.
template <typename T>
absl::Status InPanels(const std::complex<double>* numbers, int64_t count,
                      int64_t columns, Tables& tables, Element<T>*& panels) {
  const int64_t rows = CeilDivide(count, columns);
  STRIDA_ASSIGN_OR_RETURN(
      panels, tables.New<Element<T>>(CeilDivide(columns, kLanes<T>) * rows));
  for (int64_t row = 0, i = 0; row < rows; ++row) {
    for (int64_t column = 0; column < columns && i < count; ++column, ++i) {
      SetLane(panels[column / kLanes<T> * rows + row], column % kLanes<T>,
              numbers[i]);
    }
  }
  return absl::OkStatus();
}

}  // namespace

template <typename T>
absl::Status SplitTransform<T>::Prepare(int64_t length, const Split& split,
                                        int64_t simd_targets, Tables& tables) {
  length_ = length;
  split_ = split;
  const int64_t rows = split.rows, size = rows * split.columns;
  STRIDA_RETURN_IF_ERROR(first_.Prepare(rows, simd_targets, tables));
  STRIDA_RETURN_IF_ERROR(second_.Prepare(split.columns, simd_targets, tables));
  const int64_t panels = CeilDivide(split.columns, kLanes<T>);
  STRIDA_ASSIGN_OR_RETURN(panel_twiddles_,
                          tables.New<std::complex<T>>(panels * rows));
  STRIDA_ASSIGN_OR_RETURN(lane_twiddles_, tables.New<Element<T>>(rows));
  for (int64_t panel = 0; panel < panels; ++panel) {
    for (int64_t row = 0; row < rows; ++row) {
      panel_twiddles_[panel * rows + row] =
          std::complex<T>(Root(panel * kLanes<T> * row, size));
    }
  }
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t lane = 0; lane < std::min(kLanes<T>, split.columns); ++lane) {
      SetLane(lane_twiddles_[row], lane, Root(lane * row, size));
    }
  }
  return size == length ? absl::OkStatus() : PrepareChirp(simd_targets, tables);
}

template <typename T>
absl::Status SplitTransform<T>::PrepareChirp(int64_t simd_targets,
                                             Tables& tables) {
  const int64_t size = split_.rows * split_.columns;
  STRIDA_ASSIGN_OR_RETURN(const Chirp exact,
                          Chirp::Create(length_, size, simd_targets));
  chirp_rows_ = CeilDivide(length_, split_.columns);
  STRIDA_RETURN_IF_ERROR(
      InPanels(exact.chirp, length_, split_.columns, tables, chirp_));
  return InPanels(exact.spectrum, size, split_.rows, tables, spectrum_);
}

template <typename T>
int64_t SplitTransform<T>::panel_size() const {
  return std::max(first_.panel_size(),
                  second_.panel_size() * (chirp_ != nullptr ? 2 : 1));
}

// An odd number of Elements, so that a column spreads over the caches' sets.
template <typename T>
int64_t SplitTransform<T>::pitch() const {
  return (CeilDivide(split_.rows, kLanes<T>) | 1) * kLanes<T>;
}

template <typename T>
Factors<T> SplitTransform<T>::Twiddles(int64_t panel) const {
  return {panel == 0 ? nullptr : panel_twiddles_ + panel * split_.rows,
          lane_twiddles_};
}

template <typename T>
Block SplitTransform<T>::Columns(int64_t panel) const {
  return ColumnsOf<T>(panel, split_.rows, split_.columns, split_.columns);
}

template <typename T>
Lines<T> SplitTransform<T>::MiddleRows(const Middle& middle,
                                       int64_t panel) const {
  const Block columns = Columns(panel);
  return Cut(middle.line, {columns.first * middle.pitch, split_.rows, 1,
                           columns.lanes, middle.pitch});
}

template <typename T>
void SplitTransform<T>::RunFirst(const Flow<T>& flow, const Middle& middle,
                                 int64_t number, Element<T>* panel) const {
  const Block block = Columns(number);
  const Sequence<T> inputs = {panel, first_.order()};
  LoadClipped(loops(), flow.from, block, inputs.order, panel);
  if (number == 0 && flow.halved_part >= 0) {
    Halve(inputs[0], flow.halved_part, 1);
  }
  if (chirp_ != nullptr) {
    loops().multiply(inputs, {.by_lane = chirp_ + number * chirp_rows_}, inputs,
                     chirp_rows_, block.lanes);
  }
  first_.Run(panel, block.lanes);
  loops().multiply({panel}, Twiddles(number), {panel}, block.count,
                   block.lanes);
  loops().store(panel, MiddleRows(middle, number));
}

template <typename T>
void SplitTransform<T>::RunSecond(const Flow<T>& flow, const Middle& middle,
                                  int64_t number, Element<T>* panel) const {
  Block block = ColumnsOf<T>(number, split_.columns, split_.rows, middle.pitch);
  const Lines<T> columns = Cut(middle.line, block);
  loops().load(columns, block.count, second_.order(), panel);
  second_.Run(panel, block.lanes);
  if (chirp_ == nullptr) {
    block.step = split_.rows;
    return StoreClipped(loops(), panel, flow.to, block);
  }
  // The inverse transform starts here, and takes the sweeps in reverse.
  Element<T>* const other = panel + block.count;
  loops().multiply(
      {panel}, {.by_lane = spectrum_ + number * block.count},
      {.panel = other, .order = second_.order(), .is_swapped = true},
      block.count, block.lanes);
  second_.Run(other, block.lanes);
  loops().store(other, columns);
}

template <typename T>
void SplitTransform<T>::RunThird(const Flow<T>& flow, const Middle& middle,
                                 int64_t number, Element<T>* panel) const {
  const Block block = Columns(number);
  const Sequence<T> inputs = {panel, first_.order()};
  loops().load(MiddleRows(middle, number), block.count, inputs.order, panel);
  loops().multiply(inputs, Twiddles(number), inputs, block.count, block.lanes);
  first_.Run(panel, block.lanes);
  loops().multiply({.panel = panel, .is_swapped = true},
                   {.by_lane = chirp_ + number * chirp_rows_}, {panel},
                   chirp_rows_, block.lanes);
  StoreClipped(loops(), panel, flow.to, block);
}

template <typename T>
absl::Status SplitTransform<T>::Run(const Flow<T>& flow, T* work,
                                    Workers workers) const {
  Middle middle = {flow.to, split_.rows};
  if (work != nullptr) middle = {Interleaved(work, work_size()), pitch()};
  for (Part<T>& part : middle.line.part) part.scale = 1;
  const auto sweep = [&](auto run, int64_t columns) {
    return workers(CeilDivide(columns, kLanes<T>),
                   split_.cost / (chirp_ != nullptr ? 3 : 2),
                   [&](int64_t begin, int64_t end, std::byte* scratch) {
                     for (int64_t number = begin; number < end; ++number) {
                       (this->*run)(flow, middle, number,
                                    reinterpret_cast<Element<T>*>(scratch));
                     }
                   });
  };
  STRIDA_RETURN_IF_ERROR(sweep(&SplitTransform::RunFirst, split_.columns));
  STRIDA_RETURN_IF_ERROR(sweep(&SplitTransform::RunSecond, split_.rows));
  if (chirp_ == nullptr) return absl::OkStatus();
  return sweep(&SplitTransform::RunThird, split_.columns);
}

template class SplitTransform<float>;
template class SplitTransform<double>;

}  // namespace strida::fft::internal
