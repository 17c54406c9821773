// Products of a few rows and scatters of a few indices, against the CPU's f64.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/device/vulkan/counters.h"
#include "strida/device/vulkan/testing/fake_driver.h"
#include "strida/device/vulkan/testing/support.h"
#include "strida/device/vulkan/vulkan_device.h"
#include "strida/tensor/backend/block_format.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/index.h"
#include "strida/tensor/eval.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/quantized/quantized_ops.h"
#include "strida/tensor/quantized/quantized_tensor.h"

namespace strida::vulkan {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::NanSensitiveDoubleEq;
using ::testing::NanSensitiveDoubleNear;
using ::testing::Pointwise;
using ::testing::StartsWith;
using ::testing::UnorderedElementsAre;

Expr Wide(const Expr& x) { return AsType(x, DType::kF64); }
std::vector<double> Values(const Expr& x) {
  return Must(Must(Eval(Wide(x))).ToVector<double>());
}

// What is done to the rows before the product.
struct Rows {
  int64_t count = 1;
  bool normalizes = false, rounds = false;
  int64_t offset = 0;  // In their buffer.
};

class FewRows : public ::testing::TestWithParam<std::string> {
 protected:
  FewRows() {
    driver_.is_discrete = GetParam() == "Discrete";
    gpu_ = Must(
        driver_.Open({.tune = false, .minimum_limits = GetParam() == "Small"}));
  }

  // On the CPU.
  Tensor<> Random(const Shape& shape, double low = -1, double high = 1,
                  DType dtype = DType::kF32) {
    std::vector<double> values(shape.num_elements());
    for (double& value : values) {
      value = low + (high - low) * static_cast<double>(random_()) / 0x1p32;
    }
    return Must(Eval(AsType(AsArray(values, shape, CpuDevice()), dtype)));
  }
  Expr There(const Tensor<>& x) const { return Must(x.To(gpu_)); }

  // [n, k], with every part that the format can have if it `has_all`.
  QuantizedTensor RandomQuantized(const BlockFormat& format, bool has_all,
                                  int64_t n, int64_t k) {
    const Shape blocks = {n, (k - 1) / format.block + 1};
    const Shape groups = {n, (blocks[1] - 1) / format.group + 1};
    const double most = 1.0 / (1 << format.bits);
    QuantizedParts parts = {Random({n, k}, 0, 1 << format.bits, DType::kU8),
                            Random(groups, -most, most, DType::kF16)};
    if (format.group > 1)
      parts.scale_factors = Random(blocks, -3, 3, DType::kI8);
    if (has_all) {
      parts.zero_points = Random(blocks, 0, 4, DType::kU8);
      parts.offsets = Random(groups, -1, 1, DType::kF16);
      if (format.group > 1) {
        parts.offset_factors = Random(blocks, -3, 3, DType::kI8);
      }
    }
    return Must(QuantizedTensor::FromParts(format, parts));
  }

  // Computes `x` into `result_`, and gives the shader of each dispatch.
  std::vector<std::string> Run(const Expr& x) {
    Must(Eval(x));  // The first run may test the device.
    Tensor<> result;
    std::vector<std::string> shaders;
    for (const KernelTime& time : Must(Profile(gpu_, [&] {
           result = Must(Eval(x));
           return absl::OkStatus();
         }))) {
      shaders.insert(shaders.end(), time.dispatches, time.name);
    }
    result_ = Values(Must(result.To(CpuDevice())));
    return shaders;
  }

  // Checks rows times a matrix that is `here` and `there`, plus a residual.
  std::vector<std::string> Check(const Rows& rows, const Expr& here,
                                 const Expr& there) {
    const int64_t k = here.shape()[0];
    const Tensor<> buffer = Random({rows.offset + rows.count * k}, -3, 3);
    const Tensor<> gain = Random({k});
    const Tensor<> residual = Random({rows.count, here.shape()[1]});
    const auto left = [&](const Expr& all, const Expr& scale) {
      Expr x = Reshape(Slice(all, {Range(rows.offset, {})}), {rows.count, k});
      if (rows.normalizes) x = RmsNorm(x, scale, {.epsilon = 0.5});
      return rows.rounds ? RoundToInt8(x) : x;
    };
    const std::vector<std::string> shaders =
        Run(MatMul(left(There(buffer), There(gain)), there) + There(residual));
    EXPECT_THAT(result_,
                Pointwise(NanSensitiveDoubleNear(2e-5 * std::sqrt(k)),
                          Values(MatMul(Wide(left(Wide(buffer), Wide(gain))),
                                        Wide(here)) +
                                 residual)));
    return shaders;
  }
  std::vector<std::string> Check(const Rows& rows, const QuantizedTensor& b) {
    return Check(rows, Transpose(b), Transpose(Must(b.To(gpu_))));
  }

