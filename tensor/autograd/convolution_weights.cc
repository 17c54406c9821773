// A routine gives partial sums [parts, groups, channels * taps, filters], each
// over some of the images. Their number depends only on the shapes, so the
// result does not depend on the threads.

#include "strida/tensor/autograd/convolution_weights.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/tensor/autograd/volume.h"
#include "strida/tensor/backend/host.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/backend/routine.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/attributes.h"
#include "strida/tensor/graph/build.h"
#include "strida/tensor/graph/matrices.h"
#include "strida/tensor/graph/node.h"
#include "strida/tensor/graph/primitives.h"
#include "strida/tensor/ops/arithmetic.h"
#include "strida/tensor/ops/internal/views.h"
#include "strida/tensor/ops/internal/windows.h"
#include "strida/tensor/ops/reduction.h"

namespace strida::autograd {
namespace {

using internal::AxisRange;
using internal::Chain;
using internal::Windows;

// Windows are copied in panels of about so many taps by so many pixels.
constexpr int64_t kPanelRows = 384;
constexpr int64_t kPanelPixels = 256;
// There are parts until there are so many tasks.
constexpr int64_t kTasks = 16;

int64_t Quotient(int64_t x, int64_t y) { return (x + y - 1) / y; }

template <typename T>
class HostGradient final : public backend::HostRoutine {
 public:
  HostGradient(const backend::RoutineKernel& kernel, backend::Host& host)
      : host_(host),
        volume_(graph::Decode<Windows>(kernel.attributes),
                kernel.inputs[0].shape, kernel.inputs[1].shape),
        images_(kernel.inputs[0].shape[0]),
        parts_(kernel.outputs[0].shape[0]),
        groups_(kernel.outputs[0].shape[1]),
        depth_(kernel.outputs[0].shape[2]),
        filters_(kernel.outputs[0].shape[3]),
        panels_(Quotient(depth_, kPanelRows)),
        rows_(Quotient(depth_, panels_)),
        width_(std::min(volume_.axes[2].outputs, kPanelPixels)),
        lines_(kPanelPixels / width_) {}

  absl::Status Run(absl::Span<std::byte* const> operands) const override {
    const auto products =
        static_cast<double>(images_ * groups_ * volume_.outputs) *
        static_cast<double>(depth_ * (filters_ + 8));
    const int64_t panel_bytes = kPanelRows * kPanelPixels * sizeof(T);
    return host_.Run({parts_ * groups_ * panels_, products / 50,
                      panel_bytes + host_.product_scratch_bytes()},
                     [&](int64_t begin, int64_t end, std::byte* scratch) {
                       for (int64_t task = begin; task < end; ++task) {
                         RunTask(task, operands, reinterpret_cast<T*>(scratch),
                                 scratch + panel_bytes);
                       }
                     });
  }

 private:
  // Neighbouring pixels of the output: whole lines, or a piece of one.
  struct Pixels {
    int64_t line, lines, column, columns;
  };

  void RunTask(int64_t task, absl::Span<std::byte* const> operands, T* panel,
               std::byte* scratch) const {
    const int64_t part = task / panels_ / groups_,
                  group = task / panels_ % groups_;
    const int64_t first = task % panels_ * rows_;
    const int64_t width = volume_.axes[2].outputs,
                  height = volume_.outputs / width;
    backend::HostProduct product = {
        .dtype = kDTypeOf<T>,
        .m = std::min(rows_, depth_ - first),
        .n = filters_,
        .c = reinterpret_cast<T*>(operands[2]) +
             (task / panels_ * depth_ + first) * filters_,
        .c_pitch = filters_};
    for (int64_t image = images_ * part / parts_;
         image < images_ * (part + 1) / parts_; ++image) {
      const int64_t block = image * groups_ + group;
      const T* x = reinterpret_cast<const T*>(operands[0]) +
                   block * (depth_ / volume_.taps) * volume_.inputs;
      const T* g = reinterpret_cast<const T*>(operands[1]) +
                   block * filters_ * volume_.outputs;
      for (int64_t line = 0; line < height; line += lines_) {
        for (int64_t column = 0; column < width; column += width_) {
          const Pixels pixels = {line, std::min(lines_, height - line), column,
                                 std::min(width_, width - column)};
          product.k = pixels.lines * pixels.columns;
          for (int64_t i = 0; i < product.m; ++i) {
            CopyTap(x, first + i, pixels, panel + i * product.k);
          }
          product.a = {panel, product.k, 1};
          product.b = {g + line * width + column, 1, volume_.outputs};
          host_.MultiplyHere(product, scratch);
          product.use = backend::HostProduct::Use::kAdd;
        }
      }
    }
  }

