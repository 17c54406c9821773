// Compares each workload's result, at its full size, with plain float64 loops.

#include "strida/tools/bench/workloads.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <map>
#include <numeric>
#include <random>
#include <string>
#include <vector>

#include "absl/types/span.h"
#include "gtest/gtest.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/tensor/ops.h"

namespace strida::bench {
namespace {

using Values = std::vector<double>;
using All = const std::vector<Values>&;

struct Reference {
  int64_t elements;
  // Element `i` of the result, in row-major order.
  double (*element)(All in, int64_t i);
  // The error allowed, as a share of the element's magnitude plus 1.
  double tolerance = 1e-6;
};

absl::Span<const double> Row(const Values& x, int64_t row, int64_t width) {
  return absl::MakeConstSpan(x).subspan(row * width, width);
}

template <typename Term>
double Total(int64_t count, Term term) {
  double total = 0;
  for (int64_t i = 0; i < count; ++i) total += term(i);
  return total;
}

double Plus(All in, int64_t i) { return in[0][i] + in[1][i % in[1].size()]; }

template <int64_t kM, int64_t kK, int64_t kN>
double Times(All in, int64_t i) {
  const int64_t row = i / kN;
  return Total(kK, [&](int64_t p) {
    return in[0][row * kK + p] * in[1][(row / kM * kK + p) * kN + i % kN];
  });
}

template <int64_t kK, int64_t kN>
double TimesTransposed(All in, int64_t i) {
  return Total(kK, [&](int64_t p) {
    return in[0][i / kN * kK + p] * in[1][i % kN * kK + p];
  });
}

double GeluOf(All in, int64_t i) {
  const double x = in[0][i];
  return x / 2 * (1 + std::tanh(0.7978846 * (x + 0.044715 * x * x * x)));
}

double SoftmaxOf(All in, int64_t i) {
  const auto row = Row(in[0], i / 1024, 1024);
  return 1 /
         Total(1024, [&](int64_t j) { return std::exp(row[j] - in[0][i]); });
}

double LayerNormOf(All in, int64_t i) {
  const auto row = Row(in[0], i / 1024, 1024);
  const double mean = std::accumulate(row.begin(), row.end(), 0.0) / 1024;
  const double variance =
      Total(1024, [&](int64_t j) { return std::pow(row[j] - mean, 2); }) / 1024;
  return (in[0][i] - mean) / std::sqrt(variance + 1e-5) * in[1][i % 1024] +
         in[2][i % 1024];
}

double SortedOf(All in, int64_t i) {
  static Values sorted;
  if (sorted.empty()) std::ranges::sort(sorted = in[0]);
  return sorted[i];
}

double ConvolutionOf(All in, int64_t i) {
  return Total(576, [&](int64_t tap) {
    const int64_t y = i / 56 % 56 + tap / 3 % 3 - 1;
    const int64_t x = i % 56 + tap % 3 - 1;
    if (y < 0 || y >= 56 || x < 0 || x >= 56) return 0.0;
    return in[0][(tap / 9 * 56 + y) * 56 + x] * in[1][i / 3136 * 576 + tap];
  });
}

constexpr int64_t k1M = 1 << 20;
constexpr int64_t k4M = 4 * k1M;

#define STRIDA_ELEMENT(...) \
  [](All in, [[maybe_unused]] int64_t i) -> double { return __VA_ARGS__; }
#define STRIDA_TOTAL(count, term) \
  STRIDA_ELEMENT(Total(count, [&](int64_t j) { return term; }))

const std::map<std::string, Reference> kReferences = {
    {"add_16", {16, Plus}},
    {"add_64k", {1 << 16, Plus}},
    {"add_4m", {k4M, Plus}},
    {"add_bias_4096x1024", {k4M, Plus}},
    {"add_transposed_2048",
     {k4M, STRIDA_ELEMENT(in[0][i] + in[1][i % 2048 * 2048 + i / 2048])}},
    {"exp_4m", {k4M, STRIDA_ELEMENT(std::exp(in[0][i]))}},
    {"fused_axpby_4m",
     {k4M, STRIDA_ELEMENT(2 * in[0][i] + in[1][i] * in[2][i] - 1)}},
    {"fused_gelu_4m", {k4M, GeluOf}},
    {"fused_squared_error_4m",
     {1, STRIDA_TOTAL(k4M, std::pow(in[0][j] - in[1][j], 2))}},
    {"sum_16m", {1, STRIDA_TOTAL(16 * k1M, in[0][j]), 1e-5}},
    {"sum_axis0_4096x1024",
     {1024, STRIDA_TOTAL(4096, in[0][j * 1024 + i]), 5e-5}},
    {"sum_axis1_1mx4", {k1M, STRIDA_TOTAL(4, in[0][i * 4 + j])}},
    {"argmax_axis1_4096x1024",
     {4096,
      STRIDA_ELEMENT(static_cast<double>(
          std::ranges::max_element(Row(in[0], i, 1024)) - &in[0][i * 1024])),
      0}},
    {"softmax_4096x1024", {k4M, SoftmaxOf, 2e-8}},
    {"layer_norm_4096x1024", {k4M, LayerNormOf}},
    {"transpose_copy_2048",
     {k4M, STRIDA_ELEMENT(in[0][i % 2048 * 2048 + i / 2048]), 0}},
    {"nchw_to_nhwc_16x64x56x56",
     {3'211'264,
      STRIDA_ELEMENT(in[0][(i / 200704 * 64 + i % 64) * 3136 + i / 64 % 3136]),
      0}},
    {"cast_to_bf16_4m",
     {k4M, STRIDA_ELEMENT(static_cast<double>(BFloat16(in[0][i]))), 0}},
    {"sort_1m", {k1M, SortedOf, 0}},
    {"matmul_64", {4096, Times<64, 64, 64>, 1e-5}},
    {"matmul_256", {1 << 16, Times<256, 256, 256>, 5e-5}},
    {"matmul_1024", {k1M, Times<1024, 1024, 1024>, 1e-4}},
    {"matmul_f64_1024", {k1M, Times<1024, 1024, 1024>, 1e-12}},
    {"matmul_nt_128x384x1536", {196'608, TimesTransposed<384, 1536>, 5e-5}},
    {"matmul_batched_96x128x32x128", {1'572'864, Times<128, 32, 128>, 1e-5}},
    {"matmul_vector_4096", {4096, Times<4096, 4096, 1>, 1e-4}},
    {"conv3x3_pad1_1x64x56x56", {200'704, ConvolutionOf, 1e-4}},
    {"matmul_bf16_1024", {k1M, Times<1024, 1024, 1024>, 0x1p-8}},
    {"matmul_bf16_nt_1x4096x4096", {4096, TimesTransposed<4096, 4096>, 0x1p-8}},
    {"matmul_f16_nt_1x4096x4096", {4096, TimesTransposed<4096, 4096>, 0x1p-11}},
    {"matmul_i8_to_i32_1024", {k1M, Times<1024, 1024, 1024>, 0}},
};

Values AsValues(const Tensor<>& tensor) {
  return Eval<double>(AsType(tensor, DType::kF64))->ToVector().value();
}

class WorkloadTest : public testing::TestWithParam<Workload> {};

TEST_P(WorkloadTest, AgreesWithFloat64) {
  const Reference& reference = kReferences.at(GetParam().name);
  const auto inputs = MakeInputs(GetParam(), CpuDevice());
  ASSERT_TRUE(inputs.ok()) << inputs.status();
  const auto result = RunOnce(GetParam(), *inputs);
  ASSERT_TRUE(result.ok()) << result.status();
  ASSERT_EQ(result->num_elements(), reference.elements);
  EXPECT_TRUE(result->layout().c_contig());

  std::vector<Values> in;
  for (const Tensor<>& input : *inputs) in.push_back(AsValues(input));
  const Values actual = AsValues(*result);
  std::mt19937_64 random(0);
  for (int64_t n = 0; n < std::min<int64_t>(reference.elements, 2000); ++n) {
    const int64_t i = n == 0
                          ? reference.elements - 1
                          : static_cast<int64_t>(random() % reference.elements);
    const double expected = reference.element(in, i);
    ASSERT_NEAR(actual[i], expected,
                reference.tolerance * (std::abs(expected) + 1))
        << "element " << i;
  }
}

INSTANTIATE_TEST_SUITE_P(, WorkloadTest, testing::ValuesIn(Workloads()),
                         [](const auto& info) { return info.param.name; });
INSTANTIATE_TEST_SUITE_P(Narrow, WorkloadTest,
                         testing::ValuesIn(NarrowWorkloads()),
                         [](const auto& info) { return info.param.name; });

}  // namespace
}  // namespace strida::bench
