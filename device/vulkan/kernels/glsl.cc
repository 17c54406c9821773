#include "strida/device/vulkan/kernels/glsl.h"

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "strida/tensor/backend/program.h"
#include "strida/tensor/core/dtype.h"

namespace strida::vulkan::internal {
namespace {

using backend::Op;

bool IsNarrowInteger(DType dtype) {
  return IsInteger(dtype) && SizeOf(dtype) < 4;
}

// Cuts a 32-bit result down to a narrow integer.
std::string Wrap(DType dtype, const std::string& x) {
  return IsNarrowInteger(dtype) ? FromBits(dtype, absl::StrCat("uint(", x, ")"))
                                : x;
}

}  // namespace

std::string_view GlslType(DType dtype) {
  if (dtype == DType::kBool) return "bool";
  if (dtype == DType::kF32) return "float";
  if (dtype == DType::kF64) return "double";
  const bool is_signed = KindOf(dtype) == DTypeKind::kSigned;
  if (SizeOf(dtype) == 8) return is_signed ? "ivec2" : "uvec2";
  return is_signed ? "int" : "uint";
}

std::string FromBits(DType dtype, std::string_view bits) {
  return absl::StrCat(dtype, "_from_bits(", bits, ")");
}

std::string Constant(DType dtype, uint64_t bits) {
  const auto low = static_cast<uint32_t>(bits);
  return FromBits(dtype,
                  SizeOf(dtype) == 8
                      ? absl::StrFormat("uvec2(0x%xu, 0x%xu)", low, bits >> 32)
                      : absl::StrFormat("0x%xu", low));
}

std::string Cast(std::string_view x, DType from, DType to) {
  if (from == to) return std::string(x);
  if (IsNarrowFloat(from) || IsNarrowFloat(to)) {
    return absl::StrCat(from, "_to_", to, "(", x, ")");
  }
  if (!IsNarrowInteger(to)) return absl::StrCat("to_", to, "(", x, ")");
  const std::string word = absl::StrCat("to_i32(", x, ")");
  if (!IsFloat(from)) return Wrap(to, word);
  const int values = 1 << BitWidth(to);
  const int lowest = KindOf(to) == DTypeKind::kSigned ? -values / 2 : 0;
  return absl::StrFormat("%s(clamp(%s, %d, %d))", GlslType(to), word, lowest,
                         lowest + values - 1);
}

std::string Operation(const backend::Program& program,
                      const backend::Instruction& instruction) {
  const auto& [op, dtype, args, immediate] = instruction;
  const std::string first = absl::StrCat("v", args[0]);
  switch (op) {
    case Op::kCast:
      return Cast(first, program.instructions[args[0]].dtype, dtype);
    case Op::kBitcast:
      return FromBits(dtype, absl::StrCat("bits_of(", first, ")"));
    case Op::kSelect:
      return absl::StrCat(first, " ? v", args[1], " : v", args[2]);
    default:
      const std::string second =
          Arity(op) == 2 ? absl::StrCat(", v", args[1]) : "";
      return Wrap(dtype,
                  absl::StrCat("op_", OpName(op), "(", first, second, ")"));
  }
}

bool NeedsMath(Op op) {
  return (op >= Op::kExp && op <= Op::kErf) || op == Op::kRemainder ||
         op == Op::kPow || op == Op::kAtan2;
}

double ProgramWork(const backend::Program& program) {
  double work = 0;
  for (const auto& [op, dtype, args, immediate] : program.instructions) {
    if (Arity(op) == 0) continue;
    const bool is_slow = op == Op::kRemainder || op == Op::kPow ||
                         (op >= Op::kLog2 && op <= Op::kTan) ||
                         (op == Op::kDivide && IsInteger(dtype));
    const double steps = is_slow ? 200 : NeedsMath(op) ? 30 : 1;
    // Most GPUs have few f64 units.
    work += steps * (dtype == DType::kF64 ? 32 : SizeOf(dtype) == 8 ? 4 : 1);
  }
  return work;
}

}  // namespace strida::vulkan::internal
