#include <cstdint>
#include <type_traits>

#include "absl/status/status.h"
#include "gtest/gtest.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/tensor/fft/fft.h"
#include "strida/tensor/fft/short_time.h"
#include "strida/tensor/linalg/linalg.h"
#include "strida/tensor/ops.h"

namespace strida {
namespace {

template <typename Result>
absl::Status StatusOf(const Result& result) {
  if constexpr (std::is_same_v<Result, Expr>) {
    return Eval(result).status();
  } else if constexpr (std::is_same_v<Result, bool>) {
    return result ? absl::OkStatus() : absl::UnknownError("false");
  } else {
    return result.status();
  }
}

TEST(ManualTest, EveryCallInTheNumpyTableRuns) {
  using enum DType;
  const Device cpu = CpuDevice();
  const uint64_t seed = 1;
  const Expr x = RandomUniform({3, 3}, kF32, cpu, seed);
  const Expr y = Transpose(x);
  const Expr v = Arange(3, kF32, cpu);
  const Expr i = Arange(3, kI64, cpu);
  const Expr z = Complex(x, y);
  const Expr m = x > y;
  const Expr a = MatMul(x, y) + Eye(3, kF32, cpu);
  const Expr image = Ones({1, 3, 6, 6}, kF32, cpu);
  const Expr w = Ones({3, 3, 2, 2}, kF32, cpu);
#include "tensor/ops/tests/manual_calls.inc"
}

}  // namespace
}  // namespace strida
