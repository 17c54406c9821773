#include "strida/tensor/ops/random.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <optional>

#include "absl/numeric/int128.h"
#include "absl/status/status.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/scalar.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/formula.h"
#include "strida/tensor/graph/primitives.h"
#include "strida/tensor/ops/dtypes.h"
#include "strida/tensor/ops/internal/operands.h"
#include "strida/tensor/ops/internal/promotion.h"

namespace strida {
namespace {

using formula::Term;
using internal::Cast;
using internal::CheckNewTensor;
using internal::Holds;
using internal::IntegerValue;
using internal::Invalid;
using internal::Operation;

// Two u32.
struct Block {
  Term AsU64() const {
    return (As(first, DType::kU64) << 32) | As(second, DType::kU64);
  }
  Term first;
  Term second;
};

std::array<Term, 3> KeyOf(const Expr& seed) {
  const auto words = [](const auto& bits, auto word) -> std::array<Term, 3> {
    constexpr uint32_t kParity = 0x1BD11BDA;
    return {word(bits), word(bits >> 32), word(bits ^ (bits >> 32) ^ kParity)};
  };
  // A number is split on the host, so that a device needs no u64.
  if (const std::optional<Scalar> number = graph::AsScalar(seed)) {
    return words(number->BitsAs(DType::kU64), [](uint64_t bits) {
      return Term(graph::Constant(bits, DType::kU32));
    });
  }
  return words(As(Term(graph::Reshape(seed, {})), DType::kU64),
               [](const Term& bits) { return As(bits, DType::kU32); });
}

// Threefry-2x32-20, of Salmon, Moraes, Dror and Shaw, "Parallel Random Numbers:
// As Easy as 1, 2, 3". The key is passed at launch, so seeds share a kernel.
Block Threefry(Block x, const Expr& seed) {
  constexpr int kRotations[] = {13, 15, 26, 6, 17, 29, 16, 24};
  const std::array<Term, 3> key = KeyOf(seed);
  x = {x.first + key[0], x.second + key[1]};
  for (int round = 0; round < 20; ++round) {
    const int rotation = kRotations[round % 8];
    x.first = x.first + x.second;
    x.second =
        ((x.second << rotation) | (x.second >> (32 - rotation))) ^ x.first;
    if (round % 4 == 3) {
      const int injection = round / 4 + 1;
      x = {x.first + key[injection % 3],
           x.second + (key[(injection + 1) % 3] + injection)};
    }
  }
  return x;
}

// The random bits of each element of a tensor.
struct Stream {
  // The counter is the element's position, low word first. The second draw sets
  // its top bit, which no position has.
  Block Draw(bool second = false) const {
    const int64_t count = shape.num_elements();
    const bool is_small = count <= INT32_MAX;
    const Term position(graph::Reshape(
        graph::Iota(count, is_small ? DType::kI32 : DType::kI64, device),
        shape));
    const Term low = As(position, DType::kU32);
    const Term high = is_small ? Like(low, 0) : As(position >> 32, DType::kU32);
    return Threefry({low, second ? high | (1U << 31) : high}, seed);
  }

