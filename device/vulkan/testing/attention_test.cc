// The attention shaders. Each test checks which of them ran.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <random>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/match.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/device/vulkan/testing/fake_driver.h"
#include "strida/device/vulkan/testing/support.h"
#include "strida/device/vulkan/vulkan_device.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/index.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/eval.h"
#include "strida/tensor/memory.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/testing/matchers.h"

namespace strida::vulkan {
namespace {

using enum DType;
using ::testing::UnorderedElementsAreArray;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

using Shaders = std::vector<std::string>;

// Computes `expr` into `result`, and returns each dispatch of attention.
Shaders ShadersOf(const Device& gpu, Tensor<>& result, const Expr& expr) {
  Shaders shaders;
  for (const KernelTime& time : Must(Profile(gpu, [&] {
         result = Must(Eval(expr));
         return absl::OkStatus();
       }))) {
    if (!absl::StartsWith(time.name, "attention")) continue;
    shaders.insert(shaders.end(), time.dispatches, time.name);
  }
  return shaders;
}

struct Problem {
  int64_t heads = 1, key_heads = 1;
  int64_t queries = 1, keys = 1, depth = 1, features = depth;
  DType dtype = kF32, cached = dtype;
  bool causal = false, masked = false;
  // If so, there is a batch of every kind of length, with NaN past each.
  bool has_lengths = false;
  double scale = 0.3;
};

// A problem's operands, on the CPU.
struct Operands {
  explicit Operands(const Problem& problem) : problem(problem) {
    std::mt19937 random(problem.keys);
    const auto uniform = [&](const Shape& shape, DType dtype) {
      return Expr(Eval(AsType(
          RandomUniform(shape, kF32, CpuDevice(), random()) * 2 - 1, dtype)));
    };
    std::vector<int64_t> lengths = {problem.keys};
    if (problem.has_lengths) {
      lengths.insert(lengths.end(), {0, 1, 7});
      for (int i = 0; i < 3; ++i)
        lengths.push_back(static_cast<int64_t>(random()) % problem.keys);
    }
    const auto batch = static_cast<int64_t>(lengths.size());
    length = AsArray(lengths, {batch, 1}, CpuDevice());
    const Expr is_valid = Reshape(Arange(problem.keys, kI64, CpuDevice()),
                                  {-1, 1}) < Reshape(length, {batch, 1, 1, 1});
    const auto cache = [&](int64_t columns) {
      const Shape shape = {batch, problem.key_heads, problem.keys, columns};
      return Where(is_valid, uniform(shape, problem.cached), NAN);
    };
    query = uniform({batch, problem.heads, problem.queries, problem.depth},
                    problem.dtype);
    key = cache(problem.depth);
    value = cache(problem.features);
    mask =
        uniform({problem.heads, problem.queries, problem.keys}, problem.dtype);
    mask = Where(mask < -0.5, -kInfinity, mask);
  }

  // With each operand made ready by `prepare`.
  template <typename Prepare>
  Expr Attend(const Prepare& prepare) const {
    AttentionOptions options = {.scale = problem.scale,
                                .causal = problem.causal};
    if (problem.masked) options.mask = prepare(mask);
    if (problem.has_lengths) options.key_length = prepare(length);
    return ScaledDotProductAttention(prepare(query), prepare(key),
                                     prepare(value), options);
  }
  Expr On(const Device& gpu) const {
    return Attend([&](const Expr& x) { return Expr(Must(Eval(x)).To(gpu)); });
  }
  Expr InF64() const {
    return Attend(
        [](const Expr& x) { return IsFloat(x.dtype()) ? AsType(x, kF64) : x; });
  }

