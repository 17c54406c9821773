// Each of types.glsl's three ways to convert f16 gives the CPU's bits.

#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

#include "absl/functional/function_ref.h"
#include "gtest/gtest.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/device/vulkan/testing/fake_driver.h"
#include "strida/device/vulkan/testing/support.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/narrow_float.h"
#include "strida/tensor/eval.h"
#include "strida/tensor/memory.h"
#include "strida/tensor/ops.h"

namespace strida::vulkan {
namespace {

using enum DType;

enum class Way : uint8_t { kHardwareRounds, kHardwareConverts, kIntegers };

// A `step` that is odd visits each value once.
Tensor<> EveryHalf(uint32_t step = 1) {
  std::vector<Half> halves;
  halves.reserve(1 << 16);
  for (uint32_t i = 0; i < 1 << 16; ++i) {
    halves.push_back(Half::FromBits(static_cast<uint16_t>(i * step)));
  }
  return Must(AsArray(halves, -1, CpuDevice()));
}

// Each finite f16 and the tie above it, with the f32 on either side of both.
Tensor<> Boundaries() {
  using Limits = std::numeric_limits<float>;
  std::vector<float> values = {NAN, INFINITY, -INFINITY, Limits::max(), 1e-30F};
  constexpr uint16_t kLargest = 0x7bff;
  for (uint16_t bits = 0; bits <= kLargest; ++bits) {
    const auto low = static_cast<float>(Half::FromBits(bits));
    const float high =
        bits == kLargest ? 65536 : static_cast<float>(Half::FromBits(bits + 1));
    for (const float x : {low, (low + high) / 2}) {
      for (const float y :
           {std::nextafter(x, 0.0F), x, std::nextafter(x, high)}) {
        values.insert(values.end(), {y, -y});
      }
    }
  }
  return Must(AsArray(values, -1, CpuDevice()));
}

class F16Test : public testing::TestWithParam<Way> {
 protected:
  F16Test() {
    driver_.rounds_to_f16_wrongly = GetParam() != Way::kHardwareRounds;
    driver_.converts_f16_wrongly = GetParam() == Way::kIntegers;
    gpu_ = Must(driver_.Open());
    driver_.f16_roundings = driver_.f16_conversions = 0;
  }

  // All NaNs count alike.
  void ExpectTheCpusBits(
      const Tensor<>& a, const Tensor<>& b,
      absl::FunctionRef<Expr(const Expr&, const Expr&)> function) const {
    const auto on = [&](const Device& device) {
      const Tensor<> result = Must(Eval(function(a.To(device), b.To(device))));
      return Must(
          Must(Eval<float>(AsType(result.To(CpuDevice()), kF32))).ToVector());
    };
    const std::vector<float> got = on(gpu_), expected = on(CpuDevice());
    ASSERT_EQ(got.size(), expected.size());
    for (size_t i = 0; i < got.size(); ++i) {
      if (std::isnan(got[i]) && std::isnan(expected[i])) continue;
      ASSERT_EQ(std::bit_cast<uint32_t>(got[i]),
                std::bit_cast<uint32_t>(expected[i]))
          << got[i] << " for " << expected[i] << " at " << i;
    }
  }

  FakeDriver driver_;
  Device gpu_;
};

TEST_P(F16Test, WidensEveryValue) {
  const Tensor<> x = EveryHalf();
  ExpectTheCpusBits(x, x, [](auto& a, auto&) { return AsType(a, kF32); });
  EXPECT_EQ(driver_.f16_conversions > 0, GetParam() != Way::kIntegers);
}

TEST_P(F16Test, RoundsAtEveryBoundary) {
  const Tensor<> x = Boundaries();
  ExpectTheCpusBits(x, x, [](auto& a, auto&) { return AsType(a, kF16); });
  EXPECT_EQ(driver_.f16_roundings > 0, GetParam() == Way::kHardwareRounds);
  ExpectTheCpusBits(
      x, x, [](auto& a, auto&) { return AsType(AsType(a, kF16), kF32); });
  // A product that is rounded to f32 first often lands on a tie.
  ExpectTheCpusBits(x, Must(Eval(x / 3)),
                    [](auto&, auto& b) { return AsType(b * 3, kF16); });
}

TEST_P(F16Test, RoundsEachOperation) {
  const Tensor<> x = EveryHalf(), y = EveryHalf(40503);
  ExpectTheCpusBits(x, y, [](auto& a, auto& b) { return a + b; });
  ExpectTheCpusBits(x, y, [](auto& a, auto& b) { return a * b + a; });
}

TEST_P(F16Test, RoundsBesideF64) {
  const Tensor<> x = EveryHalf(), y = Must(Eval(AsType(EveryHalf(77), kF64)));
  ExpectTheCpusBits(x, y, [](auto& a, auto& b) { return a + AsType(b, kF16); });
}

INSTANTIATE_TEST_SUITE_P(Ways, F16Test,
                         testing::Values(Way::kHardwareRounds,
                                         Way::kHardwareConverts,
                                         Way::kIntegers));

}  // namespace
}  // namespace strida::vulkan
