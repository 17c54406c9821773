// Everything here is dense operations on the entries, so it runs on any device.
// An entry's "position" is its number in the row-major order of the dense form.

#include "strida/tensor/sparse/sparse_ops.h"

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/axes.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/index.h"
#include "strida/tensor/core/layout.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/core/view_map.h"
#include "strida/tensor/eval.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/ops/arithmetic.h"
#include "strida/tensor/ops/creation.h"
#include "strida/tensor/ops/dtypes.h"
#include "strida/tensor/ops/indexing.h"
#include "strida/tensor/ops/logic.h"
#include "strida/tensor/ops/manipulation.h"
#include "strida/tensor/ops/reduction.h"
#include "strida/tensor/ops/selection.h"
#include "strida/tensor/ops/sorting.h"
#include "strida/tensor/sparse/sparse_tensor.h"
#include "strida/tensor/tensor.h"

namespace strida {
namespace {

using internal::Invalid;
using internal::SparseAccess;
using internal::TypeString;

// A product works on this many of its terms at a time, which bounds its
// scratch.
constexpr int64_t kTermsPerPass = int64_t{1} << 20;

// The dtype in which values of `dtype` add up.
DType SumDType(DType dtype) {
  if (!IsStorageOnly(dtype) && SizeOf(dtype) >= 4) return dtype;
  if (IsFloat(dtype)) return DType::kF32;
  return IsComplex(dtype) ? DType::kC64 : DType::kI32;
}

// `count` sums, to which each of `values` is added as its index says.
Expr SumByIndex(const Expr& values, const Expr& indices, int64_t count) {
  const DType wide = SumDType(values.dtype());
  return AsType(ScatterAdd(Zeros(count, wide, values.device()), {indices},
                           AsType(values, wide)),
                values.dtype());
}

// The coordinates of the entries, a vector for each axis.
std::vector<Expr> Coordinates(const SparseTensor& sparse) {
  std::vector<Expr> coordinates;
  if (sparse.format() == SparseFormat::kCoo) {
    for (int axis = 0; axis < sparse.rank(); ++axis) {
      coordinates.push_back(Slice(sparse.indices(), {axis}));
    }
    return coordinates;
  }
  // An entry's row is the number of rows that end at or before it.
  const Expr ends = Slice(sparse.row_offsets(), {Range(1, {})});
  const Expr endings =
      SumByIndex(OnesLike(ends), ends, sparse.num_entries() + 1);
  return {CumulativeSum(Slice(endings, {Range(0, -1)})), sparse.indices()};
}

Expr Positions(const SparseTensor& sparse, absl::Span<const Expr> coordinates,
               const Shape& shape) {
  Expr positions = Zeros(sparse.num_entries(), DType::kI64, sparse.device());
  for (int axis = 0; axis < shape.rank(); ++axis) {
    positions = positions * shape[axis] + coordinates[axis];
  }
  return positions;
}

Expr Positions(const SparseTensor& sparse) {
  return Positions(sparse, Coordinates(sparse), sparse.shape());
}

absl::StatusOr<SparseTensor> MakeCoo(const Shape& shape,
                                     absl::Span<const Expr> coordinates,
                                     const Expr& values) {
  const Expr indices = coordinates.empty()
                           ? Zeros({0, values.shape().num_elements()},
                                   DType::kI64, values.device())
                           : Stack(coordinates);
  STRIDA_ASSIGN_OR_RETURN(auto parts, Eval(indices, values));
  return SparseAccess::Make(shape, std::move(parts[0]), std::move(parts[1]));
}

// `positions` must rise.
absl::StatusOr<SparseTensor> FromPositions(const Shape& shape,
                                           const Expr& positions,
                                           const Expr& values,
                                           SparseFormat format) {
  const std::vector<Expr> coordinates = internal::Unravel(positions, shape);
  if (format == SparseFormat::kCoo) return MakeCoo(shape, coordinates, values);
  if (shape.rank() != 2)
    return Invalid("CSR needs a matrix, not shape ", shape);
  const Expr offsets =
      CumulativeSum(SumByIndex(OnesLike(positions), coordinates[0], shape[0]),
                    0, {.include_initial = true});
  STRIDA_ASSIGN_OR_RETURN(auto parts, Eval(coordinates[1], values, offsets));
  return SparseAccess::Make(shape, std::move(parts[0]), std::move(parts[1]),
                            std::move(parts[2]));
}

// The canonical form of `values` at any `positions`.
absl::StatusOr<SparseTensor> Canonical(const Shape& shape,
                                       const Expr& positions,
                                       const Expr& values,
                                       SparseFormat format) {
  const int64_t count = values.shape().num_elements();
  if (count == 0) return FromPositions(shape, positions, values, format);
  const Expr order = ArgSort(positions);
  const Expr sorted = Take(positions, order);
  // Entries at one position share a number, and the numbers count up from 0.
  const Expr numbers = CumulativeSum(
      Diff(sorted) != 0, 0, {.dtype = DType::kI64, .include_initial = true});
  STRIDA_ASSIGN_OR_RETURN(const auto parts,
                          Eval(sorted, Take(values, order), numbers));
  const auto& [sorted_positions, sorted_values, entry_numbers] = parts;
  STRIDA_ASSIGN_OR_RETURN(const int64_t last, entry_numbers.At<int64_t>({-1}));
  if (last + 1 == count) {
    return FromPositions(shape, sorted_positions, sorted_values, format);
  }
  return FromPositions(shape,
                       Scatter(Zeros(last + 1, DType::kI64, values.device()),
                               {entry_numbers}, sorted_positions),
                       SumByIndex(sorted_values, entry_numbers, last + 1),
                       format);
}

}  // namespace

absl::StatusOr<SparseTensor> ToSparse(const Expr& dense, SparseFormat format) {
  STRIDA_ASSIGN_OR_RETURN(const Tensor<> flat, Eval(Reshape(dense, -1)));
  STRIDA_ASSIGN_OR_RETURN(const std::vector<Tensor<>> positions,
                          Nonzero(AsType(flat, DType::kBool)));
  return FromPositions(dense.shape(), positions[0], Take(flat, positions[0]),
                       format);
}

Expr ToDense(const SparseTensor& sparse) {
  return Reshape(SumByIndex(sparse.values(), Positions(sparse),
                            sparse.shape().num_elements()),
                 sparse.shape());
}

absl::StatusOr<SparseTensor> ToCoo(const SparseTensor& sparse) {
  return MakeCoo(sparse.shape(), Coordinates(sparse), sparse.values());
}

absl::StatusOr<SparseTensor> ToCsr(const SparseTensor& sparse) {
  return Canonical(sparse.shape(), Positions(sparse), sparse.values(),
                   SparseFormat::kCsr);
}

absl::StatusOr<SparseTensor> Canonicalize(const SparseTensor& sparse) {
  return Canonical(sparse.shape(), Positions(sparse), sparse.values(),
                   sparse.format());
}

absl::StatusOr<SparseTensor> Transpose(const SparseTensor& sparse) {
  Dims axes;
  for (int axis = sparse.rank() - 1; axis >= 0; --axis) axes.push_back(axis);
  return PermuteDims(sparse, axes);
}

absl::StatusOr<SparseTensor> PermuteDims(const SparseTensor& sparse,
                                         const Integers& axes) {
  const auto map = internal::PermuteMap(sparse.shape(), axes.values());
  if (!map.ok()) return internal::Annotate("PermuteDims", map.status());
  const std::vector<Expr> before = Coordinates(sparse);
  std::vector<Expr> after;
  for (const auto& term : map->terms) after.push_back(before[term.source_axis]);
  if (sparse.format() == SparseFormat::kCoo) {
    return MakeCoo(map->shape, after, sparse.values());
  }
  return Canonical(map->shape, Positions(sparse, after, map->shape),
                   sparse.values(), SparseFormat::kCsr);
}

absl::StatusOr<SparseTensor> MapValues(
    const SparseTensor& sparse, absl::FunctionRef<Expr(const Expr&)> function) {
  STRIDA_ASSIGN_OR_RETURN(SparseTensor canonical, Canonicalize(sparse));
  STRIDA_ASSIGN_OR_RETURN(Tensor<> values, Eval(function(canonical.values())));
  if (values.shape() != canonical.values().shape() ||
      values.device() != sparse.device()) {
    return Invalid("MapValues: the function turned ", canonical.num_entries(),
                   " values on ", sparse.device(), " into ",
                   TypeString(values.dtype(), values.shape()), " on ",
                   values.device());
  }
  SparseAccess::Values(canonical) = *std::move(values).Into<void, 1>();
  return canonical;
}

Expr MatMul(const SparseTensor& a, const Expr& b) {
  STRIDA_RETURN_IF_ERROR(b.status());
  if (a.rank() != 2 || b.rank() < 1 || b.rank() > 2 ||
      a.shape()[1] != b.shape()[0]) {
    return Invalid("MatMul: cannot contract sparse ",
                   TypeString(a.dtype(), a.shape()), " with ",
                   TypeString(b.dtype(), b.shape()));
  }
  if (b.rank() == 1) return Squeeze(MatMul(a, ExpandDims(b, 1)), 1);
  const absl::StatusOr<DType> dtype = ResultType(a.dtype(), b.dtype());
  if (!dtype.ok()) return internal::Annotate("MatMul", dtype.status());
  if (IsStorageOnly(*dtype)) {
    return Invalid("MatMul: ", *dtype, " is only for storage; cast it first");
  }
  const DType wide = SumDType(*dtype);
  const std::vector<Expr> coordinates = Coordinates(a);
  const int64_t width = b.shape()[1];
  Expr sums = Zeros({a.shape()[0], width}, wide, a.device());
  const int64_t step = std::max<int64_t>(kTermsPerPass / (width + 1), 1);
  for (int64_t first = 0; first < a.num_entries(); first += step) {
    const Range entries(first, first + step);
    const Expr values = Slice(a.values(), {entries, kNewAxis});
    const Expr rows = Take(b, Slice(coordinates[1], {entries}), 0);
    sums = ScatterAdd(sums, {Slice(coordinates[0], {entries})},
                      AsType(values, wide) * AsType(rows, wide));
  }
  return AsType(sums, *dtype);
}

}  // namespace strida