  Problem problem;
  Expr query, key, value, mask, length;
};

std::vector<double> Values(const Expr& x) {
  return Must(Must(Eval<double>(AsType(x, kF64))).ToVector());
}

// Within the conformance suite's bound: f32's errors, and one rounding.
void ExpectAccurate(const Tensor<>& result, const Expr& reference) {
  const std::vector<double> found = Values(result.To(CpuDevice()));
  const std::vector<double> wanted = Values(reference);
  ASSERT_EQ(found.size(), wanted.size());
  const int digits = result.dtype() == kF32   ? 24
                     : result.dtype() == kF16 ? 11
                                              : 8;
  for (size_t i = 0; i < found.size(); ++i) {
    if (!std::isfinite(wanted[i])) {
      ASSERT_THAT(found[i], testing::NanSensitiveDoubleEq(wanted[i])) << i;
      continue;
    }
    const int exponent = std::max(std::ilogb(wanted[i]), -14);
    ASSERT_NEAR(found[i], wanted[i], 0x1p-18 + std::ldexp(1, exponent - digits))
        << "at " << i;
  }
}

void Check(const Device& gpu, const Operands& operands,
           const Shaders& shaders) {
  const Problem& problem = operands.problem;
  SCOPED_TRACE(testing::Message()
               << problem.heads << " x " << problem.queries << " queries of "
               << problem.keys << " keys of " << problem.depth);
  const Expr expr = operands.On(gpu);
  Tensor<> result;
  EXPECT_THAT(ShadersOf(gpu, result, expr), UnorderedElementsAreArray(shaders));
  ExpectAccurate(result, operands.InF64());
  // The first run has left the counters at zero.
  EXPECT_TRUE(testing::Value(Must(Eval(expr)).To(CpuDevice()),
                             TensorEq(result.To(CpuDevice()))));
}
void Check(const Device& gpu, const Problem& problem, const Shaders& shaders) {
  Check(gpu, Operands(problem), shaders);
}

// What the language model example asks for each token.
constexpr Problem kToken = {.heads = 6,
                            .key_heads = 2,
                            .keys = 700,
                            .depth = 64,
                            .cached = kF16,
                            .causal = true,
                            .has_lengths = true};
constexpr Problem kPrompt = {.heads = 2,
                             .queries = 70,
                             .keys = 90,
                             .depth = 24,
                             .features = 16,
                             .dtype = kF16,
                             .causal = true,
                             .has_lengths = true};

// A device's own test of a path takes lavapipe seconds to compile, so most of
// these do without it.
class Attention : public testing::Test {
 protected:
  static Device OpenTrusted() { return OpenValidated({.trust_driver = true}); }
  Device OpenDiscrete() {
    driver_.is_discrete = true;
    return Must(driver_.Open({.trust_driver = true}));
  }

