#include "strida/tensor/quantized/quantized_tensor.h"

#include <bit>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "strida/tensor/backend/block_format.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/index.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/eval.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/formula.h"
#include "strida/tensor/graph/matrices.h"
#include "strida/tensor/graph/primitives.h"
#include "strida/tensor/graph/quantized.h"
#include "strida/tensor/ops/internal/operands.h"
#include "strida/tensor/ops/internal/views.h"
#include "strida/tensor/ops/manipulation.h"
#include "strida/tensor/quantized/checks.h"
#include "strida/tensor/tensor.h"

namespace strida {
namespace {

using backend::QuantizedMatrix;
using formula::Term;
using internal::Arrange;
using internal::Describe;
using internal::Invalid;
using internal::SliceAxis;

constexpr int64_t kPanel = QuantizedMatrix::kPanel;
constexpr int64_t kUnit = QuantizedMatrix::kUnit;

// One of the parts after the codes.
struct Parameter {
  std::string_view name;
  std::optional<Expr> QuantizedParts::* field;  // Null for the scales.
  bool is_present;
  DType dtype;
  int64_t codes;   // That share an element.
  int64_t stored;  // Elements in a padded row.
};

// In the order in which they are stored.
std::vector<Parameter> ParametersOf(const QuantizedMatrix& matrix, int64_t k) {
  const int64_t block = matrix.format.block;
  const int64_t group = block * matrix.format.group;
  const int64_t blocks = matrix.Blocks(k);
  const int64_t groups = matrix.Groups(k);
  return {{"scales", nullptr, true, matrix.scale_dtype, group, groups},
          {"zero_points", &QuantizedParts::zero_points, matrix.has_zero_points,
           DType::kU8, block, blocks},
          {"offsets", &QuantizedParts::offsets, matrix.has_offsets,
           matrix.scale_dtype, group, groups},
          {"scale_factors", &QuantizedParts::scale_factors, group > block,
           DType::kI8, block, blocks},
          {"offset_factors", &QuantizedParts::offset_factors,
           group > block && matrix.has_offsets, DType::kI8, block, blocks}};
}

// The lines of `x` along `axis`, padded to [panels, kPanel, length].
Expr InPanels(const Expr& x, int axis, int64_t length) {
  Expr rows =
      graph::Reshape(internal::AxisLast(x, axis), {-1, x.shape()[axis]});
  const int64_t panels = QuantizedMatrix::Panels(rows.shape()[0]);
  const int64_t wanted[] = {panels * kPanel, length};
  for (const int side : {0, 1}) {
    if (const int64_t lack = wanted[side] - rows.shape()[side]; lack > 0) {
      rows = internal::Bordered(rows, side, 0, lack, 0);
    }
  }
  return graph::Reshape(rows, {panels, kPanel, length});
}

// From [panels, kPanel, units * kUnit] to backend::QuantizedMatrix's words.
Expr PackedCodes(const Expr& codes, int bits) {
  const int64_t panels = codes.shape()[0];
  const int64_t units = codes.shape()[2] / kUnit;
  std::vector<Expr> planes;
  for (int low = 0; low < bits;) {
    const int width = static_cast<int>(std::bit_floor(0U + bits - low));
    const Expr quads =
        graph::Reshape(codes, {panels, kPanel, units, width, 8 / width, 4});
    std::optional<Term> bytes;
    for (int quad = 0; quad < 8 / width; ++quad) {
      const Term part =
          As(Term(SliceAxis(quads, 4, Range(quad, quad + 1))), DType::kU8);
      // Whole bytes stay a view, and need no temporary.
      const Term placed = width == 8 ? part
                                     : ((part >> low) & ((1 << width) - 1))
                                           << (quad * width);
      bytes = bytes ? *bytes | placed : placed;
    }
    std::optional<Term> words;
    for (int byte = 0; byte < 4; ++byte) {
      const Term part =
          As(Term(Arrange(SliceAxis(*bytes, 5, Range(byte, byte + 1)),
                          {0, 2, 3, 1})),
             DType::kU32)
          << (8 * byte);
      words = words ? *words | part : part;
    }
    planes.push_back(*words);
    low += width;
  }
  return graph::Join(planes, 2);
}

absl::Status AppendEvaluated(const Expr& part, graph::Quantized& to) {
  return to.parts.emplace_back(Eval(part)).status();
}

absl::StatusOr<Expr> Pack(const BlockFormat& given, const QuantizedParts& parts,
                          int axis) {
  const Shape& shape = parts.codes.shape();
  const int64_t k = shape[axis];
  STRIDA_ASSIGN_OR_RETURN(const BlockFormat format,
                          internal::CheckedFormat(given, shape, axis));
  STRIDA_RETURN_IF_ERROR(internal::CheckScaleDType(parts.scales.dtype()));
  if (!IsInteger(parts.codes.dtype())) {
    return Invalid("codes ", Describe(parts.codes), " are not integers");
  }
  graph::Quantized packed{
      .matrix = {format, parts.scales.dtype(), parts.zero_points.has_value(),
                 parts.offsets.has_value()},
      .parts = {},
      .n = shape.num_elements() / k,
      .k = k};
  std::vector<Expr> panels = {PackedCodes(
      InPanels(parts.codes, axis, QuantizedMatrix::Units(k) * kUnit),
      format.bits)};
  for (const Parameter& wanted : ParametersOf(packed.matrix, k)) {
    const std::optional<Expr> part =
        wanted.field == nullptr ? parts.scales : parts.*wanted.field;
    if (part.has_value() != wanted.is_present) {
      return Invalid(wanted.name, part ? " have no use" : " are missing",
                     " in a format with groups of ", format.group);
    }
    if (!part) continue;
    const Shape extents =
        internal::WithExtent(shape, axis, (k - 1) / wanted.codes + 1);
    if (part->dtype() != wanted.dtype || part->shape() != extents) {
      return Invalid(wanted.name, " are ", Describe(*part), ", but codes ",
                     shape, " call for ", wanted.dtype, extents);
    }
    panels.push_back(graph::Transposed(InPanels(*part, axis, wanted.stored)));
  }
  for (const Expr& part : panels) {
    STRIDA_RETURN_IF_ERROR(AppendEvaluated(part, packed));
  }
  return graph::Dequantize(packed);
}

}  // namespace

absl::StatusOr<QuantizedTensor> QuantizedTensor::FromParts(
    const BlockFormat& format, const QuantizedParts& parts, int64_t axis) {
  const auto build = [&]() -> absl::StatusOr<QuantizedTensor> {
    QuantizedTensor tensor;
    tensor.shape_ = parts.codes.shape();
    STRIDA_ASSIGN_OR_RETURN(tensor.axis_, internal::AxisOf(parts.codes, axis));
    STRIDA_ASSIGN_OR_RETURN(tensor.rows_, Pack(format, parts, tensor.axis_));
    STRIDA_RETURN_IF_ERROR(tensor.rows_.status());
    return tensor;
  };
  return internal::Operation(
      "QuantizedTensor::FromParts",
      {parts.codes, parts.scales, parts.zero_points, parts.offsets,
       parts.scale_factors, parts.offset_factors},
      build);
}

BlockFormat QuantizedTensor::format() const {
  const std::optional<graph::Quantized> packed = graph::QuantizedIn(rows_);
  return packed ? packed->matrix.format : BlockFormat();
}

QuantizedParts QuantizedTensor::parts() const {
  const std::optional<graph::Quantized> packed = graph::QuantizedIn(rows_);
  if (!packed) return {};
  QuantizedParts parts{.codes = Arranged(graph::UnpackCodes(*packed))};
  const Expr* next = packed->parts.data() + 1;
  for (const Parameter& parameter : ParametersOf(packed->matrix, packed->k)) {
    if (!parameter.is_present) continue;
    const Expr rows =
        graph::Reshape(graph::Transposed(*next++), {-1, parameter.stored});
    (parameter.field == nullptr ? parts.scales
                                : (parts.*parameter.field).emplace()) =
        Arranged(
            Slice(rows, {Range(0, packed->n),
                         Range(0, (packed->k - 1) / parameter.codes + 1)}));
  }
  return parts;
}

int64_t QuantizedTensor::num_bytes() const {
  int64_t bytes = 0;
  if (const auto packed = graph::QuantizedIn(rows_)) {
    for (const Expr& part : packed->parts) {
      bytes += part.shape().num_elements() * SizeOf(part.dtype());
    }
  }
  return bytes;
}

absl::StatusOr<QuantizedTensor> QuantizedTensor::To(
    const Device& device) const {
  std::optional<graph::Quantized> packed = graph::QuantizedIn(rows_);
  if (!packed) return rows_.status();
  for (Expr& part : packed->parts) {
    STRIDA_ASSIGN_OR_RETURN(const Tensor<> here, Eval(part));
    STRIDA_ASSIGN_OR_RETURN(part, here.To(device));
  }
  QuantizedTensor copy = *this;
  copy.rows_ = graph::Dequantize(*packed);
  return copy;
}

Expr QuantizedTensor::Arranged(const Expr& rows) const {
  if (!rows.ok()) return rows;
  Dims dims = shape_.dims();
  dims.erase(dims.begin() + axis_);
  dims.push_back(rows.shape()[1]);
  return MoveAxis(graph::Reshape(rows, dims), -1, axis_);
}

Expr Dequantize(const QuantizedTensor& quantized) {
  return quantized.Arranged(quantized.rows_);
}

}  // namespace strida
