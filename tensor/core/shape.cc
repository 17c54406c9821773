#include "strida/tensor/core/shape.h"

#include <algorithm>
#include <cstdint>
#include <ostream>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/types/span.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/status_macros.h"

namespace strida {

using internal::Invalid;

absl::Status Shape::Validate(int64_t element_size) const {
  if (dims_.size() > kMaxRank) {
    return Invalid("rank ", dims_.size(), " is over the limit of ", kMaxRank);
  }
  if (too_large_) return Invalid("an extent does not fit in an int64");
  int64_t product = element_size;
  for (const int64_t extent : dims_) {
    if (extent < 0) return Invalid("shape ", *this, " has a negative extent");
    if (extent != 0 && __builtin_mul_overflow(product, extent, &product)) {
      return Invalid("the size of shape ", *this, " overflows an int64");
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<Shape> Shape::Infer(int64_t count) const {
  if (std::count(begin(), end(), -1) > 1) {
    return Invalid("shape ", *this, " has more than one -1");
  }
  if (std::any_of(begin(), end(), [](int64_t extent) { return extent < -1; })) {
    return Invalid("shape ", *this, " has a negative extent");
  }
  Shape shape = *this;
  const auto unknown = std::find(shape.dims_.begin(), shape.dims_.end(), -1);
  const bool has_unknown = unknown != shape.dims_.end();
  if (has_unknown) *unknown = 1;
  STRIDA_RETURN_IF_ERROR(shape.Validate());
  if (has_unknown) {
    if (shape.num_elements() == 0) {
      return Invalid("the -1 in shape ", *this, " is ambiguous beside a 0");
    }
    *unknown = count / shape.num_elements();
  }
  if (shape.num_elements() != count) {
    return Invalid("cannot arrange ", count, " elements as ", *this);
  }
  return shape;
}

std::string Shape::ToString() const {
  return absl::StrCat("[", absl::StrJoin(dims_, ","), "]");
}

std::ostream& operator<<(std::ostream& stream, const Shape& shape) {
  return stream << shape.ToString();
}

absl::StatusOr<Shape> BroadcastShapes(const Shape& a, const Shape& b) {
  STRIDA_RETURN_IF_ERROR(a.Validate());
  STRIDA_RETURN_IF_ERROR(b.Validate());
  const Shape& shorter = a.rank() < b.rank() ? a : b;
  Dims dims = (a.rank() < b.rank() ? b : a).dims();
  for (int axis = 0; axis < shorter.rank(); ++axis) {
    int64_t& extent = dims[dims.size() - shorter.rank() + axis];
    if (extent == 1) {
      extent = shorter[axis];
    } else if (shorter[axis] != 1 && shorter[axis] != extent) {
      return Invalid("cannot broadcast ", a, " with ", b);
    }
  }
  Shape shape(std::move(dims));
  STRIDA_RETURN_IF_ERROR(shape.Validate());
  return shape;
}

Dims internal::AxisRange(int64_t first, int64_t end) {
  Dims axes;
  for (int64_t axis = first; axis < end; ++axis) axes.push_back(axis);
  return axes;
}

Dims internal::AxesExcept(int64_t rank, absl::Span<const int64_t> excluded) {
  Dims axes;
  for (int64_t axis = 0; axis < rank; ++axis) {
    if (std::find(excluded.begin(), excluded.end(), axis) == excluded.end()) {
      axes.push_back(axis);
    }
  }
  return axes;
}

absl::StatusOr<int> internal::NormalizeAxis(int64_t axis, int rank) {
  if (axis < -rank || axis >= rank) {
    return Invalid("axis ", axis, " is out of range for rank ", rank);
  }
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

std::string internal::TypeString(DType dtype, const Shape& shape) {
  return absl::StrCat(dtype, shape);
}

}  // namespace strida