  const Shape& shape;
  const Device& device;
  const Expr& seed;
};

// A multiple of 2^-digits in [0, 1), as f32 or f64, from the top of `block`.
Term Fraction(const Block& block, int digits) {
  const double unit = std::ldexp(1, -digits);
  if (digits > 32)
    return As(block.AsU64() >> (64 - digits), DType::kF64) * unit;
  return As(block.first >> (32 - digits), DType::kF32) * unit;
}

// `radius` is uniform in (0, 1] and `turn` in [0, 1).
Term BoxMuller(const Term& radius, const Term& turn) {
  return Sqrt(-2 * Log(radius)) * Cos(turn * (2 * std::numbers::pi));
}

// The high half of the product of two u64.
Term MultiplyHigh(const Term& x, const Term& y) {
  constexpr uint64_t kLow = UINT32_MAX;
  const Term middle =
      (x >> 32) * (y & kLow) + (((x & kLow) * (y & kLow)) >> 32);
  const Term other = (x & kLow) * (y >> 32) + (middle & kLow);
  return (x >> 32) * (y >> 32) + (middle >> 32) + (other >> 32);
}

// A u64 below `count`: the whole part of `count` times a random fraction, which
// has at least 32 bits more than `count`, so that no bias can be seen.
Term Below(absl::int128 count, const Stream& stream) {
  Term high = stream.Draw().AsU64();
  if (count > UINT64_MAX) return high;
  const Term bound(graph::Constant(static_cast<uint64_t>(count), DType::kU64));
  Term whole = MultiplyHigh(high, bound);
  if (count <= UINT32_MAX) return whole;
  const Term rest = high * bound;
  const Term carry =
      rest + MultiplyHigh(stream.Draw(/*second=*/true).AsU64(), bound) < rest;
  return whole + As(carry, DType::kU64);
}

absl::Status CheckSeed(const Expr& seed) {
  if (IsInteger(seed.dtype()) && seed.shape().num_elements() == 1) {
    return absl::OkStatus();
  }
  return Invalid("the seed ", internal::Describe(seed), " is not one integer");
}

absl::Status CheckFloats(const Shape& shape, DType dtype,
                         const Device& device) {
  if (!IsFloat(dtype) || IsStorageOnly(dtype)) {
    return Invalid("makes f16, bf16, f32 or f64, not ", dtype);
  }
  return CheckNewTensor(shape, dtype, device);
}

}  // namespace

Expr RandomUniform(const Shape& shape, DType dtype, const Device& device,
                   const Expr& seed) {
  return Operation("RandomUniform", {seed}, [&]() -> Expr {
    STRIDA_RETURN_IF_ERROR(CheckSeed(seed));
    STRIDA_RETURN_IF_ERROR(CheckFloats(shape, dtype, device));
    STRIDA_ASSIGN_OR_RETURN(const FloatInfo info, FInfo(dtype));
    const int digits = 1 - std::ilogb(info.eps);
    return Cast(Fraction(Stream{shape, device, seed}.Draw(), digits), dtype);
  });
}

Expr RandomNormal(const Shape& shape, DType dtype, const Device& device,
                  const Expr& seed) {
  return Operation("RandomNormal", {seed}, [&]() -> Expr {
    STRIDA_RETURN_IF_ERROR(CheckSeed(seed));
    STRIDA_RETURN_IF_ERROR(CheckFloats(shape, dtype, device));
    const Stream stream{shape, device, seed};
    const Block block = stream.Draw();
    if (dtype == DType::kF64) {
      return BoxMuller(Fraction(block, 53) + 0x1p-53,
                       Fraction(stream.Draw(/*second=*/true), 53));
    }
    // Two exact terms keep all 32 bits for the tail, and round once everywhere.
    const Term radius = Fraction(block, 24) +
                        As((block.first & 0xff) + 1, DType::kF32) * 0x1p-32;
    return Cast(BoxMuller(radius, Fraction({block.second, block.first}, 24)),
                dtype);
  });
}

Expr RandomIntegers(const Scalar& low, const Scalar& high, const Shape& shape,
                    DType dtype, const Device& device, const Expr& seed) {
  return Operation("RandomIntegers", {seed}, [&]() -> Expr {
    STRIDA_RETURN_IF_ERROR(CheckSeed(seed));
    STRIDA_RETURN_IF_ERROR(CheckNewTensor(shape, dtype, device));
    if (!IsInteger(dtype) ||
        std::max(low.kind(), high.kind()) >= DTypeKind::kFloat ||
        IntegerValue(low) >= IntegerValue(high) ||
        !Holds(dtype, IntegerValue(low)) ||
        !Holds(dtype, IntegerValue(high) - 1)) {
      return Invalid("[", low, ", ", high, ") is not a range of integers in ",
                     dtype);
    }
    const Term offset =
        Below(IntegerValue(high) - IntegerValue(low), {shape, device, seed});
    return Cast(offset + Term(graph::Constant(low, DType::kU64)), dtype);
  });
}

Expr Dropout(const Expr& x, double probability, const Expr& seed) {
  return Operation("Dropout", {x, seed}, [&]() -> Expr {
    STRIDA_RETURN_IF_ERROR(CheckSeed(seed));
    STRIDA_RETURN_IF_ERROR(CheckFloats(x.shape(), x.dtype(), x.device()));
    if (std::isnan(probability) || probability < 0 || probability > 1) {
      return Invalid("the probability ", probability, " is not from 0 to 1");
    }
    if (probability == 0) return x;
    const Term draw = Fraction(Stream{x.shape(), x.device(), seed}.Draw(), 24);
    const Term wide(internal::Widen(x));
    const double gain = probability < 1 ? 1 / (1 - probability) : 0;
    return Cast(Select(draw < Term(graph::Constant(probability, draw.dtype())),
                       0, wide * Term(graph::Constant(gain, wide.dtype()))),
                x.dtype());
  });
}

}  // namespace strida
