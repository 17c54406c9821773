// Pooling over regions of images. How many pixels a region covers depends on
// the data, so the host lists them, and the device gathers and pools them.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/onnx/runtime/call.h"
#include "strida/onnx/runtime/datum.h"
#include "strida/onnx/runtime/operators/common.h"
#include "strida/onnx/runtime/operators/table.h"
#include "strida/tensor/ops.h"

namespace strida::onnx::internal {
namespace {

// How many elements are gathered at once, unless one region's channel has more.
constexpr int64_t kMostGathered = int64_t{1} << 20;

// A row or a column that a bin reads. One of no weight reads nothing.
struct Tap {
  int64_t index;
  double weight;
};

// Along one axis, the taps of each bin in turn.
struct Side {
  int64_t taps_per_bin;
  std::vector<Tap> taps;
};

struct Region {
  int64_t image;
  Side sides[2];
};

// The bins of `regions`, as [regions, bins..., channels], where each has room
// for so many `taps` along an axis. `pixels` is [images, size..., channels].
Expr PoolTogether(Call& call, const Expr& pixels,
                  absl::Span<const Region> regions, const Ints& bins,
                  const Ints& taps, bool takes_maximum) {
  const auto count = static_cast<int64_t>(regions.size());
  std::vector<Expr> indices = {
      call.Table<int64_t>({count, 1, 1, 1, 1}, [&](int64_t* out) {
        for (const Region& region : regions) *out++ = region.image;
      })};
  Expr weight = 1;
  for (const int axis : {0, 1}) {
    Dims shape = {count, 1, 1, 1, 1};
    shape[1 + axis] = bins[axis];
    shape[3 + axis] = taps[axis];
    // Spare room repeats a tap, which then adds nothing to a sum.
    const auto for_each = [&](auto use) {
      for (const Region& region : regions) {
        const auto& [own, list] = region.sides[axis];
        for (int64_t i = 0; i < bins[axis] * taps[axis]; ++i) {
          const int64_t place = i % taps[axis];
          const Tap& tap = list[i / taps[axis] * own + place % own];
          use(tap.index, place < own || takes_maximum ? tap.weight : 0);
        }
      }
    };
    indices.push_back(call.Table<int64_t>(shape, [&](int64_t* out) {
      for_each([&](int64_t index, double) { *out++ = index; });
    }));
    const auto weights = [&]<typename T>(T) {
      return call.Table<T>(shape, [&](T* out) {
        for_each([&](int64_t, double w) { *out++ = static_cast<T>(w); });
      });
    };
    weight =
        weight * (pixels.dtype() == DType::kF64 ? weights(0.0) : weights(0.0F));
  }
  weight = ExpandDims(weight, -1);
  const Expr terms = Where(weight == 0, 0, Gather(pixels, indices) * weight);
  return takes_maximum ? Max(terms, {3, 4}) : Sum(terms, {3, 4});
}

// Pools the first input, a few regions at a time so that memory stays small.
Outputs PoolRegions(Call& call, int64_t count, const Ints& bins,
                    bool takes_maximum,
                    absl::FunctionRef<Region(int64_t)> region_at) {
  const Expr x = call[0];
  if (x.rank() != 4 || CountFrom(x, 2) == 0)
    return Invalid("an input of shape ", x.shape(), " has no images");
  if (bins.size() != 2 || bins[0] < 1 || bins[1] < 1)
    return Invalid("the pooled shape is not of two positive numbers");
  call.Steps(std::max(bins[0], bins[1]));
  STRIDA_RETURN_IF_ERROR(call.RequireRunner().status());
  STRIDA_RETURN_IF_ERROR(call.status());
  STRIDA_ASSIGN_OR_RETURN(const Tensor<> pixels, Eval(MoveAxis(x, 1, -1)));
  STRIDA_ASSIGN_OR_RETURN(
      Tensor<> result,
      Empty({count, x.shape()[1], bins[0], bins[1]}, x.dtype(), call.device()));
  const double per_tap = static_cast<double>(CountFrom(result, 1));
  std::vector<Region> group;
  Ints taps = {0, 0};
  const auto flush = [&](int64_t end) -> absl::Status {
    const Index rows = Range(end - std::ssize(group), end);
    const int64_t width = std::max<int64_t>(
        kMostGathered / (bins[0] * taps[0]) / (bins[1] * taps[1]), 1);
    for (int64_t first = 0; first < x.shape()[1]; first += width) {
      const Range channels(first, first + width);
      const Expr pooled =
          PoolTogether(call, Slice(pixels, {kEllipsis, channels}), group, bins,
                       taps, takes_maximum);
      STRIDA_RETURN_IF_ERROR(Assign(result.Mut().Slice({rows, channels}),
                                    MoveAxis(pooled, -1, 1)));
    }
    group.clear();
    taps = {0, 0};
    return absl::OkStatus();
  };
  for (int64_t i = 0; i < count; ++i) {
    Region region = region_at(i);
    STRIDA_RETURN_IF_ERROR(call.status());
    if (region.image < 0 || region.image >= x.shape()[0])
      return Invalid("region ", i, " is of image ", region.image);
    const auto grown = [&](int axis) {
      return std::max(taps[axis], region.sides[axis].taps_per_bin);
    };
    if (!group.empty() && per_tap * static_cast<double>(grown(0) * grown(1)) *
                                  static_cast<double>(group.size() + 1) >
                              kMostGathered) {
      STRIDA_RETURN_IF_ERROR(flush(i));
    }
    taps = {grown(0), grown(1)};
    group.push_back(std::move(region));
  }
  if (!group.empty()) STRIDA_RETURN_IF_ERROR(flush(count));
  return Expr(result);
}

// The regions, each of `width` finite numbers.
absl::StatusOr<Floats> ReadRegions(Call& call, int64_t width) {
  if (call[1].rank() != 2 || call[1].shape()[1] != width)
    return Invalid("the regions have shape ", call[1].shape());
  STRIDA_ASSIGN_OR_RETURN(const TensorView<> tensor, call.OnHost(1));
  STRIDA_ASSIGN_OR_RETURN(Floats numbers, ReadAs<double>(tensor));
  if (!std::ranges::all_of(numbers,
                           [](double x) { return std::abs(x) < 1e15; }))
    return Invalid("a region's corner is not finite");
  return numbers;
}

// `side` with as few taps as give the same result: a sum adds the weights of
// each pixel, and a maximum needs only one tap that reads nothing.
Side Compacted(const Side& side, int64_t bins, bool averages) {
  std::vector<std::vector<Tap>> lists(bins);
  for (int64_t i = 0; i < std::ssize(side.taps); ++i) {
    const Tap& tap = side.taps[i];
    std::vector<Tap>& list = lists[i / side.taps_per_bin];
    // Taps rise in pairs, so a like one is among the last two.
    const auto like = std::find_if(
        list.end() - std::min<int64_t>(std::ssize(list), 2), list.end(),
        [&](const Tap& other) {
          return averages ? other.index == tap.index || tap.weight == 0
                          : other.weight == 0 && tap.weight == 0;
        });
    if (like == list.end()) {
      list.push_back(tap);
    } else {
      like->weight += tap.weight;
    }
  }
  Side compact = {1, {}};
  for (const std::vector<Tap>& list : lists)
    compact.taps_per_bin =
        std::max<int64_t>(compact.taps_per_bin, std::ssize(list));
  for (std::vector<Tap>& list : lists) {
    list.resize(compact.taps_per_bin,
                averages || list.empty() ? Tap{} : Tap(list[0]));
    compact.taps.insert(compact.taps.end(), list.begin(), list.end());
  }
  return compact;
}

// Each bin has a grid of points, and each point the two pixels around it.
Side AlignedSide(Call& call, double start, double size, int64_t bins,
                 int64_t extent, bool averages) {
  const double width = size / static_cast<double>(bins);
  const int64_t ratio = call.Int("sampling_ratio");
  const double grid = ratio > 0 ? static_cast<double>(ratio) : std::ceil(width);
  if (!(grid >= 1)) return {1, std::vector<Tap>(bins)};
  const int64_t points = call.Steps(
      static_cast<int64_t>(std::min(grid * static_cast<double>(bins), 1e18)));
  Side side = {2 * points / bins, {}};
  const auto last = static_cast<double>(extent - 1);
  for (int64_t i = 0; i < points; ++i) {
    const double at = start + (static_cast<double>(i) + 0.5) * width / grid;
    const bool is_inside = at >= -1 && at <= last + 1;
    const double share = !is_inside ? 0 : averages ? 1 / grid : 1;
    const double within = is_inside ? std::clamp(at, 0.0, last) : 0;
    const auto low = static_cast<int64_t>(within);
    const double past = within - static_cast<double>(low);
    side.taps.push_back({low, share * (1 - past)});
    side.taps.push_back({std::min(low + 1, extent - 1), share * past});
  }
  return Compacted(side, bins, averages);
}

Outputs AlignRegions(Call& call) {
  STRIDA_ASSIGN_OR_RETURN(const Floats corners, ReadRegions(call, 4));
  const Ints images = call.ReadInts(2);
  if (images.size() * 4 != corners.size())
    return Invalid("the regions and batch_indices differ in length");
  const bool averages = call.Choice("mode", {"avg", "max"}) == 0;
  const bool is_centered =
      call.Choice("coordinate_transformation_mode",
                  {"half_pixel", "output_half_pixel"}) == 0 &&
      call.opset() >= 16;
  const double scale = call.Float("spatial_scale", 1);
  const Ints bins = {call.Int("output_height", 1), call.Int("output_width", 1)};
  return PoolRegions(call, std::ssize(images), bins, !averages, [&](int64_t i) {
    Region region = {images[i], {}};
    for (const int axis : {0, 1}) {
      const double start = corners[4 * i + 1 - axis] * scale;
      const double size = corners[4 * i + 3 - axis] * scale - start;
      region.sides[axis] =
          AlignedSide(call, is_centered ? start - 0.5 : start,
                      is_centered ? size : std::max(size, 1.0), bins[axis],
                      call.Dim(call[0], 2 + axis), averages);
    }
    return region;
  });
}

// Each bin has the whole pixels that it touches. The arithmetic is f32's, on
// whose rounding those depend.
Side WholeSide(Call& call, float first, float last, int64_t bins,
               int64_t extent) {
  const float width =
      std::max(last - first + 1, 1.0F) / static_cast<float>(bins);
  const auto clip = [&](float offset) {
    const double at = double{first} + offset;
    return static_cast<int64_t>(
        at > 0 ? std::min(at, static_cast<double>(extent)) : 0);
  };
  const auto begin = [&](int64_t i) {
    return clip(std::floor(static_cast<float>(i) * width));
  };
  const auto end = [&](int64_t i) {
    return clip(std::ceil(static_cast<float>(i + 1) * width));
  };
  Side side = {1, {}};
  for (int64_t i = 0; i < bins; ++i)
    side.taps_per_bin = std::max(side.taps_per_bin, end(i) - begin(i));
  const int64_t count = call.Steps(call.Steps(side.taps_per_bin) * bins);
  for (int64_t n = 0; n < count; ++n) {
    const int64_t i = n / side.taps_per_bin;
    side.taps.push_back(
        end(i) <= begin(i)
            ? Tap{}
            : Tap{std::min(begin(i) + n % side.taps_per_bin, end(i) - 1), 1});
  }
  return side;
}

Outputs PoolWholeRegions(Call& call) {
  STRIDA_ASSIGN_OR_RETURN(const Floats rows, ReadRegions(call, 5));
  const auto scale = static_cast<float>(call.Float("spatial_scale", 1));
  const Ints bins = call.Get<Ints>("pooled_shape");
  return PoolRegions(call, std::ssize(rows) / 5, bins, true, [&](int64_t i) {
    const auto corner = [&](int which) {
      return std::round(static_cast<float>(rows[5 * i + which]) * scale);
    };
    Region region = {static_cast<int64_t>(rows[5 * i]), {}};
    for (const int axis : {0, 1}) {
      region.sides[axis] = WholeSide(call, corner(2 - axis), corner(4 - axis),
                                     bins[axis], call.Dim(call[0], 2 + axis));
    }
    return region;
  });
}

constexpr Operator kOperators[] = {
    {"MaxRoiPool", 1, 2, 2, "pooled_shape! spatial_scale",
     RoundedOnce<PoolWholeRegions>, kRunsAlone},
    {"RoiAlign", 10, 3, 3,
     "coordinate_transformation_mode mode output_height output_width "
     "sampling_ratio spatial_scale",
     RoundedOnce<AlignRegions>, kRunsAlone},
};

}  // namespace

Family RegionOperators() { return kOperators; }

}  // namespace strida::onnx::internal
