// Shows that AddressSanitizer's silence means something: it sees into the
// kernels, and through each kind of recycled memory.

#include <sanitizer/asan_interface.h>

#include <cstdint>
#include <vector>

#include "absl/types/span.h"
#include "gtest/gtest.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/tensor/graph/node.h"
#include "strida/tensor/ops.h"

namespace strida {
namespace {

TEST(AddressSanitizer, SeesThatAnExpressionIsFreed) {
  const graph::Node* node = nullptr;
  {
    const Expr sum = Ones({3}, DType::kF32, CpuDevice()) + 1;
    node = &graph::Node::Of(sum);
    EXPECT_FALSE(__asan_address_is_poisoned(node));
  }
  EXPECT_TRUE(__asan_address_is_poisoned(node));
}

TEST(AddressSanitizer, SeesTheEndOfATensorAndOfItsLife) {
  const Device cpu = CpuDevice();
  for (const int64_t size : {2, 250, 1024, 16384, 1000000}) {
    SCOPED_TRACE(size);
    const float* data = nullptr;
    {
      const auto ones = Eval(Ones({size}, DType::kF32, cpu));
      ASSERT_TRUE(ones.ok());
      data = ones->Access<float, 1>()->data();
      EXPECT_FALSE(__asan_address_is_poisoned(data + size - 1));
      EXPECT_TRUE(__asan_address_is_poisoned(data + size));
    }
    EXPECT_TRUE(__asan_address_is_poisoned(data));
  }
}

TEST(AddressSanitizerDeathTest, SeesWhatAKernelReads) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  std::vector<float> values(256);
  const Expr x = WrapMemoryMut(absl::MakeSpan(values), {256}, CpuDevice());
  ASSERT_TRUE(Eval(x * x).ok());
  values = std::vector<float>();
  EXPECT_DEATH(Eval(x * x).IgnoreError(), "heap-use-after-free");
}

}  // namespace
}  // namespace strida
