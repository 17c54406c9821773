#include "strida/tools/checks/ulp/measure.h"

#include <cmath>
#include <limits>

#include "gtest/gtest.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/tensor/ops.h"
#include "strida/tools/checks/ulp/functions.h"

namespace strida::ulp {
namespace {

using Limits = std::numeric_limits<float>;

TEST(ErrorInUlps, CountsGapsAtTheExactValue) {
  EXPECT_EQ(ErrorInUlps(1 + 0x3p-23F, 1, false), 3);
  EXPECT_EQ(ErrorInUlps(1.0F, 1 - 0x1p-25L, false), 0.5);
  EXPECT_EQ(ErrorInUlps(0.0F, 5 * Limits::denorm_min(), false), 5);
  EXPECT_EQ(ErrorInUlps(0.0F, 5 * Limits::denorm_min(), true), 0);
  EXPECT_EQ(ErrorInUlps(Limits::infinity(), Limits::max(), false), 1);
  EXPECT_EQ(ErrorInUlps(Limits::infinity(), 1e100L, false), 0);
}

TEST(ErrorInUlps, SpecialValuesMustMatch) {
  EXPECT_EQ(ErrorInUlps(NAN, NAN, false), 0);
  EXPECT_EQ(ErrorInUlps(NAN, 1, false), INFINITY);
  EXPECT_EQ(ErrorInUlps(1.0F, NAN, false), INFINITY);
  EXPECT_EQ(ErrorInUlps(Limits::max(), INFINITY, false), INFINITY);
}

TEST(Measure, FindsAnErrorThatIsConfinedToHugeNegativeOperands) {
  const Function flawed{"flawed",
                        [](const Expr& x, const Expr&) {
                          return Where(x < -1e36F, x * (1 - 0x1p-16F), x);
                        },
                        [](long double x, long double) { return x; }};
  const WorstError worst =
      Measure<float>(flawed, CpuDevice(), 10'000, false).value();
  EXPECT_NEAR(worst.ulps, 256, 16);
  EXPECT_LT(worst.x, -1e36);
}

}  // namespace
}  // namespace strida::ulp
