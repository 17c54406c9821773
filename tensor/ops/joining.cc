// The operations of manipulation.h that copy.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <optional>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/numeric/int128.h"
#include "absl/types/span.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/axes.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/index.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/primitives.h"
#include "strida/tensor/ops/arithmetic.h"
#include "strida/tensor/ops/indexing.h"
#include "strida/tensor/ops/internal/operands.h"
#include "strida/tensor/ops/internal/promotion.h"
#include "strida/tensor/ops/internal/views.h"
#include "strida/tensor/ops/manipulation.h"
#include "strida/tensor/ops/selection.h"

namespace strida {
namespace {

using internal::Along;
using internal::AlongAxisOrFlat;
using internal::Arrange;
using internal::AxisOf;
using internal::Bordered;
using internal::Cast;
using internal::Chain;
using internal::CommonDType;
using internal::Describe;
using internal::Flatten;
using internal::Invalid;
using internal::kUnitAxis;
using internal::Operation;
using internal::Positions;
using internal::SliceAxis;
using internal::WithExtent;

// `parts` in their common dtype, each passed through `prepare`, along `axis`.
Expr JoinPromoted(absl::Span<const Expr> parts, int axis,
                  absl::FunctionRef<Expr(const Expr&)> prepare) {
  STRIDA_ASSIGN_OR_RETURN(const DType dtype, CommonDType(parts));
  std::vector<Expr> prepared;
  for (const Expr& part : parts) prepared.push_back(prepare(Cast(part, dtype)));
  return graph::Join(prepared, axis);
}

Expr RollAxis(const Expr& x, int axis, int64_t shift) {
  if (!x.ok() || x.shape()[axis] == 0) return x;
  shift %= x.shape()[axis];
  if (shift == 0) return x;
  return graph::Join({SliceAxis(x, axis, Range(-shift, {})),
                      SliceAxis(x, axis, Range({}, -shift))},
                     axis);
}

// Repeats each axis `counts[axis]` times: element by element, or else whole.
Expr Replicate(const Expr& x, const Dims& counts, bool each_element) {
  Dims axes;
  Dims stretched;
  Dims result = x.shape().dims();
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (counts[axis] < 0) {
      return Invalid("cannot repeat ", Describe(x), " ", counts[axis],
                     " times");
    }
    axes.push_back(axis);
    stretched.push_back(result[axis]);
    if (counts[axis] == 1) continue;
    const int from_end = each_element ? 0 : 1;
    axes.insert(axes.end() - from_end, kUnitAxis);
    stretched.insert(stretched.end() - from_end, counts[axis]);
    STRIDA_RETURN_IF_ERROR(Shape(stretched).Validate());
    result[axis] *= counts[axis];
  }
  return graph::Reshape(graph::Broadcast(Arrange(x, axes), stretched), result);
}

// Where in an axis of `extent` each of `positions`, some outside it, reads.
Expr PadSource(PadMode mode, const Expr& positions, int64_t extent) {
  if (mode == PadMode::kEdge || extent == 1) {
    return Clip(positions, 0, extent - 1);
  }
  if (mode == PadMode::kWrap) return positions % extent;
  const int64_t repeated_edge = mode == PadMode::kSymmetric ? 1 : 0;
  const int64_t period = 2 * (extent - 1 + repeated_edge);
  const Expr phase = positions % period;
  return Minimum(phase, period - repeated_edge - phase);
}

Expr PadAxis(const Expr& whole, int axis, PadWidth width,
             const PadOptions& options) {
  if (!whole.ok()) return whole;
  const absl::int128 start = -std::min<absl::int128>(width.before, 0);
  const absl::int128 stop =
      whole.shape()[axis] + std::min<absl::int128>(width.after, 0);
  const int64_t before = std::max<int64_t>(width.before, 0);
  const int64_t after = std::max<int64_t>(width.after, 0);
  const absl::int128 total = stop - start + before + after;
  if (start > stop || total > INT64_MAX / 2) {
    return Invalid("cannot pad axis ", axis, " of ", Describe(whole), " by ",
                   width.before, " and ", width.after);
  }
  const auto extent = static_cast<int64_t>(stop - start);
  Expr x = extent == whole.shape()[axis]
               ? whole
               : SliceAxis(whole, axis,
                           Range(static_cast<int64_t>(start),
                                 static_cast<int64_t>(stop)));
  if (total == extent) return x;
  if (options.mode == PadMode::kConstant) {
    return Bordered(x, axis, before, after, options.value);
  }
  if (extent == 0) {
    return Invalid("only a constant can extend empty axis ", axis, " of ",
                   Describe(x));
  }
  const Expr positions =
      Positions(static_cast<int64_t>(total), x.device()) - before;
  return Take(x, PadSource(options.mode, positions, extent), axis);
}

}  // namespace

