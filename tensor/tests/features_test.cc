// What a backend does not take is built from what it does.

#include <cmath>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "absl/types/span.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/tensor/backend/backend.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/testing/matchers.h"
#include "strida/tensor/tests/forwarding_backend.h"
#include "strida/tensor/tests/test_util.h"

namespace strida {
namespace {

using backend::Feature;
using ::testing::HasSubstr;
using ::testing::Not;

// The CPU, with only some features and no rows longer than 8.
class Picky final : public ForwardingBackend {
 public:
  explicit Picky(std::vector<Feature> features)
      : ForwardingBackend(CpuDevice()), features_(std::move(features)) {}

  absl::Span<const Feature> features() const override { return features_; }
  bool Supports(const backend::Kernel& kernel) const override {
    const auto* softmax = std::get_if<backend::SoftmaxKernel>(&kernel);
    return softmax == nullptr || softmax->columns <= 8;
  }
  std::optional<backend::Tiles> TilesFor(DType /*dtype*/, int64_t /*k*/,
                                         int64_t /*n*/) const override {
    return backend::Tiles{3, 5};
  }

 private:
  const std::vector<Feature> features_;
};

// Checks `function` against the whole CPU, and describes its kernels.
std::string Kernels(std::vector<Feature> features,
                    const std::function<Expr(const Expr&)>& function) {
  const auto on = [&](const Device& device) {
    return function(Eval(RandomNormal({2, 8, 8}, DType::kF32, device, 1)));
  };
  const Expr result = on(Device(std::make_unique<Picky>(std::move(features))));
  EXPECT_THAT(result, TensorNear(on(CpuDevice()), {.absolute = 1e-5}));
  return Must(Compile({}, {result})).Describe();
}

TEST(Features, AKernelIsUsedOnlyWhereItIsDeclaredAndSupported) {
  const auto rows = [](const Expr& x) { return Softmax(x); };
  const auto long_rows = [](const Expr& x) { return Softmax(Reshape(x, -1)); };
  EXPECT_THAT(Kernels({Feature::kSoftmax}, rows), HasSubstr("softmax"));
  EXPECT_THAT(Kernels({}, rows), Not(HasSubstr("softmax")));
  EXPECT_THAT(Kernels({Feature::kSoftmax}, long_rows),
              Not(HasSubstr("softmax")));
}

TEST(Features, AFieldThatIsNotDeclaredNeverArrives) {
  const std::function<Expr(const Expr&)> newer[] = {
      [](const Expr& x) {
        return ScaledDotProductAttention(x, x, x,
                                         {.causal = true, .key_length = 5});
      },
      [](const Expr& x) {
        const Expr scores = MatMul(x, MatrixTranspose(x));
        return MatMul(Softmax(Where(x > 1, scores, -INFINITY)), x);
      }};
  for (const auto& function : newer) {
    EXPECT_THAT(Kernels({Feature::kAttention}, function),
                Not(HasSubstr("attention")));
  }
  EXPECT_THAT(
      Kernels({Feature::kAttention},
              [](const Expr& x) { return ScaledDotProductAttention(x, x, x); }),
      HasSubstr("attention"));
  EXPECT_THAT(
      Kernels({},
              [](const Expr& x) { return MatMul(x, Prepack(Slice(x, {0}))); }),
      HasSubstr("matmul f32[2,8,8] f32[2,8,8]"));
}

}  // namespace

}  // namespace strida
