#include "strida/tensor/core/view_map.h"

#include <algorithm>
#include <bitset>
#include <cstdint>
#include <optional>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/strings/str_join.h"
#include "absl/types/span.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/index.h"
#include "strida/tensor/core/layout.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"

namespace strida::internal {
namespace {

// Builds a ViewMap one view axis at a time.
class MapBuilder {
 public:
  explicit MapBuilder(const Shape& source) : source_(source) {
    map_.start.resize(source.rank());
  }

  void Start(int source_axis, int64_t at) { map_.start[source_axis] = at; }
  void AddAxis(int64_t extent) { dims_.push_back(extent); }
  // Makes the newest axis walk `source_axis`. The step of an axis that never
  // moves is unbounded, so it is dropped before it can overflow a stride.
  void Walk(int source_axis, int64_t step) {
    map_.terms.push_back({static_cast<int64_t>(dims_.size()) - 1, source_axis,
                          dims_.back() > 1 ? step : 1});
  }
  void Keep(int source_axis) {
    AddAxis(source_[source_axis]);
    Walk(source_axis, 1);
  }

  absl::StatusOr<ViewMap> Finish() {
    map_.shape = std::move(dims_);
    STRIDA_RETURN_IF_ERROR(map_.shape.Validate());
    return std::move(map_);
  }

