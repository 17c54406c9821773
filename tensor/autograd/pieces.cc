#include "strida/tensor/autograd/pieces.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_map.h"
#include "absl/types/span.h"
#include "strida/tensor/core/index.h"
#include "strida/tensor/core/layout.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/core/view_map.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/build.h"
#include "strida/tensor/graph/node.h"
#include "strida/tensor/graph/primitives.h"
#include "strida/tensor/ops/arithmetic.h"
#include "strida/tensor/ops/internal/views.h"
#include "strida/tensor/ops/reduction.h"

namespace strida::autograd {
namespace {

using graph::Kind;
using graph::Node;
using internal::Chain;
using internal::SliceAxis;
using internal::ViewMap;

// graph::View, but a view of a view is one, or none if they cancel. A product
// can fuse with what follows only if nothing stands between them.
Expr Viewed(const Expr& x, const ViewMap& outer) {
  const Node& node = Node::Of(x);
  if (node.kind != Kind::kView) return graph::View(x, outer);
  const ViewMap inner = graph::ViewMapOf(node);
  ViewMap both = {outer.shape, inner.start};
  for (const ViewMap::Term& first : inner.terms) {
    both.start[first.source_axis] += outer.start[first.axis] * first.step;
    for (const ViewMap::Term& second : outer.terms) {
      if (second.source_axis != first.axis) continue;
      both.terms.push_back(
          {second.axis, first.source_axis, second.step * first.step});
    }
  }
  return graph::View(node.inputs[0], both);
}

// A piece whose `values` have some leading axes that are already placed, and
// then one for each of `strides`, which are positive and do not rise.
struct Part {
  int64_t extent(size_t axis) const {
    return values.shape()[values.rank() - strides.size() + axis];
  }

  int64_t offset;
  Dims strides;
  Expr values;
};

Part Normalized(const Piece& piece) {
  const Layout& layout = piece.layout;
  Dims repeated, moving;
  Dims summed_shape = layout.shape.dims();
  for (int axis = 0; axis < layout.rank(); ++axis) {
    if (layout.shape[axis] == 1) continue;
    (layout.strides[axis] == 0 ? repeated : moving).push_back(axis);
    if (layout.strides[axis] == 0) summed_shape[axis] = 1;
  }
  const auto key = [&](int64_t axis) {
    return std::pair(std::abs(layout.strides[axis]), layout.shape[axis]);
  };
  absl::c_stable_sort(moving,
                      [&](int64_t a, int64_t b) { return key(a) > key(b); });
  Part part = {layout.offset};
  ViewMap map = {internal::Extents(piece.values, moving), Dims(layout.rank())};
  for (const int64_t axis : moving) {
    const int64_t stride = layout.strides[axis];
    if (stride < 0) map.start[axis] = layout.shape[axis] - 1;
    part.offset += map.start[axis] * stride;
    map.terms.push_back({std::ssize(part.strides), axis, stride < 0 ? -1 : 1});
    part.strides.push_back(std::abs(stride));
  }
  part.values =
      Viewed(repeated.empty()
                 ? piece.values
                 : graph::Reshape(Sum(piece.values, repeated), summed_shape),
             map);
  return part;
}

// Neighbouring elements along the last axis of `values`.
struct Run {
  int64_t offset;
  Expr values;
};

// Arrays of [batch..., size] that add up to `runs`, and are as few as can be.
std::vector<Expr> Layers(std::vector<Run> runs, const Dims& batch,
                         int64_t size) {
  const Expr sample = runs[0].values;
  const auto axis = static_cast<int>(batch.size());
  const auto zeros = [&](int64_t count) {
    return graph::FilledLike(0, sample.dtype(), Chain({batch, {count}}),
                             {sample});
  };
  absl::c_stable_sort(
      runs, [](const Run& a, const Run& b) { return a.offset < b.offset; });
  std::multimap<int64_t, std::vector<Expr>> layers;  // By their ends.
  for (const auto& [offset, values] : runs) {
    const int64_t start = std::max<int64_t>(offset, 0);
    const int64_t end = std::min(offset + values.shape()[axis], size);
    if (start >= end) continue;
    if (layers.empty() || layers.begin()->first > start) {
      layers.emplace(0, std::vector<Expr>());
    }
    auto layer = layers.extract(layers.begin());
    layer.mapped().push_back(zeros(start - layer.key()));
    layer.mapped().push_back(
        SliceAxis(values, axis, Range(start - offset, end - offset)));
    layer.key() = end;
    layers.insert(std::move(layer));
  }
  std::vector<Expr> joined;
  for (auto& [end, parts] : layers) {
    parts.push_back(zeros(size - end));
    joined.push_back(graph::Join(parts, axis));
  }
  if (joined.empty()) joined.push_back(zeros(size));
  return joined;
}

// The parts that take `count` steps of `stride` from `origin` along their first
// axis, and reach into `width` such steps along their others.
struct Grid {
  friend auto operator<=>(const Grid&, const Grid&) = default;