Expr Concat(absl::Span<const Expr> parts, std::optional<int64_t> axis) {
  return Operation("Concat", parts, [&]() -> Expr {
    if (!axis || parts.empty()) return JoinPromoted(parts, 0, Flatten);
    STRIDA_ASSIGN_OR_RETURN(const int along, AxisOf(parts[0], *axis));
    const Shape rest = WithExtent(parts[0].shape(), along, 0);
    for (const Expr& part : parts) {
      if (part.rank() != rest.rank() ||
          WithExtent(part.shape(), along, 0) != rest) {
        return Invalid("cannot join ", Describe({parts[0], part}),
                       " along axis ", along);
      }
    }
    return JoinPromoted(parts, along, [](const Expr& part) { return part; });
  });
}

Expr Stack(absl::Span<const Expr> parts, int64_t axis) {
  return Operation("Stack", parts, [&]() -> Expr {
    if (parts.empty()) return Invalid("needs at least one operand");
    STRIDA_ASSIGN_OR_RETURN(const int along,
                            AxisOf(parts[0], axis, /*added=*/1));
    for (const Expr& part : parts) {
      if (part.shape() != parts[0].shape()) {
        return Invalid(Describe({parts[0], part}), " differ in shape");
      }
    }
    Dims dims = parts[0].shape().dims();
    dims.insert(dims.begin() + along, 1);
    return JoinPromoted(parts, along, [&](const Expr& part) {
      return graph::Reshape(part, dims);
    });
  });
}

Expr Roll(const Expr& x, const Integers& shifts, const Axes& axes) {
  return Operation("Roll", {x}, [&]() -> Expr {
    const Dims& amounts = shifts.values();
    const Dims rolled = axes.all() ? Dims{0} : axes.values();
    if (amounts.size() != 1 && amounts.size() != rolled.size()) {
      return Invalid(amounts.size(), " shifts do not match ", rolled.size(),
                     " axes of ", Describe(x));
    }
    Expr result = axes.all() ? Flatten(x) : x;
    for (size_t i = 0; i < rolled.size(); ++i) {
      STRIDA_ASSIGN_OR_RETURN(const int axis, AxisOf(result, rolled[i]));
      result = RollAxis(result, axis, amounts[i % amounts.size()]);
    }
    return graph::Reshape(result, x.shape());
  });
}

Expr Tile(const Expr& x, const Integers& counts) {
  return Operation("Tile", {x}, [&]() -> Expr {
    const size_t rank = std::max<size_t>(x.rank(), counts.values().size());
    const auto padded = [&](const Dims& dims) {
      return Chain({Dims(rank - dims.size(), 1), dims});
    };
    return Replicate(graph::Reshape(x, padded(x.shape().dims())),
                     padded(counts.values()), /*each_element=*/false);
  });
}

Expr Repeat(const Expr& x, int64_t count, std::optional<int64_t> axis) {
  return Operation("Repeat", {x}, [&]() -> Expr {
    STRIDA_ASSIGN_OR_RETURN(const Along along, AlongAxisOrFlat(x, axis));
    Dims counts(along.x.rank(), 1);
    counts[along.axis] = count;
    return Replicate(along.x, counts, /*each_element=*/true);
  });
}

Expr Pad(const Expr& x, absl::Span<const PadWidth> widths,
         const PadOptions& options) {
  return Operation("Pad", {x}, [&]() -> Expr {
    if (widths.size() != 1 && std::ssize(widths) != x.rank()) {
      return Invalid(widths.size(), " widths do not match the axes of ",
                     Describe(x));
    }
    Expr result = x;
    for (int axis = x.rank() - 1; axis >= 0; --axis) {
      result = PadAxis(result, axis, widths[axis % widths.size()], options);
    }
    return result;
  });
}

}  // namespace strida
