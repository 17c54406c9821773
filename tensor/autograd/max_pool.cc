// A window's cotangent goes to the first of its greatest elements, or to its
// first NaN.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/tensor/autograd/pieces.h"
#include "strida/tensor/autograd/rules.h"
#include "strida/tensor/autograd/volume.h"
#include "strida/tensor/backend/host.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/backend/routine.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/index.h"
#include "strida/tensor/core/layout.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/core/view_map.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/attributes.h"
#include "strida/tensor/graph/backward.h"
#include "strida/tensor/graph/build.h"
#include "strida/tensor/graph/node.h"
#include "strida/tensor/graph/primitives.h"
#include "strida/tensor/ops/arithmetic.h"
#include "strida/tensor/ops/dtypes.h"
#include "strida/tensor/ops/internal/promotion.h"
#include "strida/tensor/ops/internal/views.h"
#include "strida/tensor/ops/internal/windows.h"
#include "strida/tensor/ops/logic.h"
#include "strida/tensor/ops/manipulation.h"

namespace strida::autograd {
namespace {

using internal::Windows;

template <typename T>
bool Beats(T x, T best) {
  return !(x <= best) & !std::isnan(best);
}

template <typename T>
class HostGradient final : public backend::HostRoutine {
 public:
  HostGradient(const backend::RoutineKernel& kernel, backend::Host& host)
      : host_(host),
        volume_(graph::Decode<Windows>(kernel.attributes),
                kernel.inputs[0].shape, kernel.inputs[1].shape),
        planes_(kernel.inputs[0].shape[0] * kernel.inputs[0].shape[1]),
        halves_(Tiles(volume_.axes[0], 1) && Tiles(volume_.axes[1], 2) &&
                Tiles(volume_.axes[2], 2)) {}

  absl::Status Run(absl::Span<std::byte* const> operands) const override {
    return host_.Run(
        {planes_,
         static_cast<double>(planes_ * volume_.outputs * volume_.taps) / 2},
        [&](int64_t begin, int64_t end, std::byte* /*scratch*/) {
          for (int64_t plane = begin; plane < end; ++plane) {
            const T* x = reinterpret_cast<const T*>(operands[0]) +
                         plane * volume_.inputs;
            const T* g = reinterpret_cast<const T*>(operands[1]) +
                         plane * volume_.outputs;
            T* out = reinterpret_cast<T*>(operands[2]) + plane * volume_.inputs;
            halves_ ? RouteHalved(x, g, out) : Route(x, g, out);
          }
        });
  }

 private:
  static bool Tiles(const WindowAxis& axis, int64_t size) {
    return axis.taps == size && axis.stride == size && axis.dilation == 1 &&
           axis.before == 0 && axis.inputs == size * axis.outputs;
  }

  // The common windows, 2 by 2, in a loop that compilers vectorize.
  void RouteHalved(const T* __restrict x, const T* __restrict g,
                   T* __restrict out) const {
    const int64_t count = volume_.axes[2].outputs, width = 2 * count;
    for (int64_t line = 0; line < volume_.outputs / count; ++line) {
      for (int64_t i = 0; i < count; ++i) {
        const T a = x[2 * i], b = x[2 * i + 1];
        const T c = x[width + 2 * i], d = x[width + 2 * i + 1];
        const bool is_b = Beats(b, a), is_d = Beats(d, c);
        const bool is_below = Beats(is_d ? d : c, is_b ? b : a);
        const T whole = g[i];
        const T above = is_below ? 0 : whole, below = is_below ? whole : 0;
        out[2 * i] = is_b ? 0 : above;
        out[2 * i + 1] = is_b ? above : 0;
        out[width + 2 * i] = is_d ? 0 : below;
        out[width + 2 * i + 1] = is_d ? below : 0;
      }
      x += 2 * width, g += count, out += 2 * width;
    }
  }

