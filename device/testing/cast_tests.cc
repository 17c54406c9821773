// Casts, and the instructions that move bits unchanged.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "strida/device/testing/array.h"
#include "strida/device/testing/harness.h"
#include "strida/device/testing/special_values.h"
#include "strida/device/testing/tests.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/ops.h"

namespace strida::conformance {
namespace {

using enum DType;

constexpr DType kReal[] = {kBool, kI8,  kI16, kI32,  kI64, kU8, kU16,
                           kU32,  kU64, kF16, kBF16, kF32, kF64};

// Values on, just below and just above the limits and ties of every dtype.
Words CastInputs(Harness& h, DType dtype) {
  Words inputs{dtype, SpecialValues(h, dtype)};
  const auto add_around = [&](double magnitude) {
    for (const double value : {magnitude, -magnitude}) {
      const uint64_t bits = Encode(value, dtype);
      if (!std::isnormal(Decode(bits, dtype).real())) continue;
      for (const uint64_t near : {bits - 1, bits, bits + 1}) {
        inputs.bits.push_back(near & ~uint64_t{0} >> (64 - BitWidth(dtype)));
      }
    }
  };
  if (dtype != kBool) {
    for (const int exponent : {7, 8, 15, 16, 24, 31, 32, 53, 62, 63, 64}) {
      for (const double tie : {0.0, 0x1p-8, 0x3p-8, 0x1p-11, 0x3p-11, 0x1p-24,
                               0x3p-24, -0x1p-12}) {
        add_around(std::ldexp(1 + tie, exponent));
      }
    }
    for (const double tie : {1 + 0x1p-8, 1 + 0x1p-11, 0x1p-25, 0x3p-25, 0x1p-14,
                             0x1.ffp127, 0x1.ffffffp127}) {
      add_around(tie);
    }
  }
  for (int i = 0; i < 1000; ++i) inputs.bits.push_back(RandomValue(h, dtype));
  return inputs;
}

void EveryCastPair(Harness& h) {
  for (const DType from : h.Supported(kReal)) {
    const Words inputs = CastInputs(h, from);
    const Tensor<> x = h.Upload(inputs);
    std::vector<Check> checks;
    for (const DType to : kReal) {
      Words expected{to};
      for (const uint64_t bits : inputs.bits) {
        expected.bits.push_back(Decode(bits, from).BitsAs(to));
      }
      checks.push_back({absl::StrCat(from, " to ", to),
                        AsType(x, to),
                        std::move(expected),
                        {&inputs}});
    }
    h.Expect(checks);
  }
}

// A cast that is undone within a kernel must still round.
void NarrowingInsideAKernel(Harness& h) {
  const Words inputs = CastInputs(h, kF32);
  const Tensor<> x = h.Upload(inputs);
  std::vector<Check> checks;
  for (const DType via : h.Supported({kBool, kI8, kU16, kI32, kF16, kBF16})) {
    Words expected{kF32};
    for (const uint64_t bits : inputs.bits) {
      expected.bits.push_back(
          Decode(Decode(bits, kF32).BitsAs(via), via).BitsAs(kF32));
    }
    checks.push_back({absl::StrCat("f32 through ", via),
                      AsType(AsType(x, via), kF32),
                      std::move(expected),
                      {&inputs}});
  }
  h.Expect(checks);
}

struct SmallFloat {
  DType dtype;
  int fraction_bits;
  int bias;
  uint64_t largest_code;
};

// Every finite positive number of each kind, to f32 and back.
void SmallFloatKinds(Harness& h) {
  for (const auto [dtype, fraction_bits, bias, largest_code] :
       {SmallFloat{kF8E4M3FN, 3, 7, 0x7E}, SmallFloat{kF8E4M3FNUZ, 3, 8, 0x7F},
        SmallFloat{kF8E5M2, 2, 15, 0x7B}, SmallFloat{kF8E5M2FNUZ, 2, 16, 0x7F},
        SmallFloat{kF6E2M3, 3, 1, 0x1F}, SmallFloat{kF6E3M2, 2, 3, 0x1F},
        SmallFloat{kF4E2M1, 1, 1, 0x7}}) {
    Words codes{dtype};
    Array values{kF32, largest_code + 1};
    for (uint64_t code = 0; code <= largest_code; ++code) {
      const int exponent = static_cast<int>(code >> fraction_bits);
      const int one = 1 << fraction_bits;
      const int fraction = static_cast<int>(code) % one;
      codes.bits.push_back(code);
      values.values.push_back(
          std::ldexp(exponent == 0 ? fraction : one + fraction,
                     std::max(exponent, 1) - bias - fraction_bits));
    }
    h.Expect({{absl::StrCat(dtype, " to f32"), AsType(h.Upload(codes), kF32),
               values},
              {absl::StrCat("f32 to ", dtype),
               Reinterpret(AsType(h.Upload(values).tensor, dtype), kU8),
               Words{kU8, codes.bits}}});
  }
}

// Signalling NaNs and subnormal numbers among them.
void SelectAndBitcastKeepEveryBit(Harness& h) {
  for (const auto& [dtype, as_bits] :
       {std::pair(kI8, kU8), std::pair(kF16, kU16), std::pair(kBF16, kI16),
        std::pair(kF32, kU32), std::pair(kI32, kU32), std::pair(kF64, kU64),
        std::pair(kI64, kU64)}) {
    if (!h.Supports(dtype) || !h.Supports(as_bits)) continue;
    Words condition{kBool};
    Words first{dtype};
    Words second{as_bits};
    Words expected{as_bits};
    const int unused = 64 - BitWidth(dtype);
    for (int i = 0; i < 3000; ++i) {
      const uint64_t bits = h.RandomBits();
      condition.bits.push_back(bits % 2);
      first.bits.push_back((bits | uint64_t{0x7FF} << 52 >> (i % 2)) >> unused);
      second.bits.push_back(bits >> unused >> (i % 16));
      expected.bits.push_back((bits % 2 == 1 ? first : second).bits.back());
    }
    const Expr chosen = Where(h.Upload(condition), h.Upload(first),
                              Reinterpret(h.Upload(second), dtype));
    h.Expect({{absl::StrCat("Where ", dtype), Reinterpret(chosen, as_bits),
               expected}});
  }
}

// Every f16 widens, and every tie between two and its neighbours narrow.
void EveryF16(Harness& h) {
  constexpr uint64_t kInfinity = 0x7c00, kSign = 0x8000;
  Words halves{kF16}, widened{kF32}, ties{kF32}, narrowed{kF16};
  for (uint64_t bits = 0; bits < 2 * kSign; ++bits) {
    const double value = Decode(bits, kF16).real();
    halves.bits.push_back(bits);
    widened.bits.push_back(Encode(value, kF32));
    if (bits % kSign >= kInfinity) continue;
    const uint64_t tie =
        Encode(value + std::copysign(Ulp(value, kF16) / 2, value), kF32);
    ties.bits.insert(ties.bits.end(), {tie - 1, tie, tie + 1});
    narrowed.bits.insert(narrowed.bits.end(),
                         {bits, bits + bits % 2, bits + 1});
  }
  h.Expect({{"widened", AsType(h.Upload(halves), kF32), widened, {&halves}},
            {"narrowed", AsType(h.Upload(ties), kF16), narrowed, {&ties}}});
}

}  // namespace

std::vector<Test> CastTests() {
  return {
      {"EveryCastPair", EveryCastPair},
      {"EveryF16", EveryF16},
      {"NarrowingInsideAKernel", NarrowingInsideAKernel},
      {"SmallFloatKinds", SmallFloatKinds},
      {"SelectAndBitcastKeepEveryBit", SelectAndBitcastKeepEveryBit},
  };
}

}  // namespace strida::conformance
