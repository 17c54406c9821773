#include "strida/tensor/core/layout.h"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "absl/status/status.h"
#include "absl/strings/str_join.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"

namespace strida {
namespace {

// The `i`th axis, counting from the fastest in `order`.
int AxisFromFastest(int i, int rank, Order order) {
  return order == Order::kRowMajor ? rank - 1 - i : i;
}

bool IsDense(const Layout& layout, Order order) {
  int64_t expected = 1;
  for (int i = 0; i < layout.rank(); ++i) {
    const int axis = AxisFromFastest(i, layout.rank(), order);
    if (layout.shape[axis] != 1 && layout.strides[axis] != expected) {
      return layout.shape.num_elements() == 0;
    }
    expected *= layout.shape[axis];
  }
  return true;
}

bool Prefers(const Layout& layout, Order order) {
  if (layout.shape.num_elements() == 0) return true;
  int64_t previous = 1;
  for (int i = 0; i < layout.rank(); ++i) {
    const int axis = AxisFromFastest(i, layout.rank(), order);
    if (layout.shape[axis] == 1) continue;
    const int64_t stride = layout.strides[axis];
    if (stride < previous || (i == 0 && stride != 1)) return false;
    previous = stride;
  }
  return true;
}

}  // namespace

Layout Layout::Contiguous(const Shape& shape, Order order) {
  Layout layout{.shape = shape, .strides = shape.dims()};
  const int rank = shape.rank();
  int64_t* const strides = layout.strides.data();
  int64_t stride = 1;
  for (int i = 0; i < rank; ++i) {
    int64_t& extent = strides[AxisFromFastest(i, rank, order)];
    const int64_t next = stride * std::max<int64_t>(extent, 1);
    extent = std::exchange(stride, next);
  }
  return layout;
}

absl::Status Layout::Validate(int64_t capacity) const {
  STRIDA_RETURN_IF_ERROR(shape.Validate());
  if (strides.size() != shape.dims().size()) {
    return internal::Invalid("shape ", shape, " has ", strides.size(),
                             " strides");
  }
  if (shape.num_elements() == 0) return absl::OkStatus();
  int64_t low = offset;
  int64_t high = offset;
  bool overflow = false;
  for (int axis = 0; axis < rank(); ++axis) {
    int64_t reach = 0;
    overflow |= __builtin_mul_overflow(shape[axis] - 1, strides[axis], &reach);
    int64_t& end = reach < 0 ? low : high;
    overflow |= __builtin_add_overflow(end, reach, &end);
  }
  if (overflow || low < 0 || high >= capacity) {
    return internal::Invalid(
        "shape ", shape, " with strides [", absl::StrJoin(strides, ","),
        "] and offset ", offset, " leaves a buffer of ", capacity, " elements");
  }
  return absl::OkStatus();
}

std::pair<int64_t, int64_t> Layout::Bounds() const {
  int64_t low = offset;
  int64_t high = offset;
  if (shape.num_elements() == 0) return {0, 0};
  for (int axis = 0; axis < rank(); ++axis) {
    (strides[axis] < 0 ? low : high) += (shape[axis] - 1) * strides[axis];
  }
  return {low, high + 1};
}

bool Layout::c_contig() const { return IsDense(*this, Order::kRowMajor); }
bool Layout::f_contig() const { return IsDense(*this, Order::kColumnMajor); }
bool Layout::c_prefer() const { return Prefers(*this, Order::kRowMajor); }
bool Layout::f_prefer() const { return Prefers(*this, Order::kColumnMajor); }

bool Layout::MayOverlapItself() const {
  if (c_contig()) return false;
  absl::InlinedVector<std::pair<int64_t, int64_t>, 6> axes;
  for (int axis = 0; axis < rank(); ++axis) {
    if (shape[axis] > 1)
      axes.emplace_back(std::abs(strides[axis]), shape[axis]);
  }
  std::sort(axes.begin(), axes.end());
  int64_t reach = 0;
  for (const auto& [stride, extent] : axes) {
    if (stride <= reach) return true;
    reach += stride * (extent - 1);
  }
  return false;
}

std::optional<Layout> Layout::Reshaped(const Shape& new_shape) const {
  Layout result = Contiguous(new_shape);
  result.offset = offset;
  if (c_contig()) return result;
  // From the fastest axis on, new axes are cut out of a run of old axes that
  // step evenly: `available` elements, `stride` apart.
  int old_axis = rank() - 1;
  int64_t available = 1;
  int64_t stride = 1;
  for (int axis = new_shape.rank() - 1; axis >= 0; --axis) {
    for (; available % new_shape[axis] != 0; --old_axis) {
      if (shape[old_axis] == 1) continue;
      if (available == 1) stride = strides[old_axis];
      if (strides[old_axis] != stride * available) return std::nullopt;
      available *= shape[old_axis];
    }
    result.strides[axis] = stride;
    available /= new_shape[axis];
    if (available > 1) stride *= new_shape[axis];
  }
  return result;
}

Layout Layout::Reversed() const {
  return {Dims(shape.dims().rbegin(), shape.dims().rend()),
          Dims(strides.rbegin(), strides.rend()), offset};
}

}  // namespace strida
