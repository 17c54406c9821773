// Attention over caches of each dtype, on both sides of the sizes at which it
// changes method, against the same values in f64.

#include <cmath>
#include <cstdint>
#include <initializer_list>
#include <random>
#include <string>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/device/cpu/plain_targets.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/testing/matchers.h"

namespace strida {
namespace {

class CachedAttention : public testing::TestWithParam<std::string> {
 protected:
  template <typename T>
  T OneOf(std::initializer_list<T> choices) {
    return choices.begin()[random_() % choices.size()];
  }

  Expr Normal(const Shape& shape) {
    return RandomNormal(shape, DType::kF32, cpu_, random_());
  }

  // NaN from `length` on, and sometimes stored transposed.
  TensorView<> Cache(int heads, int length, int width, DType dtype) {
    const Expr rows = Concat(
        {Normal({heads, length, width}), Normal({heads, 3, width}) * NAN}, 1);
    if (random_() % 4 != 0) return Eval(AsType(rows, dtype)).value().View();
    const Tensor<> columns = Eval(AsType(Transpose(rows), dtype)).value();
    return columns.View().Transpose();
  }

  const Device cpu_ =
      OpenCpuDevice({.num_threads = 3, .simd_target = GetParam()}).value();
  std::mt19937_64 random_{1};
};

TEST_P(CachedAttention, EqualsAttentionInDoubles) {
  for (int i = 0; i < 120; ++i) {
    const int heads = OneOf({1, 3});
    const int group = OneOf({1, 2, 3, 4, 7, 9});
    const int queries = OneOf({1, 1, 1, 2, 8, 50});
    const int length = OneOf({1, 3, 50, 129, 257, 700, 2100});
    const int key_size = OneOf({6, 16, 64});
    const int value_size = OneOf({5, 64, 80});
    const DType dtype = OneOf({DType::kF32, DType::kF16, DType::kBF16});
    SCOPED_TRACE(absl::StrCat(dtype, " ", heads, "x", group, "x", queries, "x",
                              key_size, " over ", length, "x", value_size));
    const Tensor<> query =
        Eval(Normal({heads * group, queries, key_size})).value();
    const TensorView<> keys = Cache(heads, length, key_size, dtype);
    const TensorView<> values = Cache(heads, length, value_size, dtype);
    AttentionOptions options = {
        .causal = OneOf({false, true}),
        .key_length = AsArray<int32_t>({length}, {}, cpu_)};
    if (random_() % 4 == 0) options.mask = Normal({queries, length + 3}) > 0;
    EXPECT_THAT(ScaledDotProductAttention(query, keys, values, options),
                TensorNear(ScaledDotProductAttention(AsType(query, DType::kF64),
                                                     keys, values, options),
                           {.absolute = 1e-5}));
  }
}

TEST_P(CachedAttention, DoesNotDependOnTheThreads) {
  const Device alone =
      OpenCpuDevice({.num_threads = 1, .simd_target = GetParam()}).value();
  const auto attend = [](const Device& device) {
    const Expr cache = RandomNormal({2, 900, 64}, DType::kF16, device, 1);
    return ScaledDotProductAttention(
        RandomNormal({6, 1, 64}, DType::kF32, device, 2), cache, cache);
  };
  EXPECT_EQ(Eval(attend(cpu_)).value().ToVector<float>().value(),
            Eval(attend(alone)).value().ToVector<float>().value());
}

TEST_P(CachedAttention, WidensNoCache) {
  for (const DType dtype : {DType::kF16, DType::kBF16}) {
    const Expr query = Placeholder({6, 1, 64}, DType::kF32, cpu_);
    const Expr cache = Placeholder({2, 100, 64}, dtype, cpu_);
    const Plan plan = Compile({query, cache},
                              {ScaledDotProductAttention(query, cache, cache)})
                          .value();
    EXPECT_EQ(plan.num_kernels(), 1) << plan.Describe();
  }
}

INSTANTIATE_TEST_SUITE_P(, CachedAttention,
                         testing::ValuesIn(PlainSimdTargets()),
                         [](const auto& info) { return info.param; });

}  // namespace
}  // namespace strida
