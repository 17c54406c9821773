#ifndef STRIDA_TENSOR_BACKEND_PROGRAM_H_
#define STRIDA_TENSOR_BACKEND_PROGRAM_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "strida/tensor/core/dtype.h"

namespace strida::backend {

// What an instruction computes. Every instruction rounds its own result: a
// backend may not contract a multiplication and an addition, or reassociate.
// Floats follow IEEE 754 and C for NaN, infinities and signed zeros. Integers
// wrap. A backend answers Unimplemented to an op that it does not know.
enum class Op : uint8_t {
  // Sources, chosen by Instruction::immediate.
  kInput,     // The element of that input. A bool that is not 0 reads as 1.
  kPosition,  // The element number that that input's binding and strides give,
              // as i32 or i64. The input has no buffer.
  kScalar,    // That scalar of the launch.
  kLiteral,   // The immediate's own bits.
  kProduct,   // In an epilogue, the element of the product.

  // To Instruction::dtype. Between bool, the integers, f32 and f64, and between
  // f32 and f16 or bf16. Rounds to nearest even; float to integer truncates and
  // saturates, and NaN gives 0; integer to integer wraps; to bool is `x != 0`.
  kCast,
  kBitcast,  // Between types of one size, bool excepted.
  kSelect,   // args[0], a bool, ? args[1] : args[2], bit for bit.

  kNegate,
  kAbs,
  kNot,  // Bitwise, or logical for bool. So are kAnd, kOr and kXor.
  kFloor,
  kCeil,
  kRound,  // Ties to even.
  kTrunc,
  kSqrt,
  kExp,
  kExpm1,
  kLog,
  kLog1p,
  kLog2,
  kLog10,
  kSin,
  kCos,
  kTan,
  kTanh,
  kErf,

  kAdd,
  kSubtract,
  kMultiply,
  kDivide,     // Integers truncate; x / 0 is 0, and the minimum / -1 wraps.
  kRemainder,  // C's % and fmod; for integers x % 0 and x % -1 are 0.
  kPow,  // For integers a negative exponent gives 0, unless the base is 1 or
         // -1.
  kAtan2,
  kMinimum,  // NaN if either is. The sign of a zero result may be either's.
  kMaximum,
  kAnd,
  kOr,
  kXor,
  // A count that is negative or not below the width shifts every bit out.
  kShiftLeft,
  kShiftRight,  // Arithmetic for signed types.

  // These give bool.
  kEqual,
  kNotEqual,
  kLess,
  kLessEqual,
};

// "exp", "less_equal".
std::string_view OpName(Op op);
// The number of arguments: 0 to 3.
int Arity(Op op);
// Whether the op's arguments (kSelect's last two) may have `dtype`. Backends
// see bool, i8 to u64, f16, bf16, f32 and f64 only, and f16 and bf16 are only
// moved, selected and cast: the planner lowers everything else.
bool Accepts(Op op, DType dtype);
inline bool IsComparison(Op op) {
  return op == Op::kEqual || op == Op::kNotEqual || op == Op::kLess ||
         op == Op::kLessEqual;
}

struct Instruction {
  Op op;
  DType dtype;           // Of the result.
  int32_t args[3] = {};  // Earlier instructions, of one dtype.
  uint64_t immediate = 0;

  friend bool operator==(const Instruction&, const Instruction&) = default;
};

// A function of one element of each input, in single-assignment form.
struct Program {
  // One line for each instruction. Equal programs, and only they, print alike.
  std::string ToString() const;

  std::vector<Instruction> instructions;
  std::vector<int32_t> results;  // The instruction behind each output.
  int num_scalars = 0;
};

}  // namespace strida::backend

#endif  // STRIDA_TENSOR_BACKEND_PROGRAM_H_
