// The attention shaders as other devices would have them, and their candidates.

#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/log/absl_check.h"
#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "gtest/gtest.h"
#include "strida/device/vulkan/kernels/capabilities.h"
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
#include "strida/device/vulkan/testing/support.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/narrow_float.h"

namespace strida::vulkan::internal {
namespace {

using backend::AttentionKernel;
using enum DType;

// Two heads that share their keys, with a mask and every count.
AttentionKernel KernelOf(DType dtype, int64_t queries, int64_t keys,
                         int64_t depth, int64_t features) {
  const backend::Operand number = {kI32, {0}};
  return {.batch = {2},
          .queries = queries,
          .keys = keys,
          .key_size = depth,
          .value_size = features,
          .scale = 0.5,
          .causal = true,
          .query = {dtype, {queries * depth, depth, 1}},
          .key = {dtype, {0, depth, 1}},
          .value = {dtype, {0, features, 1}},
          .mask = backend::Operand{dtype, {0, keys, 1}},
          .output = {dtype, {queries * features, features, 1}},
          .key_length = number,
          .causal_offset = number};
}

// Units whose sums have 32 elements, for subgroups of 8. A thread holds all of
// an operand, and every eighth of the sums.
constexpr std::string_view kEmulatorHead = R"(
#define Fragment(T, rows, columns, use) Emulated##use
#define EmulatedAccumulator vec4
struct EmulatedA { float at[UNIT_M * UNIT_K]; };
struct EmulatedB { float at[UNIT_K * UNIT_N]; };
#define coopMatLoad(x, memory, first, stride, order) load(x, first, stride, order)
#define coopMatStore(x, memory, first, stride, order) store(x, first, stride)
#define coopMatMulAdd emulated_product
void load(out EmulatedA a, uint first, uint stride, int order);
void load(out EmulatedB b, uint first, uint stride, int order);
void load(out vec4 c, uint first, uint stride, int order);
void store(vec4 c, uint first, uint stride);
vec4 emulated_product(EmulatedA a, EmulatedB b, vec4 c);
)";
constexpr std::string_view kEmulatorTail = R"(
#define FOR(n, count) [[dont_unroll]] for (uint n = 0; n < (count); ++n)
float half_at(uint first, uint stride, int order, uvec2 at) {
  if (order == BY_COLUMNS) at = at.yx;
  uint word = memory[first + at[0] * stride + at[1] / 8][at[1] / 2 % 4];
  return key_widen(word >> at[1] % 2 * 16 & 0xffff);
}
void load(out EmulatedA a, uint first, uint stride, int order) {
  FOR(n, M * K) a.at[n] = half_at(first, stride, order, uvec2(n / K, n % K));
}
void load(out EmulatedB b, uint first, uint stride, int order) {
  FOR(n, K * N) b.at[n] = half_at(first, stride, order, uvec2(n / N, n % N));
}
#define PLACE(e) (e * 8 + gl_SubgroupInvocationID)
#define WORD(e) memory[first + PLACE(e) / N * stride + PLACE(e) % N / 4][PLACE(e) % 4]
void load(out vec4 c, uint first, uint stride, int order) {
  for (uint e = 0; e < 4; ++e) c[e] = f32_from_bits(WORD(e));
}
void store(vec4 c, uint first, uint stride) {
  for (uint e = 0; e < 4; ++e) WORD(e) = bits_of(c[e]);
}
vec4 emulated_product(EmulatedA a, EmulatedB b, vec4 c) {
  FOR(k, K) for (uint e = 0; e < 4; ++e) {
    c[e] += a.at[PLACE(e) / N * K + k] * b.at[k * N + PLACE(e) % N];
  }
  return c;
}
)";

void Emulate(Pass& pass) {
  constexpr std::string_view kBody =
      "#include \"attention_cooperative.comp\"\n";
  ABSL_CHECK_EQ(
      absl::StrReplaceAll(
          {{kBody, absl::StrCat(kEmulatorHead, kBody, kEmulatorTail)}},
          &pass.source),
      1);
  absl::StrReplaceAll({{"USES_BF16_MATRICES", "EMULATES_BF16"}}, &pass.source);
}

double ValueAt(const std::vector<std::byte>& bytes, size_t i, DType dtype) {
  uint16_t bits;
  std::memcpy(&bits, &bytes[2 * i], 2);
  return dtype == kF16 ? static_cast<float>(std::bit_cast<Half>(bits))
                       : std::bit_cast<float>(uint32_t{bits} << 16);
}