  FakeDriver driver_;
  Device gpu_;
  std::mt19937 random_{7};  // NOLINT(bugprone-random-generator-seed)
  std::vector<double> result_;
};

TEST_P(FewRows, ByFloatsInEitherOrientation) {
  struct Case {
    DType dtype;
    bool is_transposed;
    int64_t k, n;
    Rows rows;
  };
  for (const auto& [dtype, is_transposed, k, n, rows] : std::vector<Case>{
           {DType::kF32, true, 1100, 71, {.count = 3}},
           {DType::kF32, false, 203, 300, {.count = 2, .normalizes = true}},
           {DType::kF16, true, 4104, 37, {.normalizes = true}},
           {DType::kF16, false, 1030, 72, {}},
           {DType::kBF16, true, 24, 1030, {.count = 7, .normalizes = true}},
           {DType::kBF16, false, 64, 136, {.count = 2, .normalizes = true}}}) {
    SCOPED_TRACE(absl::StrCat(dtype, " ", k, " by ", n));
    const Tensor<> b =
        Random(is_transposed ? Shape{n, k} : Shape{k, n}, -1, 1, dtype);
    EXPECT_THAT(is_transposed ? Check(rows, Transpose(b), Transpose(There(b)))
                              : Check(rows, b, There(b)),
                ElementsAre("few_rows_float"));
  }
}

TEST_P(FewRows, AreAlsoTheFewColumnsOfABatch) {
  const Tensor<> a = Random({3, 90, 104}, -1, 1, DType::kF16);
  const Tensor<> b = Random({3, 104, 2}, -1, 1, DType::kF16);
  const Tensor<> bias = Random({90, 1}, -1, 1, DType::kF16);
  EXPECT_THAT(Run(MatMul(There(a), There(b)) + There(bias)),
              ElementsAre("few_rows_float"));
  EXPECT_THAT(result_, Pointwise(NanSensitiveDoubleNear(0.02),
                                 Values(MatMul(Wide(a), Wide(b)) + bias)));
}

TEST_P(FewRows, ByQuantizedMatrices) {
  constexpr std::array<int8_t, 16> kLevels = {
      -127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113};
  struct Case {
    BlockFormat format;
    bool has_all;
    int64_t k, n;
    Rows rows;
  };
  for (const auto& [format, has_all, k, n, rows] : std::vector<Case>{
           {{.bits = 8, .zero_point = 128}, false, 8288, 21, {1, true, true}},
           {{.bits = 5, .group = 8}, true, 2203, 70, {3, false, true}},
           {{.bits = 6, .block = 16, .group = 16},
            true,
            300,
            9,
            {2, true, true}},
           {{.bits = 4, .levels = kLevels}, false, 96, 300, {1, false, true}},
           {{.bits = 3, .block = 64}, true, 1000, 40, {5, true, false}}}) {
    SCOPED_TRACE(absl::StrCat(format.bits, " bits"));
    EXPECT_THAT(Check(rows, RandomQuantized(format, has_all, n, k)),
                ElementsAre("few_rows_quantized"));
  }
}

TEST_P(FewRows, RoundAsTheCpuDoes) {
  constexpr int64_t kDepth = 70;
  std::vector<float> values = Must(Random({4, kDepth}).ToVector<float>());
  for (int i = 0; i < 32; ++i) {
    values[i] = i == 0 ? 127 : static_cast<float>(i) - 15.5F;  // Ties.
    values[32 + i] *= 0x1p-121F;
    values[kDepth + i] = 0;
    values[kDepth + 32 + i] *= 0x1p120F;
  }
  values[2 * kDepth + 69] = INFINITY;
  values[3 * kDepth + 5] = NAN;
  const Tensor<> a = Must(AsArray(values, {4, kDepth}, CpuDevice()));
  const QuantizedTensor identity = Must(QuantizedTensor::FromParts(
      {}, {Eye(kDepth, DType::kU8, CpuDevice()),
           Ones({kDepth, 3}, DType::kF32, CpuDevice())}));
  EXPECT_THAT(
      Run(MatMul(RoundToInt8(There(a)), Transpose(Must(identity.To(gpu_))))),
      ElementsAre("few_rows_quantized"));
  std::vector<double> expected = Values(RoundToInt8(a));
  std::fill(expected.begin() + 2 * kDepth, expected.end(), NAN);
  EXPECT_THAT(result_, Pointwise(NanSensitiveDoubleEq(), expected));
}

INSTANTIATE_TEST_SUITE_P(Devices, FewRows,
                         ::testing::Values("Discrete", "Small"),
                         [](const auto& info) { return info.param; });

class OtherWays : public FewRows {};

TEST_P(OtherWays, RowsThatAreNotAlignedArePreparedApart) {
  EXPECT_THAT(
      Check({.count = 2, .normalizes = true, .rounds = true, .offset = 1},
            RandomQuantized({.bits = 4}, true, 20, 100)),
      Contains("few_rows_prepare"));
  const Tensor<> odd = Random({33, 35});
  EXPECT_THAT(Check({.normalizes = true}, odd, There(odd)),
              Contains("few_rows_prepare"));
}

TEST_P(OtherWays, ManyRowsAreNormalizedOnce) {
  const Tensor<> b = Random({32, 32});
  EXPECT_THAT(Check({.count = 9, .normalizes = true}, b, There(b)),
              Contains("normalize"));
}

TEST_P(OtherWays, AFewIndicesAreScatteredInOneDispatch) {
  const Tensor<> target = Random({6, 50}, -99, 99, DType::kI32);
  const Tensor<> updates = Random({32, 50}, -99, 99, DType::kI32);
  const Tensor<> indices = Random({32}, -6, 5, DType::kI32);
  for (const ScatterMode mode : {ScatterMode::kReplace, ScatterMode::kAdd}) {
    EXPECT_THAT(  // A map copies the target.
        Run(Scatter(There(target), {There(indices)}, There(updates), mode)),
        UnorderedElementsAre(StartsWith("map"), "scatter_few"));
    EXPECT_EQ(result_, Values(Scatter(target, {indices}, updates, mode)));
  }
}

INSTANTIATE_TEST_SUITE_P(Devices, OtherWays, ::testing::Values("Software"),
                         [](const auto& info) { return info.param; });

}  // namespace
}  // namespace strida::vulkan