  void Route(const T* x, const T* g, T* out) const {
    std::fill_n(out, volume_.inputs, T{0});
    for (int64_t z = 0; z < volume_.axes[0].outputs; ++z) {
      for (int64_t y = 0; y < volume_.axes[1].outputs; ++y) {
        for (int64_t i = 0; i < volume_.axes[2].outputs; ++i, ++g) {
          if (const int64_t at = Winner(x, z, y, i); at >= 0) out[at] += *g;
        }
      }
    }
  }

  // -1 for a window that is all padding.
  int64_t Winner(const T* x, int64_t z, int64_t y, int64_t column) const {
    const auto& [depth, height, width] = volume_.axes;
    int64_t winner = -1;
    T best = 0;
    for (int64_t i = 0; i < depth.taps; ++i) {
      for (int64_t j = 0; j < height.taps; ++j) {
        const int64_t slice = depth.Source(z, i), line = height.Source(y, j);
        if (!depth.Holds(slice) || !height.Holds(line)) continue;
        for (int64_t k = 0; k < width.taps; ++k) {
          const int64_t source = width.Source(column, k);
          if (!width.Holds(source)) continue;
          const int64_t at =
              (slice * height.inputs + line) * width.inputs + source;
          const bool wins = (winner < 0) | Beats(x[at], best);
          winner = wins ? at : winner;
          best = wins ? x[at] : best;
        }
      }
    }
    return winner;
  }

  backend::Host& host_;
  const Volume volume_;
  const int64_t planes_;
  const bool halves_;
};

absl::StatusOr<std::unique_ptr<backend::HostRoutine>> Prepare(
    const backend::RoutineKernel& kernel, backend::Host& host) {
  if (kernel.inputs[0].dtype == DType::kF64) {
    return std::make_unique<HostGradient<double>>(kernel, host);
  }
  return std::make_unique<HostGradient<float>>(kernel, host);
}

Expr Decompose(const graph::Node& call) {
  const auto windows =
      graph::Decode<Windows>(call.Get<graph::RoutineAttributes>().own);
  STRIDA_ASSIGN_OR_RETURN(const FloatInfo info, FInfo(call.dtype));
  // So that no element ties with the padding.
  const Expr padded =
      windows.Padded(Maximum(call.inputs[0], info.min), -INFINITY);
  STRIDA_ASSIGN_OR_RETURN(
      const internal::ViewMap map,
      internal::WindowMap(padded.shape(), windows.size, windows.stride,
                          windows.dilation));
  const Dims axes = internal::AxisRange(padded.rank(), map.shape.rank());
  const Expr winners = graph::Reduce(graph::Reduction::kArgMaximum,
                                     graph::View(padded, map), axes);
  const Expr taps = graph::Reshape(
      internal::Positions(Shape(windows.size).num_elements(), {}),
      windows.size);
  const Expr routed = Where(taps == ExpandDims(winners, axes),
                            ExpandDims(call.inputs[1], axes), 0);
  STRIDA_RETURN_IF_ERROR(routed.status());
  Expr sums =
      Assemble({{map.Apply(Layout::Contiguous(padded.shape())), routed}},
               padded.shape());
  for (int axis = 2; axis < padded.rank(); ++axis) {
    const int64_t before = windows.before[axis - 2];
    sums = internal::SliceAxis(sums, axis,
                               Range(before, before + call.shape[axis]));
  }
  return graph::Tuple({sums});
}

constexpr graph::Operation kOperation = {"MaxPool's gradient", Decompose};
constexpr backend::Routine kRoutine = {.name = "max_pool_gradient",
                                       .needs_dense_operands = true,
                                       .prepare_for_host = Prepare};

}  // namespace

Cotangents OfMaxPool(const Backward& backward) {
  const Expr x = internal::Widen(backward.input(0));
  return {graph::CallRoutine(
      kOperation, kRoutine, {x, internal::Widen(backward.cotangent())},
      {{x.dtype(), x.shape()}}, backward.node().attributes)[0]};
}

}  // namespace strida::autograd
