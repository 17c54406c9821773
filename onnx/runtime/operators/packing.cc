// Codes that are packed in words or in blocks.

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "strida/onnx/runtime/call.h"
#include "strida/onnx/runtime/operators/table.h"
#include "strida/serde/bytes/text.h"
#include "strida/serde/gguf/blocks.h"
#include "strida/serde/gguf/ggml_type.h"
#include "strida/serde/input.h"
#include "strida/tensor/ops.h"

namespace strida::onnx::internal {
namespace {

// Each `size` codes are the digits of a number of `width` bits.
struct Grouping {
  explicit Grouping(Call& call) {
    const int64_t bits = call.Int("bits");
    const bool is_plain =
        bits >= 1 && bits <= 8 && !call.Has("radix") && !call.Has("group_size");
    radix = is_plain ? int64_t{1} << bits : call.Int("radix");
    const int64_t wanted = is_plain ? 1 : call.Int("group_size");
    int64_t end = 1;
    while (radix >= 2 && radix <= 256 && size() < wanted &&
           end <= INT64_MAX / radix) {
      places.push_back(std::exchange(end, end * radix));
    }
    width = static_cast<int>(std::bit_width<uint64_t>(end - 1));
    if (wanted < 1 || size() != wanted || (call.Has("bits") && !is_plain)) {
      call.Fail(
          "it takes 'bits' from 1 to 8, or a 'radix' from 2 to 256 and a "
          "'group_size' that fits 63 bits");
    }
  }

  int64_t size() const { return std::ssize(places); }
  int64_t GroupsOf(int64_t codes) const {
    return (codes + size() - 1) / size();
  }
  Expr Places(Call& call) const {
    return call.ExprOf(call.Constant(places, size()));
  }