 private:
  const Shape& source_;
  Dims dims_;
  ViewMap map_;
};

// The first position and the number of positions of `range`, as in Python.
std::pair<int64_t, int64_t> Resolve(const Range& range, int64_t extent) {
  const bool forward = range.step > 0;
  const int64_t low = forward ? 0 : -1;
  const int64_t high = forward ? extent : extent - 1;
  const auto clamp = [&](std::optional<int64_t> bound, int64_t missing) {
    if (!bound) return missing;
    return std::clamp(*bound < 0 ? *bound + extent : *bound, low, high);
  };
  const int64_t start = clamp(range.start, forward ? low : high);
  const int64_t distance = clamp(range.stop, forward ? high : low) - start;
  if (forward ? distance <= 0 : distance >= 0) return {0, 0};
  return {start, (distance + (forward ? -1 : 1)) / range.step + 1};
}

}  // namespace

Layout ViewMap::Apply(const Layout& source) const {
  if (shape.num_elements() == 0) return Layout::Contiguous(shape);
  Layout view{shape, Dims(shape.rank()), source.offset};
  for (int axis = 0; axis < source.rank(); ++axis) {
    view.offset += start[axis] * source.strides[axis];
  }
  for (const Term& term : terms) {
    if (shape[term.axis] == 1) continue;
    view.strides[term.axis] += term.step * source.strides[term.source_axis];
  }
  return view;
}

struct IndexAccess {
  static IndexKind Kind(const Index& index) { return index.kind_; }
  static const Range& Bounds(const Index& index) { return index.range_; }
};

absl::StatusOr<ViewMap> SliceMap(const Shape& source,
                                 absl::Span<const Index> indices) {
  using enum IndexKind;
  const auto count = [&](IndexKind kind) {
    return std::count_if(
        indices.begin(), indices.end(),
        [&](const Index& index) { return IndexAccess::Kind(index) == kind; });
  };
  const int64_t used = count(kPosition) + count(kRange);
  if (count(kEllipsis) > 1) return Invalid("more than one ellipsis");
  if (used > source.rank()) {
    return Invalid(used, " indices are too many for shape ", source);
  }
  MapBuilder builder(source);
  int axis = 0;
  for (const Index& index : indices) {
    const IndexKind kind = IndexAccess::Kind(index);
    const Range& range = IndexAccess::Bounds(index);
    if (kind == kNewAxis) {
      builder.AddAxis(1);
    } else if (kind == kEllipsis) {
      for (int64_t i = used; i < source.rank(); ++i) builder.Keep(axis++);
    } else if (kind == kPosition) {
      const int64_t position = range.start.value_or(0);
      if (position < -source[axis] || position >= source[axis]) {
        return absl::OutOfRangeError(absl::StrCat("index ", position,
                                                  " is out of range for axis ",
                                                  axis, " of shape ", source));
      }
      builder.Start(axis, position < 0 ? position + source[axis] : position);
      ++axis;
    } else {
      if (range.step == 0) return Invalid("a range's step is 0");
      const auto [start, extent] = Resolve(range, source[axis]);
      builder.Start(axis, start);
      builder.AddAxis(extent);
      builder.Walk(axis++, range.step);
    }
  }
  while (axis < source.rank()) builder.Keep(axis++);
  return builder.Finish();
}

absl::StatusOr<ViewMap> PermuteMap(const Shape& source,
                                   absl::Span<const int64_t> axes) {
  MapBuilder builder(source);
  std::bitset<kMaxRank> seen;
  for (const int64_t given : axes) {
    STRIDA_ASSIGN_OR_RETURN(const int axis,
                            NormalizeAxis(given, source.rank()));
    seen.set(axis);
    builder.Keep(axis);
  }
  if (seen.count() != axes.size() || axes.size() != source.dims().size()) {
    return Invalid("[", absl::StrJoin(axes, ","),
                   "] is not a permutation of the axes of ", source);
  }
  return builder.Finish();
}

absl::StatusOr<ViewMap> BroadcastMap(const Shape& source, const Shape& target) {
  STRIDA_RETURN_IF_ERROR(target.Validate());
  const int added = target.rank() - source.rank();
  bool fits = added >= 0;
  MapBuilder builder(source);
  for (int axis = 0; fits && axis < target.rank(); ++axis) {
    builder.AddAxis(target[axis]);
    if (axis < added || source[axis - added] == 1) continue;
    fits = source[axis - added] == target[axis];
    builder.Walk(axis - added, 1);
  }
  if (!fits) return Invalid("cannot broadcast ", source, " to ", target);
  return builder.Finish();
}

absl::StatusOr<ViewMap> DiagonalMap(const Shape& source, int64_t offset,
                                    int64_t axis1, int64_t axis2) {
  STRIDA_ASSIGN_OR_RETURN(const int rows, NormalizeAxis(axis1, source.rank()));
  STRIDA_ASSIGN_OR_RETURN(const int cols, NormalizeAxis(axis2, source.rank()));
  if (rows == cols) return Invalid("both axes are ", rows);
  offset = std::clamp(offset, -source[rows], source[cols]);
  const int64_t first_row = std::max<int64_t>(-offset, 0);
  const int64_t first_col = std::max<int64_t>(offset, 0);
  MapBuilder builder(source);
  for (int axis = 0; axis < source.rank(); ++axis) {
    if (axis != rows && axis != cols) builder.Keep(axis);
  }
  builder.AddAxis(std::min(source[rows] - first_row, source[cols] - first_col));
  builder.Start(rows, first_row);
  builder.Start(cols, first_col);
  builder.Walk(rows, 1);
  builder.Walk(cols, 1);
  return builder.Finish();
}

absl::StatusOr<ViewMap> WindowMap(const Shape& source,
                                  absl::Span<const int64_t> size,
                                  absl::Span<const int64_t> stride,
                                  absl::Span<const int64_t> dilation) {
  const int count = static_cast<int>(size.size());
  const int first = source.rank() - count;
  if (first < 0 || stride.size() != size.size() ||
      dilation.size() != size.size()) {
    return Invalid("a window of ", count, " axes with ", stride.size(),
                   " strides and ", dilation.size(),
                   " dilations does not suit shape ", source);
  }
  MapBuilder builder(source);
  for (int axis = 0; axis < first; ++axis) builder.Keep(axis);
  for (int i = 0; i < count; ++i) {
    const int64_t last = source[first + i] - 1;
    if (size[i] < 1 || stride[i] < 1 || dilation[i] < 1) {
      return Invalid("a window's size, stride and dilation must be positive");
    }
    if (last < 0 || size[i] - 1 > last / dilation[i]) {
      return Invalid("a window of ", size[i], " with dilation ", dilation[i],
                     " does not fit in axis ", first + i, " of ", source);
    }
    builder.AddAxis((last - (size[i] - 1) * dilation[i]) / stride[i] + 1);
    builder.Walk(first + i, stride[i]);
  }
  for (int i = 0; i < count; ++i) {
    builder.AddAxis(size[i]);
    builder.Walk(first + i, dilation[i]);
  }
  return builder.Finish();
}

}  // namespace strida::internal
