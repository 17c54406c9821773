#include "strida/serde/bytes/raw_data.h"

#include <random>
#include <string>
#include <vector>

#include "absl/status/status_matchers.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/serde/bytes/strided_data.h"

namespace strida::internal {
namespace {

std::string Elements(const TensorView<>& tensor) {
  std::vector<std::byte> bytes(tensor.num_bytes());
  ABSL_EXPECT_OK(tensor.ReadBytes(absl::MakeSpan(bytes)));
  return std::string(AsChars(bytes));
}

TEST(RawDataTest, PacksAsOnnxDoes) {
  struct Case {
    DType dtype;
    std::string elements;
    std::string packed;
  };
  const Case cases[] = {
      {DType::kI4, {1, '\xfe', 3}, "\xe1\x03"},
      {DType::kU4, {1, 14, 3}, "\xe1\x03"},
      {DType::kI2, {1, '\xfe', '\xff', 0, 1}, "\x39\x01"},
      {DType::kF6E2M3, {1, 2, 3, 63, 5}, "\x81\x30\xfc\x05"},
  };
  for (const auto& [dtype, elements, packed] : cases) {
    const auto tensor =
        LoadRaw(Input::FromString(packed), dtype, elements.size(), CpuDevice());
    ABSL_ASSERT_OK(tensor);
    EXPECT_EQ(Elements(*tensor), elements) << dtype;
    std::string written;
    Output output = Output::ToString(&written);
    ABSL_ASSERT_OK(WriteRaw(*tensor, output));
    ABSL_ASSERT_OK(output.Commit());
    EXPECT_EQ(written, packed) << dtype;
  }
}

TEST(RawDataTest, ReadsRandomStridesAsATensorDoes) {
  std::mt19937 random(1);
  std::string bytes(1 << 18, '\0');
  for (char& byte : bytes) byte = static_cast<char>(random());
  const Input data = Input::FromString(bytes);
  const DType dtypes[] = {DType::kU8, DType::kI16, DType::kU32, DType::kI64,
                          DType::kC128};
  for (int i = 0; i < 300; ++i) {
    const DType dtype = dtypes[i % 5];
    const int rank = i % 4;
    Dims extents;
    Layout layout = {.offset = i};
    for (int axis = 0; axis < rank; ++axis) {
      extents.push_back(static_cast<int64_t>(random() % (rank == 3 ? 6 : 70)));
      layout.strides.push_back(static_cast<int64_t>(random() % 50));
    }
    layout.shape = extents;
    const auto view = MapLayout(data, dtype, layout, CpuDevice());
    ABSL_ASSERT_OK(view);
    std::vector<std::byte> out(view->num_bytes());
    ABSL_ASSERT_OK(
        ReadStrided(data, layout, SizeOf(dtype), absl::MakeSpan(out)));
    EXPECT_TRUE(AsChars(out) == Elements(*view)) << "case " << i;
  }
}

}  // namespace
}  // namespace strida::internal
