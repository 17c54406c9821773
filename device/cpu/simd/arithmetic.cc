// The elementwise ops that are exact or correctly rounded.

#include <cmath>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "strida/device/cpu/simd/routines.h"
#include "strida/tensor/backend/program.h"
#include "strida/tensor/core/dtype.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "device/cpu/simd/arithmetic.cc"
#include "hwy/foreach_target.h"  // IWYU pragma: keep
// These must follow foreach_target.h.
#include "hwy/highway.h"
#include "strida/device/cpu/simd/loops-inl.h"

HWY_BEFORE_NAMESPACE();
namespace strida::internal::cpu::HWY_NAMESPACE {
namespace {

using backend::Op;

#define STRIDA_UNARY(Name, expression) \
  struct Name {                        \
    template <typename V>              \
    static HWY_INLINE V Apply(V a) {   \
      return expression;               \
    }                                  \
  }
#define STRIDA_BINARY(Name, expression)      \
  struct Name {                              \
    template <typename V>                    \
    static HWY_INLINE auto Apply(V a, V b) { \
      return expression;                     \
    }                                        \
  }

STRIDA_UNARY(Identity, a);
STRIDA_UNARY(Negate, hn::Neg(a));
STRIDA_UNARY(Abs, hn::Abs(a));
STRIDA_UNARY(Not, hn::Not(a));
STRIDA_UNARY(LogicalNot, hn::Xor(a, hn::Set(hn::DFromV<V>(), 1)));
STRIDA_UNARY(Sqrt, hn::Sqrt(a));
// Some targets' rounding loses the sign of a zero result.
STRIDA_UNARY(Floor, hn::CopySign(hn::Floor(a), a));
STRIDA_UNARY(Ceil, hn::CopySign(hn::Ceil(a), a));
STRIDA_UNARY(Round, hn::CopySign(hn::Round(a), a));
STRIDA_UNARY(Trunc, hn::CopySign(hn::Trunc(a), a));
STRIDA_BINARY(Subtract, hn::Sub(a, b));
STRIDA_BINARY(SubtractFrom, hn::Sub(b, a));
STRIDA_BINARY(Divide, hn::Div(a, b));
STRIDA_BINARY(And, hn::And(a, b));
STRIDA_BINARY(Or, hn::Or(a, b));
STRIDA_BINARY(Xor, hn::Xor(a, b));
// These take elements.
STRIDA_BINARY(Equal, a == b);
STRIDA_BINARY(NotEqual, a != b);
STRIDA_BINARY(Less, a < b);
STRIDA_BINARY(LessEqual, a <= b);
STRIDA_BINARY(FloatRemainder, std::fmod(a, b));

template <typename First, typename Second>
struct Chain {
  template <typename V>
  static HWY_INLINE V Apply(V a, V b, V c) {
    return Second::Apply(First::Apply(a, b), c);
  }
};

template <typename T>
HWY_INLINE bool IsMinusOne(T value) {
  return std::is_signed_v<T> && value == static_cast<T>(-1);
}

struct IntegerDivide {
  template <typename T>
  static HWY_INLINE T Apply(T a, T b) {
    if (IsMinusOne(b)) return static_cast<T>(0 - static_cast<uint64_t>(a));
    return b == 0 ? 0 : static_cast<T>(a / b);
  }
};

struct IntegerRemainder {
  template <typename T>
  static HWY_INLINE T Apply(T a, T b) {
    return b == 0 || IsMinusOne(b) ? 0 : static_cast<T>(a % b);
  }
};

struct IntegerPow {
  template <typename T>
  static HWY_INLINE T Apply(T base, T exponent) {
    if constexpr (std::is_signed_v<T>) {
      if (exponent < 0) {
        if (base != 1 && base != -1) return 0;
        exponent &= 1;
      }
    }
    uint64_t power = 1;
    uint64_t square = static_cast<std::make_unsigned_t<T>>(base);
    for (; exponent != 0; exponent /= 2, square *= square) {
      if (exponent % 2 != 0) power *= square;
    }
    return static_cast<T>(power);
  }
};

struct ShiftLeft {
  template <typename U>
  static HWY_INLINE U Apply(U a, U count) {
    return count < 8 * sizeof(U) ? static_cast<U>(a << count) : 0;
  }
};

struct ShiftRight {
  template <typename T>
  static HWY_INLINE T Apply(T a, T count) {
    constexpr std::make_unsigned_t<T> kLast = 8 * sizeof(T) - 1;
    const auto bits = static_cast<std::make_unsigned_t<T>>(count);
    if (std::is_unsigned_v<T> && bits > kLast) return 0;
    return static_cast<T>(a >> (bits > kLast ? kLast : bits));
  }
};

template <typename U>
void Select(void* out, const void* first, const void* second, const void* third,
            int64_t count, int uniform) {
  const Tag<U> d;
  const hn::Rebind<uint8_t, Tag<U>> bytes;
  Argument<uint8_t> condition(first, uniform & 1);
  Argument<U> a(second, uniform & 2);
  Argument<U> b(third, uniform & 4);
  U* to = static_cast<U*>(out);
  for (const U* end = to + count; to != end; to += kGranule) {
    for (int64_t i = 0; i < kGranule; i += kLanes<U>) {
      const auto flags = hn::LoadU(bytes, condition.data + i);
      Vector<U> wide;
      if constexpr (sizeof(U) == 1) {
        wide = flags;
      } else {
        wide = hn::PromoteTo(d, flags);
      }
      hn::StoreU(
          hn::IfThenElse(hn::Eq(wide, hn::Zero(d)), b.Load(i), a.Load(i)), d,
          to + i);
    }
    condition.Advance();
    a.Advance();
    b.Advance();
  }
}

template <typename U>
void Splat(void* out, const void* element, const void* /*b*/, const void* /*c*/,
           int64_t /*count*/, int /*uniform*/) {
  U bits;
  std::memcpy(&bits, element, sizeof(U));
  for (int64_t i = 0; i < kGranule; i += kLanes<U>) {
    hn::StoreU(hn::Set(Tag<U>(), bits), Tag<U>(), static_cast<U*>(out) + i);
  }
}

template <typename U>
void Stream(void* out, const void* in, const void* b, const void* c,
            int64_t count, int uniform) {
  if (uniform != 0 || reinterpret_cast<uintptr_t>(out) % 64 != 0) {
    return VectorLoop<U, 1, Identity>(out, in, b, c, count, uniform);
  }
  HWY_UNROLL(4)
  for (int64_t i = 0; i < count; i += kLanes<U>) {
    hn::Stream(hn::LoadU(Tag<U>(), static_cast<const U*>(in) + i), Tag<U>(),
               static_cast<U*>(out) + i);
  }
}

// Where the sign does not matter, signed and unsigned types share a loop.

template <typename U>
void InstallMoves(DType dtype, Routines& routines) {
  routines.loops[Op::kBitcast][dtype] = VectorLoop<U, 1, Identity>;
  routines.loops[Op::kSelect][dtype] = Select<U>;
  routines.splat[dtype] = Splat<U>;
  routines.stream[dtype] = Stream<U>;
}

template <typename T, typename Bits>
void InstallComparisons(DType dtype, Routines& routines) {
  auto& loops = routines.loops;
  loops[Op::kEqual][dtype] = ElementLoop<uint8_t, Bits, 2, Equal>;
  loops[Op::kNotEqual][dtype] = ElementLoop<uint8_t, Bits, 2, NotEqual>;
  loops[Op::kLess][dtype] = ElementLoop<uint8_t, T, 2, Less>;
  loops[Op::kLessEqual][dtype] = ElementLoop<uint8_t, T, 2, LessEqual>;
}

template <typename T>
void InstallBitwise(DType dtype, Routines& routines) {
  using U = std::make_unsigned_t<T>;
  InstallMoves<U>(dtype, routines);
  InstallComparisons<T, U>(dtype, routines);
  routines.loops[Op::kAnd][dtype] = VectorLoop<U, 2, And>;
  routines.loops[Op::kOr][dtype] = VectorLoop<U, 2, Or>;
  routines.loops[Op::kXor][dtype] = VectorLoop<U, 2, Xor>;
}

template <typename T, typename Bits>
void InstallNumber(Routines& routines) {
  constexpr DType kType = kDTypeOf<T>;
  auto& loops = routines.loops;
  loops[Op::kNegate][kType] = VectorLoop<Bits, 1, Negate>;
  loops[Op::kAdd][kType] = VectorLoop<Bits, 2, Add>;
  loops[Op::kSubtract][kType] = VectorLoop<Bits, 2, Subtract>;
  loops[Op::kMultiply][kType] = VectorLoop<Bits, 2, Multiply>;
  loops[Op::kMinimum][kType] = VectorLoop<T, 2, Minimum>;
  loops[Op::kMaximum][kType] = VectorLoop<T, 2, Maximum>;
  loops[Op::kAbs][kType] =
      VectorLoop<T, 1, std::conditional_t<std::is_signed_v<T>, Abs, Identity>>;
}

template <typename T>
void InstallInteger(Routines& routines) {
  using U = std::make_unsigned_t<T>;
  constexpr DType kType = kDTypeOf<T>;
  InstallBitwise<T>(kType, routines);
  InstallNumber<T, std::make_signed_t<T>>(routines);
  auto& loops = routines.loops;
  loops[Op::kNot][kType] = VectorLoop<U, 1, Not>;
  loops[Op::kDivide][kType] = ElementLoop<T, T, 2, IntegerDivide>;
  loops[Op::kRemainder][kType] = ElementLoop<T, T, 2, IntegerRemainder>;
  loops[Op::kPow][kType] = ElementLoop<T, T, 2, IntegerPow>;
  loops[Op::kShiftLeft][kType] = ElementLoop<U, U, 2, ShiftLeft>;
  loops[Op::kShiftRight][kType] = ElementLoop<T, T, 2, ShiftRight>;
}

template <typename T, typename First>
void InstallChains(FirstOp first, Routines& routines) {
  routines.chains[kDTypeOf<T>][first] = {{
      VectorLoop<T, 3, Chain<First, Add>>,
      VectorLoop<T, 3, Chain<First, Subtract>>,
      VectorLoop<T, 3, Chain<First, SubtractFrom>>,
      VectorLoop<T, 3, Chain<First, Multiply>>,
      VectorLoop<T, 3, Chain<First, Maximum>>,
  }};
}

template <typename T>
void InstallFloat(Routines& routines) {
  constexpr DType kType = kDTypeOf<T>;
  InstallMoves<hwy::MakeUnsigned<T>>(kType, routines);
  InstallComparisons<T, T>(kType, routines);
  InstallNumber<T, T>(routines);
  auto& loops = routines.loops;
  loops[Op::kFloor][kType] = VectorLoop<T, 1, Floor>;
  loops[Op::kCeil][kType] = VectorLoop<T, 1, Ceil>;
  loops[Op::kRound][kType] = VectorLoop<T, 1, Round>;
  loops[Op::kTrunc][kType] = VectorLoop<T, 1, Trunc>;
  loops[Op::kSqrt][kType] = VectorLoop<T, 1, Sqrt>;
  loops[Op::kDivide][kType] = VectorLoop<T, 2, Divide>;
  loops[Op::kRemainder][kType] = ElementLoop<T, T, 2, FloatRemainder>;
  InstallChains<T, Add>(FirstOp::kAdd, routines);
  InstallChains<T, Subtract>(FirstOp::kSubtract, routines);
  InstallChains<T, Multiply>(FirstOp::kMultiply, routines);
}

}  // namespace

void InstallArithmetic(Routines& routines) {
  InstallBitwise<uint8_t>(DType::kBool, routines);
  routines.loops[Op::kNot][DType::kBool] = VectorLoop<uint8_t, 1, LogicalNot>;
  InstallInteger<int8_t>(routines);
  InstallInteger<int16_t>(routines);
  InstallInteger<int32_t>(routines);
  InstallInteger<int64_t>(routines);
  InstallInteger<uint8_t>(routines);
  InstallInteger<uint16_t>(routines);
  InstallInteger<uint32_t>(routines);
  InstallInteger<uint64_t>(routines);
  InstallMoves<uint16_t>(DType::kF16, routines);
  InstallMoves<uint16_t>(DType::kBF16, routines);
  InstallFloat<float>(routines);
  InstallFloat<double>(routines);
}

}  // namespace strida::internal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