  int64_t radix;
  int width;
  Ints places;  // The worth of each digit.
};

// The last axis of `x`, cropped or padded with zeros, as [rows, width].
Expr InRows(const Expr& x, int64_t rows, int64_t width) {
  STRIDA_RETURN_IF_ERROR(x.status());
  std::vector<PadWidth> widths(x.rank());
  Dims dims = x.shape().dims();
  widths.back().after = rows * width - std::exchange(dims.back(), rows);
  dims.push_back(width);
  return Reshape(Pad(x, widths), dims);
}

Expr JoinRows(const Expr& x) {
  STRIDA_RETURN_IF_ERROR(x.status());
  Dims dims = x.shape().dims();
  dims.pop_back();
  dims.back() *= x.shape().dims().back();
  return Reshape(x, dims);
}

// The stream of the low `from` bits of each number along the last axis, cut
// into `count` numbers of `to` bits.
Expr Recut(Call& call, const Expr& numbers, int from, int64_t count, int to) {
  const auto shifts = [&](int bits) {
    return Arange(bits, DType::kI64, call.device());
  };
  const Expr wide = ExpandDims(AsType(numbers, DType::kI64), -1);
  const Expr bits =
      AsType(BitwiseRightShift(wide, shifts(from)) & 1, DType::kU8);
  const Expr rows = AsType(InRows(JoinRows(bits), count, to), DType::kI64);
  return Sum(BitwiseLeftShift(rows, shifts(to)), -1);
}

absl::StatusOr<int> BitsOfWord(DType dtype) {
  if (dtype == DType::kU8 || dtype == DType::kU32) return BitWidth(dtype);
  return Invalid("words are u8 or u32, not ", dtype);
}

Outputs Pack(Call& call) {
  const Grouping grouping(call);
  const int64_t axis = call.Int("axis", -1);
  const Expr codes = AsType(MoveAxis(call[0], axis, -1), DType::kI64);
  const DType dtype = call.Type("output_type", DType::kU8);
  STRIDA_ASSIGN_OR_RETURN(const int word, BitsOfWord(dtype));
  STRIDA_RETURN_IF_ERROR(Shape(call.Dim(codes, -1)).Validate(128));
  STRIDA_RETURN_IF_ERROR(call.status());
  const int64_t groups = grouping.GroupsOf(call.Dim(codes, -1));
  const Expr numbers =
      Sum(InRows(codes, groups, grouping.size()) * grouping.Places(call), -1);
  const int64_t words = (groups * grouping.width + word - 1) / word;
  return MoveAxis(
      AsType(Recut(call, numbers, grouping.width, words, word), dtype), -1,
      axis);
}

Outputs Unpack(Call& call) {
  const Grouping grouping(call);
  const int64_t axis = call.Int("axis", -1);
  const Expr words = MoveAxis(call[0], axis, -1);
  const int64_t count = call.ReadInt(1);
  STRIDA_ASSIGN_OR_RETURN(const int word, BitsOfWord(call[0].dtype()));
  STRIDA_RETURN_IF_ERROR(Shape(count).Validate(128));
  STRIDA_RETURN_IF_ERROR(call.status());
  const int64_t groups = grouping.GroupsOf(count);
  if (call.Dim(words, -1) != (groups * grouping.width + word - 1) / word)
    return Invalid(call.Dim(words, -1), " words do not hold ", count, " codes");
  const Expr numbers = Recut(call, words, word, groups, grouping.width);
  const Expr digits =
      FloorDivide(ExpandDims(numbers, -1), grouping.Places(call)) %
      grouping.radix;
  const Expr codes = JoinRows(AsType(digits, DType::kU8));
  return MoveAxis(Slice(codes, {kEllipsis, Range(0, count)}), -1, axis);
}

// The host decodes the blocks, as it does a GGUF file's.
Outputs DequantizePacked(Call& call) {
  using ::strida::internal::GgmlType;
  const auto format = call.Get<std::string>("format");
  const auto types = ::strida::internal::KnownGgmlTypes();
  const GgmlType* type =
      std::ranges::find_if(types, [&](const GgmlType& known) {
        return known.layout &&
               format == "gguf:" + absl::AsciiStrToLower(known.name);
      });
  if (type == types.end()) {
    return absl::UnimplementedError(
        absl::StrCat("the format ", ::strida::internal::Quoted(format),
                     " is not supported"));
  }
  const Shape shape(call.Get<Ints>("shape"));
  STRIDA_RETURN_IF_ERROR(shape.Validate(sizeof(float)));
  STRIDA_ASSIGN_OR_RETURN(const TensorView<> blocks, call.OnHost(0));
  if (shape.rank() == 0 || shape.dims().back() % type->elements != 0 ||
      blocks.dtype() != DType::kU8 ||
      blocks.shape() !=
          Shape(shape.num_elements() / type->elements * type->bytes)) {
    return Invalid(blocks.dtype(), blocks.shape(), " is not ", shape,
                   " in blocks of ", type->name);
  }
  std::string bytes(blocks.num_bytes(), '\0');
  STRIDA_RETURN_IF_ERROR(blocks.ReadBytes(
      {reinterpret_cast<std::byte*>(bytes.data()), bytes.size()}));
  absl::Status status;
  const Expr values = call.Table<float>(shape, [&](float* out) {
    status = DecodeBlocks(*type, Input::FromString(std::move(bytes)), out);
  });
  STRIDA_RETURN_IF_ERROR(status);
  return AsType(values, call.Type("output_dtype", DType::kF32));
}

constexpr Operator kOperators[] = {
    {"DequantizePacked", 29, 1, 1, "format! output_dtype shape!",
     DequantizePacked, kSteeredBy<0>},
    {"Pack", 29, 1, 1, "axis bits group_size output_type radix", Pack},
    {"Unpack", 29, 2, 2, "axis bits group_size radix", Unpack, kSteeredBy<1>},
};

}  // namespace

Family PackingOperators() { return kOperators; }

}  // namespace strida::onnx::internal
