// Prepack of linalg.h.

#include <cstdint>
#include <optional>

#include "absl/algorithm/container.h"
#include "strida/tensor/backend/backend.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/index.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/eval.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/composites.h"
#include "strida/tensor/graph/matrices.h"
#include "strida/tensor/graph/primitives.h"
#include "strida/tensor/ops/internal/operands.h"
#include "strida/tensor/ops/internal/views.h"
#include "strida/tensor/ops/linalg.h"

namespace strida {
namespace {

using internal::SliceAxis;

// `matrix` as backend::Tiles lays it out. Only the tiles at its edges are
// padded, so that the others are copied once.
Expr Tiled(const Expr& matrix, const backend::Tiles& tiles) {
  const int64_t sizes[] = {tiles.rows, tiles.columns};
  Expr padded = matrix;
  for (const int axis : {0, 1}) {
    const int64_t rest = matrix.shape()[axis] % sizes[axis];
    const int64_t whole = matrix.shape()[axis] - rest;
    if (rest == 0) continue;
    if (whole > 0) {
      return graph::Join(
          {Tiled(SliceAxis(matrix, axis, Range(0, whole)), tiles),
           Tiled(SliceAxis(matrix, axis, Range(whole, {})), tiles)},
          axis);
    }
    padded = internal::Bordered(padded, axis, 0, sizes[axis] - rest, 0);
  }
  return internal::Arrange(
      graph::Reshape(
          padded,
          {padded.shape()[0] / tiles.rows, tiles.rows / tiles.run, tiles.run,
           padded.shape()[1] / tiles.columns, tiles.columns}),
      {0, 3, 1, 4, 2});
}

}  // namespace

Expr Prepack(const Expr& matrix) {
  return internal::Operation("Prepack", {matrix}, [&]() -> Expr {
    if (matrix.rank() != 2) {
      return internal::Invalid(internal::Describe(matrix), " is not a matrix");
    }
    const Shape& shape = matrix.shape();
    std::optional<backend::Tiles> tiles;
    if (matrix.device() && shape.num_elements() > 0) {
      const backend::Backend& backend = *matrix.device().backend();
      if (!absl::c_linear_search(backend.features(),
                                 backend::Feature::kTiledMatMul)) {
        // Many threads can share a column that lies together.
        return graph::Transposed(Eval(graph::Transposed(matrix)));
      }
      tiles = backend.TilesFor(matrix.dtype(), shape[0], shape[1]);
    }
    if (!tiles) return Eval(matrix);
    return graph::Untile(Eval(Tiled(matrix, *tiles)), shape);
  });
}

}  // namespace strida
