#include "strida/tensor/graph/quantized.h"

#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "strida/tensor/backend/block_format.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/index.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/view_map.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/attributes.h"
#include "strida/tensor/graph/build.h"
#include "strida/tensor/graph/formula.h"
#include "strida/tensor/graph/matrices.h"
#include "strida/tensor/graph/node.h"
#include "strida/tensor/graph/primitives.h"

namespace strida::graph {
namespace {

using backend::QuantizedMatrix;
using formula::Term;

constexpr int64_t kUnit = QuantizedMatrix::kUnit;

Dims AttributesFor(const QuantizedMatrix& matrix, bool rounds_a) {
  const BlockFormat& format = matrix.format;
  Dims words = {format.bits,
                format.block,
                format.group,
                format.zero_point,
                static_cast<int64_t>(matrix.scale_dtype),
                matrix.has_zero_points ? 1 : 0,
                matrix.has_offsets ? 1 : 0};
  if (format.levels) {
    words.insert(words.end(), format.levels->begin(), format.levels->end());
  }
  return Encode(QuantizedProductAttributes{std::move(words), rounds_a});
}

// `x` from `begin` up to `end` along `axis`.
Expr Along(const Expr& x, int axis, int64_t begin, int64_t end) {
  if (!x.ok()) return x;
  std::vector<Index> indices(axis, kAll);
  indices.emplace_back(Range(begin, end));
  return View(x, internal::SliceMap(x.shape(), indices));
}

Term Numbers(const Shape& shape) {
  return Term(Reshape(Iota(shape.num_elements(), DType::kI32, {}), shape));
}

// The functions below work in the shape [panels, units, 2, 2, 2, 4, lanes], in
// which every part is a plain view, so that all of it is one kernel.

Term CodesIn(const Expr& words, int bits) {
  const Shape& shape = words.shape();
  const Term place = As(Numbers({2, 2, 2, 4, 1}), DType::kU32);
  std::optional<Term> codes;
  for (int low = 0; low < bits;) {
    const int width = static_cast<int>(std::bit_floor(0U + bits - low));
    const auto split = [&](int least) { return width >= least ? 2 : 1; };
    const Term plane(Reshape(
        Along(words, 2, low, low + width),
        {shape[0], shape[1], split(2), split(4), split(8), 1, shape[3]}));
    const Term shift = place % 4 * 8 + place / 4 % (8 / width) * width;
    const Term part = (plane >> shift) & ((1 << width) - 1);
    codes = codes ? *codes | (part << low) : part;
    low += width;
  }
  return *codes;
}

Term LevelsOf(const Term& codes, const BlockFormat& format) {
  if (!format.levels) return As(codes, DType::kI32);
  const auto word = [&](size_t first) {
    uint32_t bytes = 0;
    for (size_t i = 0; i < 4; ++i) {
      bytes |= uint32_t{static_cast<uint8_t>((*format.levels)[first + i])}
               << (8 * i);
    }
    return Like(codes, bytes);
  };
  const Term four = Select(codes < 8, Select(codes < 4, word(0), word(4)),
                           Select(codes < 12, word(8), word(12)));
  return As(As(four >> ((codes & 3) << 3), DType::kI8), DType::kI32);
}

// From that shape to [panels * lanes, k].
Expr AsRows(const Expr& x, int64_t k) {
  if (!x.ok()) return x;
  const int64_t panels = x.shape()[0];
  const int64_t lanes = x.shape()[6];
  return Along(Reshape(Transposed(Reshape(x, {panels, -1, lanes})),
                       {panels * lanes, -1}),
               1, 0, k);
}

Expr Values(const QuantizedMatrix& matrix, const Operands& parts, int64_t k) {
  const BlockFormat& format = matrix.format;
  const Shape& shape = parts[0].shape();
  const Expr* next = parts.data() + 1;
  // The next part, which has an element for so many codes, with one for 16.
  const auto take = [&](int64_t codes, DType dtype) {
    Expr part = *next++;
    int64_t halves = codes == kUnit ? 1 : 2;
    if (codes > kUnit) {
      halves = 1;
      part = Gather(part, {Numbers({shape[0], 1, 1}),
                           Numbers({shape[1], 1}) / (codes / kUnit)});
    }
    return Term(Convert(
        Reshape(part, {shape[0], shape[1], halves, 1, 1, 1, shape[3]}), dtype));
  };
  Term levels = LevelsOf(CodesIn(parts[0], format.bits), format);
  if (format.zero_point != 0) levels = levels - format.zero_point;
  Term scales = take(format.block * format.group, DType::kF32);
  if (matrix.has_zero_points) levels = levels - take(format.block, DType::kI32);
  std::optional<Term> offsets;
  if (matrix.has_offsets) {
    offsets = take(format.block * format.group, DType::kF32);
  }
  if (format.group > 1) {
    scales = scales * take(format.block, DType::kF32);
    if (offsets) offsets = *offsets * take(format.block, DType::kF32);
  }
  const Term scaled = scales * As(levels, DType::kF32);
  return AsRows(offsets ? scaled + *offsets : scaled, k);
}

Expr DecomposeValues(const Node& call) {
  return Along(Values(MatrixOf(call), call.inputs, call.shape[1]), 0, 0,
               call.shape[0]);
}

Expr DecomposeRounding(const Node& call) {
  const int last = call.shape.rank() - 1;
  const int64_t k = call.shape[last];
  const int64_t rows = call.shape.num_elements() / k;
  Expr padded = Reshape(call.inputs[0], {rows, k});
  if (k % kUnit != 0) {
    padded = Join(
        {padded, FilledLike(0, call.dtype, {rows, kUnit - k % kUnit}, {})}, 1);
  }
  const Term x(Reshape(padded, {-1, kUnit}));
  const Term peak(ReduceKeeping(Reduction::kMaximum, Abs(x), 1));
  const Term inverse = Select(peak >= 0x1p-120, 127 / peak, 0);
  const Term rounded = Round(x * inverse) * (peak / 127);
  return Reshape(Along(Reshape(rounded, {rows, -1}), 1, 0, k), call.shape);
}

// A backend that does not round, or widen, may still take the matrix as it is.
Expr DecomposeProduct(const Node& call) {
  const Expr& a = call.inputs[0];
  const Quantized b{MatrixOf(call),
                    Operands(call.inputs.begin() + 1, call.inputs.end()),
                    call.shape.dims().back(), Columns(a)};
  if (a.dtype() != DType::kF32) {
    return QuantizedProduct(Convert(a, DType::kF32), b, /*rounds_a=*/false);
  }
  return call.Get<QuantizedProductAttributes>().rounds_a
             ? QuantizedProduct(RoundToInt8(a), b, /*rounds_a=*/false)
             : Product(a, Transposed(Dequantize(b)));
}

constexpr Operation kDequantize = {"Dequantize", DecomposeValues};
constexpr Operation kRoundToInt8 = {"RoundToInt8", DecomposeRounding};
constexpr Operation kProduct = {"MatMul", DecomposeProduct};

}  // namespace

Expr Dequantize(const Quantized& quantized) {
  return MakeCall(kDequantize, Kind::kFoldable, DType::kF32,
                  {quantized.n, quantized.k}, quantized.parts,
                  AttributesFor(quantized.matrix, false));
}

std::optional<Quantized> QuantizedIn(const Expr& x) {
  const Node& node = Node::Of(x);
  if (node.operation != &kDequantize) return std::nullopt;
  return Quantized{MatrixOf(node), node.inputs, node.shape[0], node.shape[1]};
}

Expr DequantizeRows(const Quantized& quantized, const Expr& rows) {
  const int64_t count = rows.shape().num_elements();
  const Term row(Reshape(rows, {count, 1}));
  const Term panel = row / QuantizedMatrix::kPanel;
  const Term lane = row % QuantizedMatrix::kPanel;
  Operands picked;  // As panels of one lane.
  for (const Expr& part : quantized.parts) {
    Dims dims = part.shape().dims();
    const Expr flat = Reshape(part, {dims.front(), -1, dims.back()});
    dims.front() = count;
    dims.back() = 1;
    picked.push_back(
        Reshape(Gather(flat, {panel, Numbers({flat.shape()[1]}), lane}), dims));
  }
  Dims dims = rows.shape().dims();
  dims.push_back(quantized.k);
  return Reshape(Values(quantized.matrix, picked, quantized.k), dims);
}

Expr UnpackCodes(const Quantized& quantized) {
  const Term codes = CodesIn(quantized.parts[0], quantized.matrix.format.bits);
  return Along(AsRows(As(codes, DType::kU8), quantized.k), 0, 0, quantized.n);
}

Expr RoundToInt8(const Expr& x) {
  return MakeCall(kRoundToInt8, Kind::kFoldable, DType::kF32, x.shape(), {x});
}

const Expr* UnroundedOf(const Expr& x) {
  const Node& node = Node::Of(x);
  return node.operation == &kRoundToInt8 ? node.inputs.data() : nullptr;
}

Expr QuantizedProduct(const Expr& a, const Quantized& b, bool rounds_a) {
  Operands inputs = b.parts;
  inputs.insert(inputs.begin(), a);
  return MakeCall(kProduct, Kind::kQuantizedProduct, DType::kF32,
                  Stacked(Batch(a), Rows(a), b.n), std::move(inputs),
                  AttributesFor(b.matrix, rounds_a));
}

QuantizedMatrix MatrixOf(const Node& call) {
  const Dims words = call.Get<QuantizedProductAttributes>().matrix;
  QuantizedMatrix matrix{.format = {.bits = static_cast<int>(words[0]),
                                    .block = words[1],
                                    .group = words[2],
                                    .zero_point = static_cast<int>(words[3])},
                         .scale_dtype = static_cast<DType>(words[4]),
                         .has_zero_points = words[5] != 0,
                         .has_offsets = words[6] != 0};
  if (const int64_t* level = words.data() + 7; level != words.end()) {
    for (int8_t& to : matrix.format.levels.emplace()) {
      to = static_cast<int8_t>(*level++);
    }
  }
  return matrix;
}

}  // namespace strida::graph