  FakeDriver driver_;
};

// Only lavapipe is known to have the units.
class MatrixAttention : public Attention {
 protected:
  void SetUp() override {
    if (!absl::StartsWith(OpenTrusted().info().description, "llvmpipe")) {
      GTEST_SKIP();
    }
  }
};

TEST_F(Attention, ATokenTakesOneDispatchOnEveryDevice) {
  Check(Must(driver_.Open({.trust_driver = true, .minimum_limits = true})),
        kToken, {"attention_few"});
  EXPECT_LE(driver_.most_shared_bytes, 16 << 10);
  Check(OpenValidated(), kToken, {"attention_few"});
  Check(OpenDiscrete(), kToken, {"attention_few"});
}

TEST_F(Attention, FewQueriesOfEveryShape) {
  const Device gpu = OpenTrusted();
  for (const Problem& problem : std::vector<Problem>{
           {.keys = 3, .depth = 4},
           {.heads = 2, .keys = 1500, .depth = 256, .features = 20},
           {.heads = 9,
            .keys = 300,
            .depth = 40,
            .features = 80,
            .cached = kBF16,
            .masked = true},
           {.heads = 4,
            .key_heads = 2,
            .queries = 3,
            .keys = 600,
            .depth = 16,
            .dtype = kF16,
            .causal = true,
            .masked = true,
            .has_lengths = true},
           {.queries = 13,
            .keys = 9,
            .depth = 8,
            .dtype = kBF16,
            .causal = true},
       }) {
    Check(gpu, problem, {"attention_few"});
  }
}

TEST_F(Attention, SplitsThatTakeSeveralDispatchesAreJoinedByAnother) {
  const Device gpu = OpenTrusted();
  const Expr query = Ramp({32, 1, 4}, gpu);
  // Equal keys weigh the values equally, and all but 600 are unused room.
  const Expr key = BroadcastTo(Ramp({1, 4}, gpu), {1 << 20, 4});
  const Expr value = BroadcastTo(Ramp({1, 4}, gpu), {1 << 20, 4});
  Tensor<> result;
  const Shaders shaders = ShadersOf(
      gpu, result,
      ScaledDotProductAttention(query, key, value,
                                {.key_length = Full({}, 600, kI32, gpu)}));
  EXPECT_THAT(shaders, testing::IsSupersetOf({"attention_few", "attention_few",
                                              "attention_merge"}));
  ExpectAccurate(result, BroadcastTo(Ramp(4, CpuDevice()), {32, 1, 4}));
}

TEST_F(Attention, UnalignedCachesTakeThePlainShader) {
  const Device gpu = OpenTrusted();
  const Operands operands(
      {.queries = 2, .keys = 30, .depth = 16, .cached = kF16});
  const auto cut = [&](const Expr& x) {
    return Slice(x, {kAll, kAll, kAll, Range(1, 9)});
  };
  Tensor<> result;
  EXPECT_EQ(ShadersOf(gpu, result, operands.Attend([&](const Expr& x) {
              return cut(Must(Eval(x)).To(gpu));
            })),
            Shaders{"attention"});
  ExpectAccurate(result, operands.Attend([&](const Expr& x) {
    return cut(AsType(x, kF64));
  }));
}

TEST_F(MatrixAttention, TakesEveryShapeOfAlignedHalves) {
  const Device gpu = OpenTrusted();
  Check(gpu, kPrompt, {"attention_cooperative"});
  Check(gpu,
        {.queries = 9,
         .keys = 35,
         .depth = 8,
         .features = 136,
         .dtype = kF16,
         .masked = true},
        {"attention_cooperative"});
  Check(gpu,
        {.queries = 33, .keys = 20, .depth = 256, .features = 8, .dtype = kF16},
        {"attention_cooperative"});
  Check(gpu,
        {.queries = 20,
         .keys = 800,
         .depth = 8,
         .dtype = kF16,
         .causal = true,
         .has_lengths = true},
        {"attention_cooperative", "attention_merge"});
  Problem narrow = kPrompt;  // Unrolled, it takes long to compile.
  narrow.depth = narrow.features = 8;
  Check(OpenDiscrete(), narrow, {"attention_cooperative"});
}

// Nearly all the weights are below f16's least number, but together they count.
TEST_F(MatrixAttention, KeepsSmallWeights) {
  Operands operands({.queries = 9,
                     .keys = 500,
                     .depth = 8,
                     .dtype = kF16,
                     .masked = true,
                     .scale = 0});
  const Expr is_first = Arange(500, kI64, CpuDevice()) == 0;
  operands.mask = AsType(Where(is_first, 0, -17.5), kF16);
  operands.value = AsType(
      BroadcastTo(Reshape(Where(is_first, 0, 100), {-1, 1}), {500, 8}), kF16);
  Check(OpenValidated(), operands, {"attention_cooperative"});
}

TEST_F(MatrixAttention, PassesOnWhatIsNotFiniteAsTheOthersDo) {
  const Device gpu = OpenTrusted();
  for (const int64_t queries : {2, 20}) {
    Operands operands({.heads = 3,
                       .key_heads = 3,
                       .queries = queries,
                       .keys = 37,
                       .depth = 24,
                       .dtype = kF16});
    const auto spoil = [&](Expr& x, int64_t head, int64_t key, double with) {
      const Expr place =
          Reshape(Arange(3 * 37 * 24, kI64, CpuDevice()), x.shape());
      x = Where(place == (head * 37 + key) * 24 + 23, with, x);
    };
    spoil(operands.value, 0, 36, kInfinity);
    spoil(operands.value, 1, 5, NAN);
    spoil(operands.key, 2, 36, NAN);
    Check(gpu, operands,
          {queries == 2 ? "attention_few" : "attention_cooperative"});
  }
}

TEST_F(Attention, StoresNoScores) {
  const Device gpu = OpenTrusted();
  // Equal keys weigh the values equally.
  constexpr int64_t kKeys = 70001;
  const Tensor<float> query = Ramp({4, 1}, gpu);
  const Tensor<> key = Must(Eval(Zeros({kKeys, 1}, kF32, gpu)));
  const Tensor<> value = Must(Eval(Remainder(Ramp({kKeys, 1}, gpu), 2)));
  const int64_t before = CountersOf(gpu).dispatches;
  EXPECT_THAT(
      ScaledDotProductAttention(query, key, value),
      TensorNear(Full({4, 1}, 35000.0 / kKeys, kF32, gpu), {.absolute = 1e-6}));
  EXPECT_LE(CountersOf(gpu).dispatches - before, 3)
      << "the splits of the keys, their merge, and the Full";
}

TEST_F(Attention, ThePlainShaderSplitsTheKeysOfFewTiles) {
  Check(OpenDiscrete(),
        {.heads = 2,
         .key_heads = 2,
         .queries = 300,
         .keys = 700,
         .depth = 24,
         .features = 40,
         .causal = true},
        {"attention", "attention_merge"});
}

}  // namespace
}  // namespace strida::vulkan