  // What tap `row` of the weights meets at each of `pixels`.
  void CopyTap(const T* x, int64_t row, const Pixels& pixels, T* out) const {
    const auto& [depth, height, width] = volume_.axes;
    const T* plane = x + row / volume_.taps * volume_.inputs;
    const int64_t tap = row % volume_.taps, outer = tap / width.taps;
    const int64_t start = width.Source(pixels.column, tap % width.taps);
    const auto columns_before = [&](int64_t source) {
      return std::clamp<int64_t>(Quotient(source - start, width.stride), 0,
                                 pixels.columns);
    };
    const int64_t begin = columns_before(0), end = columns_before(width.inputs);
    const int64_t depth_tap = outer / height.taps,
                  height_tap = outer % height.taps;
    std::fill_n(out, pixels.lines * pixels.columns, T{0});
    if (begin >= end) return;
    int64_t z = pixels.line / height.outputs, y = pixels.line % height.outputs;
    for (int64_t line = 0; line < pixels.lines; ++line, out += pixels.columns) {
      const int64_t slice = depth.Source(z, depth_tap),
                    source = height.Source(y, height_tap);
      if (++y == height.outputs) y = 0, ++z;
      if (!depth.Holds(slice) || !height.Holds(source)) continue;
      const T* from = plane + ((slice * height.inputs + source) * width.inputs +
                               start + begin * width.stride);
      if (width.stride == 1) {
        std::copy_n(from, end - begin, out + begin);
      } else {
        for (int64_t i = begin; i < end; ++i)
          out[i] = from[(i - begin) * width.stride];
      }
    }
  }

  backend::Host& host_;
  const Volume volume_;
  const int64_t images_, parts_, groups_, depth_, filters_;
  const int64_t panels_, rows_, width_, lines_;
};

absl::StatusOr<std::unique_ptr<backend::HostRoutine>> Prepare(
    const backend::RoutineKernel& kernel, backend::Host& host) {
  if (kernel.inputs[0].dtype == DType::kF64) {
    return std::make_unique<HostGradient<double>>(kernel, host);
  }
  return std::make_unique<HostGradient<float>>(kernel, host);
}

// Copies each window into a column, and leaves the whole sum to the first part.
Expr Decompose(const graph::Node& call) {
  const auto windows =
      graph::Decode<Windows>(call.Get<graph::RoutineAttributes>().own);
  const int rank = windows.rank();
  const int64_t images = call.inputs[0].shape()[0], groups = call.shape[1];
  const Expr columns = graph::Reshape(
      internal::Arrange(windows.Unfold(windows.Padded(call.inputs[0], 0)),
                        Chain({{0, 1},
                               AxisRange(rank + 2, 2 * rank + 2),
                               AxisRange(2, rank + 2)})),
      {images, groups, call.shape[2], -1});
  const Expr g =
      graph::Reshape(call.inputs[1], {images, groups, call.shape[3], -1});
  const Expr sum =
      Sum(graph::Product(columns, graph::Transposed(g)), 0, /*keepdims=*/true);
  return graph::Tuple({internal::Bordered(sum, 0, 0, call.shape[0] - 1, 0)});
}

constexpr graph::Operation kOperation = {"Conv's gradient", Decompose};
constexpr backend::Routine kRoutine = {.name = "conv_weight_gradient",
                                       .needs_dense_operands = true,
                                       .prepare_for_host = Prepare};

}  // namespace

Expr WeightGradient(const Expr& x, const Expr& g, int64_t groups,
                    const Windows& windows) {
  STRIDA_RETURN_IF_ERROR(graph::CheckOperands({x, g}));
  const int64_t channels = x.shape()[1] / groups,
                filters = g.shape()[1] / groups;
  const int64_t depth = channels * Shape(windows.size).num_elements();
  const int64_t parts = std::min(
      x.shape()[0], Quotient(kTasks, groups * Quotient(depth, kPanelRows)));
  const Expr sums =
      graph::CallRoutine(kOperation, kRoutine, {x, g},
                         {{g.dtype(), {parts, groups, depth, filters}}},
                         graph::Encode(windows))[0];
  return graph::Reshape(graph::Transposed(Sum(sums, 0)),
                        Chain({{groups * filters, channels}, windows.size}));
}

}  // namespace strida::autograd
