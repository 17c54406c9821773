// The edges of blocks, passes and strips, on every SIMD target. The conformance
// suite has the rest.

#include <cstdint>
#include <limits>
#include <random>
#include <string>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/quantized/quantized_ops.h"
#include "strida/tensor/quantized/quantized_tensor.h"
#include "strida/tensor/testing/matchers.h"

namespace strida {
namespace {

class QuantizedProduct : public testing::TestWithParam<std::string> {
 protected:
  Device Open(int threads) {
    return OpenCpuDevice({.num_threads = threads, .simd_target = GetParam()})
        .value();
  }
  int64_t Below(int64_t end) { return static_cast<int64_t>(random_() % end); }
  Expr Integers(int low, int high, const Shape& shape, DType dtype) {
    return AsType(
        RandomIntegers(low, high + 1, shape, DType::kI32, device_, random_()),
        dtype);
  }
  Expr Noise(const Shape& shape, DType dtype = DType::kF32) {
    return AsType(RandomNormal(shape, DType::kF32, device_, random_()), dtype);
  }

  QuantizedTensor Matrix(int bits, int64_t n, int64_t k) {
    const int64_t blocks[] = {16, 32, 96, k};
    BlockFormat format{.bits = bits,
                       .block = blocks[Below(4)],
                       .group = Below(2) == 0 ? 1 : 4,
                       .zero_point = static_cast<int>(Below(1 << bits))};
    if (bits == 4 && Below(2) == 0) {
      format.levels = {-128, 127, 0, -1, 5, 9, -77, 3,
                       1,    2,   4, 8,  6, 7, 64,  -9};
    }
    const Shape each = {n, (k - 1) / format.block + 1};
    const Shape groups = {n, (each[1] - 1) / format.group + 1};
    const DType dtypes[] = {DType::kF16, DType::kBF16, DType::kF32};
    QuantizedParts parts{.codes = Integers(0, 255, {n, k}, DType::kU8),
                         .scales = Noise(groups, dtypes[Below(3)])};
    if (Below(2) == 0) parts.zero_points = Integers(0, 255, each, DType::kU8);
    if (Below(2) == 0) parts.offsets = Noise(groups, parts.scales.dtype());
    if (format.group > 1) {
      parts.scale_factors = Integers(-128, 127, each, DType::kI8);
      if (parts.offsets) parts.offset_factors = ~*parts.scale_factors;
    }
    return QuantizedTensor::FromParts(format, parts).value();
  }

  Device device_ = Open(1);
  std::mt19937 random_{7};
};

TEST_P(QuantizedProduct, AgreesWithF64AndAcrossThreadCounts) {
  const Device crowded = Open(5);
  int round = 0;
  for (const int64_t m : {1, 2, 3, 9, 261}) {
    for (const int bits : {2, 3, 4, 4, 5, 6, 8}) {
      const bool is_deep = ++round % 2 == 0;
      const int64_t k = 1 + Below(is_deep ? 1300 : 200);
      const int64_t n = 1 + Below(is_deep ? 70 : 900);
      SCOPED_TRACE(absl::StrCat(bits, " bits: ", m, " by ", k, " by ", n));
      const QuantizedTensor w = Matrix(bits, n, k);
      const Tensor<> x = Eval(Noise({m, k})).value();
      const Expr values = AsType(Eval(Transpose(w)), DType::kF64);
      for (const bool rounds : {false, true}) {
        const auto left = [&](const Expr& a) {
          return rounds ? RoundToInt8(a) : a;
        };
        const Expr product = Eval(MatMul(left(x), Transpose(w)));
        const Expr a = AsType(Eval(left(x)), DType::kF64);
        const Expr bound = Sum(Abs(a), 1, true) * Max(Abs(values));
        EXPECT_THAT(Max(Abs(product - MatMul(a, values)) / bound),
                    TensorNear<double>({0}, {}, {.absolute = 5e-7}));
        EXPECT_THAT(
            MatMul(left(x.To(crowded)), Transpose(w.To(crowded).value())),
            TensorBitsEq(product));
      }
    }
  }
}

TEST_P(QuantizedProduct, SumsTheLargestBytesExactly) {
  for (const int bits : {6, 8}) {
    const QuantizedTensor w =
        QuantizedTensor::FromParts({.bits = bits},
                                   {Full({3, 64}, 255, DType::kU8, device_),
                                    Ones({3, 2}, DType::kF16, device_)})
            .value();
    for (const int64_t m : {1, 5}) {
      const Expr x = Full({m, 64}, -127, DType::kF32, device_);
      EXPECT_THAT(MatMul(RoundToInt8(x), Transpose(w)),
                  TensorEq(Full({m, 3}, -127 * 64 * ((1 << bits) - 1),
                                DType::kF32, device_)));
    }
  }
}

TEST_P(QuantizedProduct, KeepsWhatIsNotFiniteToItsRowOrColumn) {
  const double infinity = std::numeric_limits<double>::infinity();
  const Expr second = Reshape(Arange(5, DType::kI32, device_), {5, 1}) == 1;
  const Expr ones = Ones({5, 20}, DType::kF32, device_);
  const QuantizedTensor w =
      QuantizedTensor::FromParts(
          {}, {AsType(ones, DType::kU8),
               AsType(Where(second, infinity, 1.0), DType::kF16)})
          .value();
  for (const double bad : {infinity, infinity * 0}) {
    const Expr x = Where(second, bad, ones);
    for (const int64_t m : {2, 5}) {
      for (const Expr& a : {x, RoundToInt8(x)}) {
        EXPECT_THAT(
            IsFinite(MatMul(Slice(a, {Range(0, m)}), Transpose(w))),
            TensorEq(Slice(~(second | Transpose(second)), {Range(0, m)})));
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Targets, QuantizedProduct,
                         testing::ValuesIn(CpuSimdTargets()));

}  // namespace
}  // namespace strida
