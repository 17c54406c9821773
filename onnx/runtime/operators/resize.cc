// Resize, one axis after another: the host works out which elements each output
// reads and their weights, and the device gathers and sums them.

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "strida/onnx/runtime/call.h"
#include "strida/onnx/runtime/datum.h"
#include "strida/onnx/runtime/operators/common.h"
#include "strida/onnx/runtime/operators/table.h"
#include "strida/tensor/ops.h"

namespace strida::onnx::internal {
namespace {

enum Mode : uint8_t { kNearest, kLinear, kCubic };
enum Mapping : uint8_t {
  kHalfPixel,
  kSymmetric,
  kPytorch,
  kCorners,
  kAsymmetric,
  kTfNearest,
  kCrop
};

// Before opset 11, enlarging rounded down and shrinking up.
enum Rounding : uint8_t { kHalfDown, kHalfUp, kDown, kUp, kEarly };

// The most weights along one axis.
constexpr double kMaxWeights = 1 << 27;

struct AxisScale {
  int axis;
  int64_t from, to;
  double scale;
  double error;  // The most that rounding changed `scale` by, relative to it.
  double roi_start = 0, roi_end = 1;

  // The multiple of a half that `x`, which came from the scale, is but for that
  // rounding; or else `x`. So 10 times 0.7F is 7, as its author meant.
  double Snap(double x) const {
    const double nearest = std::round(2 * x) / 2;
    return std::abs(x - nearest) <= error * (std::abs(x) + 1) ? nearest : x;
  }
};

struct Method {
  explicit Method(Call& call)
      : mode(static_cast<Mode>(
            call.Choice("mode", {"nearest", "linear", "cubic"}))),
        mapping(static_cast<Mapping>(
            call.Choice("coordinate_transformation_mode",
                        {"half_pixel", "half_pixel_symmetric",
                         "pytorch_half_pixel", "align_corners", "asymmetric",
                         "tf_half_pixel_for_nn", "tf_crop_and_resize"}))),
        rounding(static_cast<Rounding>(call.Choice(
            "nearest_mode",
            {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"}))),
        cubic_a(call.Float("cubic_coeff_a", -0.75)),
        antialias(call.Flag("antialias")),
        exclude_outside(call.Flag("exclude_outside")) {
    if (call.opset() >= 11) return;
    mapping = kAsymmetric;
    rounding = kEarly;
  }

  // Where in the input the output's element `i` lies.
  double Source(const AxisScale& s, double i) const {
    const auto from = static_cast<double>(s.from);
    const auto to = static_cast<double>(s.to);
    const double exact = s.Snap(s.scale * from);
    const double centered = (i + 0.5) / s.scale - 0.5;
    const double along = to == 1 ? 0.5 : i / (to - 1);
    switch (mapping) {
      case kSymmetric:
        return centered + from / 2 * (1 - to / exact);
      case kPytorch:
        return to == 1 ? 0 : centered;
      case kCorners:
        return to == 1 ? 0 : i * (from - 1) / (to - 1);
      case kAsymmetric:
        return i / s.scale;
      case kTfNearest:
        return centered + 0.5;
      case kCrop:
        return (s.roi_start + along * (s.roi_end - s.roi_start)) * (from - 1);
      default:
        return centered;
    }
  }

  double Nearest(const AxisScale& s, double source) const {
    const double x = s.Snap(source);
    if (rounding == kEarly) return s.scale < 1 ? std::ceil(x) : std::floor(x);
    const double choices[] = {std::ceil(x - 0.5), std::floor(x + 0.5),
                              std::floor(x), std::ceil(x)};
    return choices[rounding];
  }

  double Weight(double distance) const {
    const double d = std::abs(distance);
    if (mode != kCubic) return mode == kNearest ? 1 : std::max(1 - d, 0.0);
    if (d <= 1) return ((cubic_a + 2) * d - (cubic_a + 3)) * d * d + 1;
    return d < 2 ? (((d - 5) * d + 8) * d - 4) * cubic_a : 0;
  }

  Mode mode;
  Mapping mapping;
  Rounding rounding;
  double cubic_a;
  bool antialias, exclude_outside;
};

// The elements that each output reads along one axis, as [taps, outputs].
class Filter {
 public:
  Filter(const Method& method, const AxisScale& s)
      : method_(method),
        s_(s),
        // Antialiasing stretches the filter when shrinking.
        squeeze_(method.antialias ? std::min(s.scale, 1.0) : 1),
        reach_(std::ceil(static_cast<int>(method.mode) / squeeze_)),
        last_(static_cast<double>(s.from - 1)) {}

  double width() const { return std::max(2 * reach_, 1.0); }

  Expr Indices(Call& call) const {
    return call.Table<int64_t>({taps(), s_.to}, [&](int64_t* indices) {
      for (int64_t i = 0; i < s_.to; ++i) {
        if (!std::isfinite(Source(i))) {
          return call.Fail("the region or a scale is not finite");
        }
        for (int64_t tap = 0; tap < taps(); ++tap) {
          indices[tap * s_.to + i] =
              static_cast<int64_t>(std::max(std::min(At(i, tap), last_), 0.0));
        }
      }
    });
  }

  template <typename T>
  Expr Weights(Call& call) const {
    return call.Table<T>({taps(), s_.to}, [&](T* weights) {
      for (int64_t i = 0; i < s_.to; ++i) {
        double total = 0;
        for (int64_t tap = 0; tap < taps(); ++tap) total += Weight(i, tap);
        for (int64_t tap = 0; tap < taps(); ++tap) {
          weights[tap * s_.to + i] =
              static_cast<T>(Weight(i, tap) / (total != 0 ? total : 1));
        }
      }
    });
  }

  // Which outputs lie within the input.
  Expr Inside(Call& call) const {
    return call.Table<bool>(s_.to, [&](bool* inside) {
      for (int64_t i = 0; i < s_.to; ++i) inside[i] = IsInside(Source(i));
    });
  }

 private:
  int64_t taps() const { return static_cast<int64_t>(width()); }
  bool IsInside(double at) const { return at >= 0 && at <= last_; }
  double Source(int64_t i) const {
    return method_.Source(s_, static_cast<double>(i));
  }
  double At(int64_t i, int64_t tap) const {
    if (method_.mode == kNearest) return method_.Nearest(s_, Source(i));
    return std::floor(Source(i)) - reach_ + 1 + static_cast<double>(tap);
  }
  double Weight(int64_t i, int64_t tap) const {
    const double at = At(i, tap);
    if (method_.exclude_outside && !IsInside(at)) return 0;
    return method_.Weight((at - Source(i)) * squeeze_);
  }

  const Method& method_;
  const AxisScale& s_;
  const double squeeze_, reach_, last_;
};

Expr ResizeAxis(Call& call, const Method& method, const Expr& x,
                const AxisScale& s) {
  const Filter filter(method, s);
  if (!(filter.width() * std::max(static_cast<double>(s.to), 1.0) <=
        kMaxWeights)) {
    return Invalid("resizing an axis of ", s.from, " to ", s.to,
                   " needs too many weights");
  }
  Expr y = Take(x, filter.Indices(call), s.axis);
  STRIDA_RETURN_IF_ERROR(y.status());
  if (method.mode == kNearest) {
    y = Squeeze(y, s.axis);
  } else {
    const Expr weights = x.dtype() == DType::kF64 ? filter.Weights<double>(call)
                                                  : filter.Weights<float>(call);
    y = Sum(y * WithTrailingOnes(weights, y.rank() - s.axis), s.axis);
  }
  if (method.mapping != kCrop) return y;
  return Where(AlongAxis(filter.Inside(call), s.axis, y.rank()), y,
               FullLike(y, call.Float("extrapolation_value", 0)));
}

// Makes the scales one, so that the result fits in or covers the sizes.
void KeepAspectRatio(std::vector<AxisScale>& scales, bool fits_inside) {
  double scale = fits_inside ? INFINITY : 0;
  for (const AxisScale& s : scales) {
    scale = fits_inside ? std::min(scale, s.scale) : std::max(scale, s.scale);
  }
  for (AxisScale& s : scales) {
    s.scale = scale;
    s.to = static_cast<int64_t>(
        std::min(s.Snap(scale * static_cast<double>(s.from)) + 0.5, 0x1p62));
  }
}

// Whether an f32 uses its low bits, as 0.7 does and 1.5 or 256 do not.
bool IsRounded(double scale) {
  return (std::bit_cast<uint64_t>(scale) >> 29 & 0xfff) != 0;
}

absl::StatusOr<std::vector<AxisScale>> ScalesOf(Call& call, const Expr& x,
                                                const Method& method) {
  const bool is_early = call.opset() < 11;
  const Floats factors = call.Get("scales", call.ReadFloats(is_early ? 1 : 2));
  const Ints sizes = call.ReadInts(3);
  const Ints axes = call.Get("axes", AxesFrom(0, x.rank()));
  const Floats roi = method.mapping == kCrop ? call.ReadFloats(1) : Floats();
  if ((sizes.empty() ? factors.size() : sizes.size()) != axes.size() ||
      (method.mapping == kCrop && roi.size() != 2 * axes.size())) {
    return Invalid("the scales, sizes or region do not suit ", axes.size(),
                   " axes");
  }
  std::vector<AxisScale> scales;
  for (size_t i = 0; i < axes.size(); ++i) {
    AxisScale s{call.Axis(axes[i], x.rank()), call.Dim(x, axes[i])};
    const auto from = static_cast<double>(s.from);
    s.scale =
        !sizes.empty()
            ? (sizes[i] == s.from ? 1 : static_cast<double>(sizes[i]) / from)
            : factors[i];
    s.error = sizes.empty() && IsRounded(s.scale) ? 0x1p-24 : 0x1p-50;
    if (!(s.scale >= 0 && s.scale * from < 0x1p62))
      return Invalid("a scale is ", s.scale);
    s.to =
        sizes.empty() ? static_cast<int64_t>(s.Snap(s.scale * from)) : sizes[i];
    if (s.to < 0) return Invalid("a size is ", s.to);
    if (!roi.empty()) {
      s.roi_start = roi[i];
      s.roi_end = roi[axes.size() + i];
    }
    scales.push_back(s);
  }
  const int policy = call.Choice("keep_aspect_ratio_policy",
                                 {"stretch", "not_larger", "not_smaller"});
  if (policy != 0 && !sizes.empty()) KeepAspectRatio(scales, policy == 1);
  return scales;
}

Outputs Resize(Call& call) {
  const Method method(call);
  const DType dtype = call[0].dtype();
  const bool is_exact = method.mode == kNearest || dtype == DType::kF64;
  Expr y = is_exact ? call[0] : AsType(call[0], DType::kF32);
  STRIDA_ASSIGN_OR_RETURN(const std::vector<AxisScale> scales,
                          ScalesOf(call, y, method));
  STRIDA_RETURN_IF_ERROR(call.status());
  for (const AxisScale& s : scales) {
    if (s.scale == 1 && s.roi_start == 0 && s.roi_end == 1) continue;
    y = ResizeAxis(call, method, y, s);
  }
  return AsType(IsInteger(dtype) ? Round(y) : y, dtype);
}

constexpr Operator kOperators[] = {
    {"Resize", 10, 2, 4,
     "antialias axes coordinate_transformation_mode cubic_coeff_a "
     "exclude_outside "
     "extrapolation_value keep_aspect_ratio_policy mode nearest_mode",
     Resize, kSteeredBy<1, 2, 3>},
    {"Upsample", 7, 1, 2, "mode scales", Resize, kSteeredBy<1>},
};

}  // namespace

Family ResizeOperators() { return kOperators; }

}  // namespace strida::onnx::internal