  int64_t origin, count, stride, width;
};

Grid GridOf(const Part& part) {
  const int64_t stride = part.strides[0];
  int64_t span = 1;
  for (size_t axis = 1; axis < part.strides.size(); ++axis) {
    span += (part.extent(axis) - 1) * part.strides[axis];
  }
  // Aligned, so that the slices of one array's inner axes share a grid.
  const int64_t margin = (part.offset % stride + stride) % stride;
  return {part.offset - (margin + span <= stride ? margin : 0), part.extent(0),
          stride, (span - 1) / stride + 1};
}

// The sum of `parts` as `shape`, which has the elements of [batch..., size].
Expr Placed(std::vector<Part> parts, const Dims& batch, int64_t size,
            const Shape& shape) {
  std::vector<Run> runs;
  std::map<Grid, std::vector<Part>> grids;
  const auto add_run = [&](int64_t offset, const Expr& values) {
    runs.push_back({offset, graph::Reshape(values, Chain({batch, {-1}}))});
  };
  for (Part& part : parts) {
    if (part.strides.empty() || part.strides == Dims{1}) {
      add_run(part.offset, part.values);
      continue;
    }
    const Grid grid = GridOf(part);
    part.offset -= grid.origin;
    part.strides.erase(part.strides.begin());
    grids[grid].push_back(std::move(part));
  }
  const auto axis = static_cast<int>(batch.size());
  for (auto& [grid, members] : grids) {
    const auto [origin, count, stride, width] = grid;
    const Expr cells =
        Placed(std::move(members), Chain({batch, {count}}), width * stride,
               Chain({batch, {count, width * stride}}));
    // Rows wider than a step overlap: take them one by one, or their columns.
    for (int64_t i = 0; i < std::min(count, width); ++i) {
      add_run(origin + i * stride,
              count < width ? SliceAxis(cells, axis, Range(i, i + 1))
                            : SliceAxis(cells, axis + 1,
                                        Range(i * stride, (i + 1) * stride)));
    }
  }
  for (const Run& run : runs) STRIDA_RETURN_IF_ERROR(run.values.status());
  std::optional<Expr> sum;
  for (const Expr& layer : Layers(std::move(runs), batch, size)) {
    const Expr shaped = graph::Reshape(layer, shape);
    sum = sum ? *sum + shaped : shaped;
  }
  return sum.value_or(Expr());
}

}  // namespace

Layout LayoutOf(const Expr& x) {
  std::vector<const Node*> views;
  const Node* node = &Node::Of(x);
  for (; node->kind == Kind::kView; node = &Node::Of(node->inputs[0])) {
    views.push_back(node);
  }
  Layout layout = node->kind == Kind::kTensor ? node->layout()
                                              : Layout::Contiguous(node->shape);
  for (; !views.empty(); views.pop_back()) {
    layout = graph::ViewMapOf(*views.back()).Apply(layout);
  }
  return layout;
}

Expr Assemble(absl::Span<const Piece> pieces, const Shape& shape) {
  // Those of one layout are added first, where that fuses with their making.
  std::vector<Piece> distinct;
  absl::flat_hash_map<Dims, size_t> places;
  for (const auto& [layout, values] : pieces) {
    const auto [place, is_new] = places.try_emplace(
        Chain({layout.shape.dims(), layout.strides, {layout.offset}}),
        distinct.size());
    if (is_new) {
      distinct.push_back({layout, values});
    } else {
      distinct[place->second].values = distinct[place->second].values + values;
    }
  }
  std::vector<Part> parts;
  for (const Piece& piece : distinct) {
    STRIDA_RETURN_IF_ERROR(
        parts.emplace_back(Normalized(piece)).values.status());
  }
  return Placed(std::move(parts), {}, shape.num_elements(), shape);
}

}  // namespace strida::autograd
