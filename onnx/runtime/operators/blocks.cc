#include "strida/onnx/runtime/operators/blocks.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "strida/onnx/runtime/call.h"
#include "strida/onnx/runtime/operators/common.h"
#include "strida/tensor/ops.h"

namespace strida::onnx::internal {
namespace {

int64_t CountOf(int64_t length, int64_t block) {
  return length / block + (length % block != 0 ? 1 : 0);
}

// The block of each code along the axis.
Expr BlockNumbers(const Blocks& blocks) {
  if (blocks.order) return *blocks.order;
  return FloorDivide(Arange(blocks.codes.shape()[blocks.axis], DType::kI64,
                            blocks.codes.device()),
                     blocks.block);
}

// `blocks` with `change` made to its scales and zero points.
template <typename Change>
Blocks WithParameters(Blocks blocks, Change change) {
  blocks.scales = change(blocks.scales);
  if (blocks.zero_points) blocks.zero_points = change(*blocks.zero_points);
  return blocks;
}

absl::StatusOr<Blocks> Checked(const Call& call, const Blocks& blocks) {
  STRIDA_RETURN_IF_ERROR(call.status());
  STRIDA_RETURN_IF_ERROR(blocks.Check());
  return blocks;
}

// The attributes 'bits' and 'block_size' of com.microsoft's operators.
absl::Status CheckPacking(const Call& call, int64_t bits, int64_t block) {
  STRIDA_RETURN_IF_ERROR(call.status());
  if (bits != 2 && bits != 4 && bits != 8) {
    return absl::UnimplementedError(absl::StrCat(
        "attribute 'bits' is ", bits, ", and only 2, 4 and 8 are supported"));
  }
  if (block < 16 || !std::has_single_bit(static_cast<uint64_t>(block))) {
    return Invalid("attribute 'block_size' is ", block,
                   ", and not a power of 2 from 16");
  }
  return absl::OkStatus();
}

// The first `count` codes along the last axis.
Expr Leading(const Expr& bytes, int bits, int64_t count) {
  return Slice(Unpacked(bytes, bits), {kEllipsis, Range(0, count)});
}

// The zero point of unsigned codes that are given none.
Expr Middle(const Expr& codes, int bits) {
  return Full(Dims(codes.rank(), 1), 1 << (bits - 1), DType::kU8,
              codes.device());
}

}  // namespace

absl::Status Blocks::Check() const {
  STRIDA_RETURN_IF_ERROR(codes.status());
  if (order) STRIDA_RETURN_IF_ERROR(order->status());
  Dims wanted = codes.shape().dims();
  if (block > 1) wanted[axis] = CountOf(wanted[axis], block);
  const auto check = [&](std::string_view name, const Expr& parameter) {
    const auto fits = [](int64_t a, int64_t b) { return a == 1 || a == b; };
    if (!parameter.ok() ||
        std::ranges::equal(parameter.shape(), wanted, fits)) {
      return parameter.status();
    }
    return Invalid(name, " of shape ", parameter.shape(),
                   " do not suit codes of shape ", codes.shape(),
                   block > 1 ? absl::StrCat(" in blocks of ", block) : "");
  };
  STRIDA_RETURN_IF_ERROR(check("scales", scales));
  return zero_points ? check("zero points", *zero_points) : absl::OkStatus();
}

Expr Blocks::Spread(const Expr& parameter) const {
  STRIDA_RETURN_IF_ERROR(codes.status());
  STRIDA_RETURN_IF_ERROR(parameter.status());
  if (block == 1 || parameter.shape()[axis] == 1) return parameter;
  return Take(parameter, BlockNumbers(*this), axis);
}

Expr Blocks::Values() const {
  // Shorter integers are exact in f32.
  const DType wide =
      IsInteger(codes.dtype()) && bits > 16 ? DType::kI32 : DType::kF32;
  Expr centered = AsType(codes, wide);
  if (zero_points) centered = centered - AsType(Spread(*zero_points), wide);
  return AsType(centered, DType::kF32) * AsType(Spread(scales), DType::kF32);
}

Blocks Blocks::Taken(const Expr& indices, int along) const {
  const bool cuts_blocks = along == axis && block > 1;
  Blocks taken = WithParameters(*this, [&](const Expr& parameter) {
    if (parameter.shape()[along] == 1) {
      Dims dims = parameter.shape().dims();
      dims.insert(dims.erase(dims.begin() + along), indices.rank(), 1);
      return Reshape(parameter, dims);
    }
    return Take(parameter,
                cuts_blocks ? Take(BlockNumbers(*this), indices, 0) : indices,
                along);
  });
  taken.codes = Take(codes, indices, along);
  if (cuts_blocks) taken.block = 1;
  if (axis > along) taken.axis += indices.rank() - 1;
  return taken;
}

Blocks Blocks::Permuted(const Ints& axes) const {
  const auto permute = [&](const Expr& x) { return PermuteDims(x, axes); };
  Blocks permuted = WithParameters(*this, permute);
  permuted.codes = permute(codes);
  permuted.axis =
      static_cast<int>(std::ranges::find(axes, axis) - axes.begin());
  return permuted;
}

absl::StatusOr<Blocks> LinearBlocks(Call& call) {
  const Expr x = call[0];
  Blocks blocks{.codes = x,
                .bits = BitWidth(x.dtype()),
                .dtype = call.Type("output_dtype", call[1].dtype()),
                .scales = call[1],
                .zero_points = call.Optional(2)};
  const int64_t block = call.Int("block_size");
  const auto is_single = [](const Expr& parameter) {
    return parameter.shape().num_elements() == 1;
  };
  if (!is_single(blocks.scales) ||
      !is_single(blocks.zero_points.value_or(blocks.scales))) {
    if (block < 0) call.Fail("attribute 'block_size' is ", block);
    blocks.axis = call.Axis(call.Int("axis", 1), x.rank());
    blocks.block = std::max<int64_t>(block, 1);
  }
  STRIDA_RETURN_IF_ERROR(call.status());
  const auto align = [&](const Expr& parameter) {
    Dims dims(x.rank(), 1);
    if (is_single(parameter)) return Reshape(parameter, dims);
    if (block != 0) return parameter;
    dims[blocks.axis] = parameter.shape().num_elements();
    return Reshape(parameter, dims);
  };
  return Checked(call, WithParameters(blocks, align));
}

absl::StatusOr<Blocks> MatrixBlocks(Call& call) {
  const int64_t n = call.Int("N");
  const int64_t k = call.Int("K");
  const int64_t block = call.Int("block_size");
  STRIDA_RETURN_IF_ERROR(CheckPacking(call, call.Int("bits", 4), block));
  const auto bits = static_cast<int>(call.Int("bits", 4));
  STRIDA_RETURN_IF_ERROR(Shape({n, k}).Validate(4));
  const int64_t count = CountOf(k, block);
  // An input as N rows, whatever its own shape.
  const auto rows = [&](int input, std::string_view name, int64_t length) {
    const Expr x = Reshape(call[input], {n, length});
    if (!x.ok() && call.status().ok()) {
      call.Fail("input '", name, "' of shape ", call[input].shape(), " is not ",
                n, " rows of ", length);
    }
    return x;
  };
  const Expr bytes = rows(1, "B", count * (block / 8 * bits));
  const Expr scales = rows(2, "scales", count);
  STRIDA_RETURN_IF_ERROR(call.status());
  if (bytes.dtype() != DType::kU8) return Invalid("input 'B' is not of u8");
  Blocks blocks{.codes = Leading(bytes, bits, k),
                .bits = bits,
                .dtype = scales.dtype(),
                .scales = scales,
                .zero_points = Middle(bytes, bits),
                .axis = 1,
                .block = block};
  if (call.Has(3) && call[3].dtype() == DType::kU8) {
    blocks.zero_points =
        Leading(rows(3, "zero_points", CountOf(count, 8 / bits)), bits, count);
  } else if (call.Has(3)) {
    blocks.zero_points = rows(3, "zero_points", count);
  }
  if (call.Has(4)) {
    if (call[4].shape() != Shape(k) &&
        call[4].shape() != Shape(count * block)) {
      return Invalid("input 'g_idx' of shape ", call[4].shape(),
                     " is not a vector of ", k);
    }
    blocks.order = Slice(call[4], {Range(0, k)});
  }
  return Checked(call, blocks);
}

absl::StatusOr<Blocks> TableBlocks(Call& call) {
  const Expr data = call[0];
  const int64_t block = call.Int("block_size", 128);
  STRIDA_RETURN_IF_ERROR(CheckPacking(call, call.Int("bits", 4), block));
  Blocks blocks{.codes = data,
                .bits = static_cast<int>(call.Int("bits", 4)),
                .dtype = call[2].dtype(),
                .scales = call[2],
                .zero_points = call.Optional(3),
                .axis = call.Axis(call.Int("quantize_axis", 1), data.rank()),
                .block = block};
  const int along = call.Axis(call.Int("gather_axis"), data.rank());
  STRIDA_RETURN_IF_ERROR(call.status());
  if (blocks.zero_points && blocks.zero_points->dtype() != data.dtype()) {
    return Invalid("the zero points are not of the data's dtype");
  }
  if (data.dtype() != DType::kU8) {
    if (IsInteger(data.dtype()) && BitWidth(data.dtype()) == blocks.bits &&
        blocks.bits < 8) {
      return Checked(call, blocks);
    }
    return Invalid("data of ", data.dtype(), " cannot hold codes of ",
                   blocks.bits, " bits");
  }
  if (along != 0 || blocks.axis == 0 || blocks.axis != data.rank() - 1) {
    return Invalid("data of u8 must be gathered along its first axis, and ",
                   "quantized along its last");
  }
  blocks.codes = Unpacked(data, blocks.bits);
  const int64_t count = CountOf(call.Dim(blocks.codes, -1), block);
  blocks.zero_points = blocks.zero_points
                           ? Leading(*blocks.zero_points, blocks.bits, count)
                           : Middle(data, blocks.bits);
  return Checked(call, blocks);
}

Expr Unpacked(const Expr& bytes, int bits) {
  if (bits == 8 || !bytes.ok() || bytes.rank() == 0) return bytes;
  std::vector<Expr> fields;
  for (int low = 0; low < 8; low += bits) {
    fields.push_back(BitwiseRightShift(bytes, low) & ((1 << bits) - 1));
  }
  const Expr codes = Stack(fields, -1);
  STRIDA_RETURN_IF_ERROR(codes.status());
  Dims dims = bytes.shape().dims();
  dims.back() = CountFrom(codes, bytes.rank() - 1);
  return Reshape(codes, dims);
}

}  // namespace strida::onnx::internal
