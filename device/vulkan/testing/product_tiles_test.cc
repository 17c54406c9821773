// Every tile of every way to multiply, by recipes that no device has chosen.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <optional>
#include <ostream>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status_matchers.h"
#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "strida/device/vulkan/kernels/capabilities.h"
#include "strida/device/vulkan/kernels/kernels.h"
#include "strida/device/vulkan/kernels/recipe.h"
#include "strida/device/vulkan/options.h"
#include "strida/device/vulkan/runtime/api.h"
#include "strida/device/vulkan/runtime/compiler.h"
#include "strida/device/vulkan/runtime/context.h"
#include "strida/device/vulkan/runtime/launcher.h"
#include "strida/device/vulkan/runtime/memory_pool.h"
#include "strida/device/vulkan/runtime/pipelines.h"
#include "strida/device/vulkan/runtime/stream.h"
#include "strida/device/vulkan/runtime/trial.h"
#include "strida/device/vulkan/testing/validated.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/backend/program.h"
#include "strida/tensor/core/dtype.h"

namespace strida::vulkan::internal {
namespace {

using ::absl_testing::IsOk;
using backend::Kernel;
using backend::MatMulKernel;
using enum DType;

// No tile divides these. The depth ends half-way through a step of 16.
constexpr int64_t kRows = 141, kColumns = 268, kDepth = 584;

backend::Epilogue Unchanged(DType a) {
  return {Passing(backend::Op::kProduct, SizeOf(a) == 1 ? kI32 : kF32)};
}

MatMulKernel Product(DType a, DType b) {
  MatMulKernel kernel = {.batch = {},
                         .m = kRows,
                         .n = kColumns,
                         .k = kDepth,
                         .a = {a, {kDepth, 1}},
                         .b = {b, {kColumns, 1}},
                         .epilogue = Unchanged(a),
                         .output = {kF32, {kColumns, 1}}};
  if (SizeOf(a) == 1) {
    kernel.output.dtype = kI32;
    kernel.a_zero = {kI32, {1, 0}};
    kernel.b_zero = {kI32, {0, 1}};
  }
  return kernel;
}

MatMulKernel Quantized(DType a, bool rounds_a) {
  MatMulKernel kernel = Product(a, kU32);
  kernel.b.strides = {0, 0};
  kernel.b_quantized = {{.bits = 4, .group = 8}, kF16, false, true};
  kernel.rounds_a = rounds_a;
  return kernel;
}

backend::ConvolutionKernel Convolution(DType dtype) {
  return {.dtype = dtype,
          .batch = 2,
          .groups = 1,
          .in_channels = 8,
          .out_channels = kRows,
          .input_size = {11, 13},
          .window = {3, 3},
          .output_size = {11, 13},
          .stride = {1, 1},
          .dilation = {1, 1},
          .padding_before = {1, 1},
          .epilogue = Unchanged(dtype)};
}

FastPaths Only(std::optional<FastPath> path) {
  FastPaths paths;
  if (path) paths.set(static_cast<size_t>(*path));
  return paths;
}

// The largest difference between two arrays of f32, over the largest of one.
float Distance(const std::vector<std::byte>& actual,
               const std::vector<std::byte>& expected) {
  float worst = 0, largest = 0;
  for (size_t at = 0; at < expected.size(); at += sizeof(float)) {
    float x, y;
    std::memcpy(&x, &actual[at], sizeof x);
    std::memcpy(&y, &expected[at], sizeof y);
    worst = std::isfinite(x) ? std::max(worst, std::abs(x - y)) : INFINITY;
    largest = std::max(largest, std::abs(y));
  }
  return worst / largest;
}

struct Way {
  friend void PrintTo(const Way& way, std::ostream* out) { *out << way.name; }

  std::string name;
  Kernel kernel;
  std::optional<FastPath> path;
  // Whether to take the largest tiles, or else the smallest with a split depth.
  bool is_large = true;
};

class Candidates : public testing::TestWithParam<Way> {
 protected:
  void SetUp() override {
    ASSERT_THAT(pool_.Initialize(), IsOk());
    ASSERT_THAT(stream_.Initialize(), IsOk());
  }

  std::vector<std::byte> ResultOf(Trial& trial, Recipe recipe) {
    Runnable runnable = {std::move(recipe)};
    for (const Pass& pass : runnable.recipe.passes) {
      runnable.pipelines.push_back(pipelines_.Get(pass, stream_).value());
    }
    return trial.ResultOf(runnable).value();
  }