class AttentionVariants : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_EQ(pool_.Initialize(), absl::OkStatus());
    ASSERT_EQ(stream_.Initialize(), absl::OkStatus());
    roomy_.has_many_registers = true;
  }
  bool HasLavapipesUnits() const {
    return roomy_.matrix_subgroup_size == 8 && roomy_.UnitFor(kF16, kF16);
  }

  std::vector<std::byte> ResultOf(const backend::Kernel& kernel,
                                  Recipe recipe) {
    Runnable runnable = {std::move(recipe)};
    for (const Pass& pass : runnable.recipe.passes) {
      runnable.pipelines.push_back(Must(pipelines_.Get(pass, stream_)));
    }
    return Must(Trial(kernel, launcher_).ResultOf(runnable));
  }

  void ExpectTheSameBits(const AttentionKernel& kernel, std::string_view shader,
                         int candidates) {
    const Recipe first = Must(MakeRecipe(kernel, roomy_));
    EXPECT_EQ(first.passes[0].name, shader);
    ASSERT_EQ(first.candidates, candidates);
    const std::vector<std::byte> expected = ResultOf(kernel, first);
    for (int candidate = 1; candidate < candidates; ++candidate) {
      const Recipe other = Must(MakeRecipe(kernel, roomy_, candidate));
      EXPECT_NE(other.passes[0].source, first.passes[0].source);
      EXPECT_TRUE(ResultOf(kernel, other) == expected) << "#" << candidate;
    }
  }

  // Nearly every element must round as the plain shader's does.
  void ExpectRightOn(const MatrixUnit& unit, const AttentionKernel& kernel) {
    Capabilities emulated = roomy_;
    emulated.matrix_units = {unit};
    emulated.has_many_registers = false;
    Recipe recipe = Must(MakeRecipe(kernel, emulated));
    Emulate(recipe.passes[0]);
    const auto found = ResultOf(kernel, std::move(recipe));
    const auto wanted =
        ResultOf(kernel, Must(MakeRecipe(kernel, roomy_.Plain())));
    size_t different = 0;
    for (size_t i = 0; i < wanted.size() / 2; ++i) {
      const double value = ValueAt(wanted, i, unit.a);
      const double ulp = std::abs(value) * (unit.a == kF16 ? 0x1p-10 : 0x1p-7);
      ASSERT_NEAR(ValueAt(found, i, unit.a), value, ulp + 0x1p-18) << i;
      different += ValueAt(found, i, unit.a) != value;
    }
    EXPECT_LE(different, wanted.size() / 100);
  }

  const Options options_ = Validated({.cache_directory = ""});
  const std::unique_ptr<Context> context_ =
      Must(Context::Create(Must(SystemLoader()), options_));
  MemoryPool pool_{*context_};
  Pipelines pipelines_{*context_, options_};
  Stream stream_{*context_, pool_};
  Launcher launcher_{pool_, stream_};
  Capabilities roomy_ = context_->capabilities;
};

TEST_F(AttentionVariants, PlainCandidatesGiveTheSameBits) {
  ExpectTheSameBits(KernelOf(kF32, 100, 300, 9, 20), "attention", 2);
}

TEST_F(AttentionVariants, CandidatesForFewQueriesGiveTheSameBits) {
  ExpectTheSameBits(KernelOf(kF32, 3, 700, 32, 24), "attention_few", 2);
}

TEST_F(AttentionVariants, CandidatesOnMatrixUnitsGiveTheSameBits) {
  if (!HasLavapipesUnits()) GTEST_SKIP();
  ExpectTheSameBits(KernelOf(kF16, 70, 100, 16, 16), "attention_cooperative",
                    4);
}

// On a GPU several threads share a query, as they do here.
TEST_F(AttentionVariants, OtherUnitsGiveTheSameValues) {
  if (!HasLavapipesUnits()) GTEST_SKIP();
  ExpectRightOn({kF16, kF16, 4, 8, 16}, KernelOf(kF16, 37, 75, 24, 40));
  ExpectRightOn({kBF16, kBF16, 2, 16, 8}, KernelOf(kBF16, 21, 75, 24, 40));
}

TEST_F(AttentionVariants, TheUnitsOfOtherCardsFitAndCompile) {
  for (const auto& [unit, subgroup] :
       {std::pair(MatrixUnit{kF16, kF16, 8, 16, 16}, 16),
        {{kF16, kF16, 16, 8, 16}, 32},
        {{kBF16, kBF16, 16, 16, 16}, 32}}) {
    const Capabilities card = {.subgroups = true,
                               .matrix_units = {unit},
                               .matrix_subgroup_size = subgroup,
                               .group_size = 256,
                               .shared_bytes = 48 << 10};
    for (const int64_t features : {64, 256}) {
      const Recipe recipe = Must(
          MakeRecipe(KernelOf(unit.a, 512, 512, features, features), card));
      EXPECT_EQ(recipe.passes[0].name, "attention_cooperative");
      EXPECT_EQ(CompileShader(recipe.passes[0].source).status(),
                absl::OkStatus());
    }
  }
}

}  // namespace
}  // namespace strida::vulkan::internal