  const Options options_ = Validated({.cache_directory = ""});
  const std::unique_ptr<Context> context_ =
      Context::Create(SystemLoader().value(), options_).value();
  MemoryPool pool_{*context_};
  Pipelines pipelines_{*context_, options_};
  Stream stream_{*context_, pool_};
  Launcher launcher_{pool_, stream_};
};

INSTANTIATE_TEST_SUITE_P(
    Products, Candidates,
    testing::Values(
        Way{"Large", Product(kF32, kF32), std::nullopt},
        Way{"Small", Product(kF32, kF32), std::nullopt, false},
        Way{"HalfConvolution", Convolution(kF16), FastPath::kF16Matrices},
        Way{"SmallHalf", Product(kF16, kF16), FastPath::kF16Matrices, false},
        Way{"Bytes", Product(kU8, kI8), FastPath::kByteMatrices, false},
        Way{"Dots", Product(kU8, kI8), FastPath::kIntegerDots},
        Way{"Quantized", Quantized(kF32, false), FastPath::kQuantizedMatrices,
            false},
        Way{"Rounded", Quantized(kF32, true), FastPath::kRoundedMatrices,
            false},
        Way{"RoundedDots", Quantized(kF32, true), FastPath::kRoundedDots}),
    testing::PrintToStringParamName());

TEST_P(Candidates, GiveTheSameBitsAndAgreeWithThePlainShader) {
  const auto& [name, kernel, path, is_large] = GetParam();
  Capabilities capabilities = context_->capabilities;
  capabilities.dropped = ~Only(path);
  capabilities.has_many_registers = true;
  capabilities.busy_threads = is_large ? 1 : 1 << 20;
  const Recipe first = MakeRecipe(kernel, capabilities).value();
  if (first.fast_paths != Only(path)) GTEST_SKIP() << "the device lacks it";
  ASSERT_GE(first.candidates, 3);

  Trial trial(kernel, launcher_);
  const std::vector<std::byte> result = ResultOf(trial, first);
  std::set<std::string> shaders;
  for (int candidate = 0; candidate < first.candidates; ++candidate) {
    const Recipe recipe = MakeRecipe(kernel, capabilities, candidate).value();
    std::string sources;
    for (const Pass& pass : recipe.passes) sources += pass.source;
    EXPECT_TRUE(shaders.insert(sources).second) << candidate;
    EXPECT_TRUE(ResultOf(trial, recipe) == result) << candidate;
  }
  const std::vector<std::byte> plain = ResultOf(
      trial, MakeRecipe(kernel, context_->capabilities.Plain()).value());
  if (trial.result_dtype() == kI32) {
    EXPECT_TRUE(result == plain);
  } else {
    EXPECT_LE(Distance(result, plain), 4e-6);
  }
}

// With the shapes and subgroups of cards that are not at hand.
TEST(Products, OtherCardsUnitsAreTakenAndCompile) {
  struct Card {
    int subgroup_size, m, n, k;  // Bytes go twice as deep.
  };
  const std::pair<Kernel, FastPath> kernels[] = {
      {Product(kBF16, kBF16), FastPath::kBF16Matrices},
      {Convolution(kF16), FastPath::kF16Matrices},
      {Product(kU8, kI8), FastPath::kByteMatrices},
      {Quantized(kBF16, false), FastPath::kQuantizedMatrices},
      {Quantized(kF32, true), FastPath::kRoundedMatrices}};
  for (const auto [subgroup_size, m, n, k] : {Card{32, 16, 16, 16},
                                              {32, 8, 8, 16},
                                              {16, 4, 4, 4},
                                              {64, 64, 16, 16}}) {
    const Capabilities capabilities = {
        .matrix_units = {{kF16, kF16, m, n, k},
                         {kBF16, kBF16, m, n, k},
                         {kI8, kI8, m, n, 2 * k}},
        .matrix_subgroup_size = subgroup_size,
        .group_size = 256,
        .shared_bytes = 32 << 10};
    for (const auto& [kernel, path] : kernels) {
      SCOPED_TRACE(absl::StrCat(m, " x ", n, " x ", k, ", path ", path));
      const Recipe recipe = MakeRecipe(kernel, capabilities).value();
      EXPECT_EQ(recipe.fast_paths, Only(path));
      for (const Pass& pass : recipe.passes) {
        if (pass.subgroup_size == 0) continue;
        EXPECT_THAT(CompileShader(pass.source).status(), IsOk());
      }
    }
  }
}

TEST(Products, UnitsThatNoTileSuitsArePassedOver) {
  const Capabilities capabilities = {
      .matrix_units = {{kF16, kF16, 24, 24, 16}, {kF16, kF16, 128, 128, 16}},
      .matrix_subgroup_size = 32};
  EXPECT_TRUE(
      MakeRecipe(Product(kF16, kF16), capabilities).value().fast_paths.none());
}

}  // namespace
}  // namespace strida::vulkan::internal
