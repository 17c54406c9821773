// Files that no writer should make, and contents that none can hold.

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status_matchers.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/serde/bytes/little_endian.h"
#include "strida/serde/gguf/gguf.h"
#include "strida/serde/tensor_file.h"
#include "strida/serde/testing/errors.h"
#include "strida/serde/testing/fixtures.h"

namespace strida::test {
namespace {

using ::absl_testing::IsOkAndHolds;

constexpr uint32_t kF32 = 0;
constexpr uint32_t kQ8 = 8;
constexpr uint32_t kU32Value = 4;
constexpr uint32_t kStringValue = 8;
constexpr uint32_t kArrayValue = 9;
constexpr uint64_t kHuge = uint64_t{1} << 62;

std::string U32(uint64_t value) { return internal::LittleEndian(value, 4); }
std::string U64(uint64_t value) { return internal::LittleEndian(value, 8); }
std::string Text(const std::string& text) { return U64(text.size()) + text; }

std::string Info(const std::string& name, const std::vector<uint64_t>& extents,
                 uint32_t type, uint64_t offset) {
  std::string bytes = Text(name) + U32(extents.size());
  for (const uint64_t extent : extents) bytes += U64(extent);
  return bytes + U32(type) + U64(offset);
}

std::string File(uint64_t tensors, uint64_t keys, const std::string& items,
                 size_t data_bytes = 0) {
  std::string bytes = "GGUF" + U32(3) + U64(tensors) + U64(keys) + items;
  bytes.resize((bytes.size() + 31) / 32 * 32);
  return bytes + std::string(data_bytes, 'x');
}

std::string Nested(int depth) {
  std::string bytes = Text("k") + U32(kArrayValue);
  for (int i = 1; i < depth; ++i) bytes += U32(kArrayValue) + U64(1);
  return File(0, 1, bytes + U32(kU32Value) + U64(0));
}

TEST(GgufDamageTest, IsRefusedWithItsCause) {
  const std::string array = Text("k") + U32(kArrayValue);
  const std::string alignment = Text("general.alignment") + U32(kU32Value);
  const std::pair<std::string, std::string> cases[] = {
      {"GGML" + U32(3), "not GGUF"},
      {"GGUF" + U32(1), "version 1 is not supported"},
      {"GGUF" + U32(3 << 24), "big-endian"},
      {File(kHuge, 0, ""), "no room for 4611686018427387904 tensors"},
      {File(0, kHuge, ""), "no room for 4611686018427387904 keys"},
      {File(0, 65537, "", 1 << 20), "above the limit of 65536"},
      {File(0, 1, U64(UINT64_MAX), 32),
       "no room for 18446744073709551615 bytes"},
      {File(0, 1, array + U32(kU32Value) + U64(kHuge)), "'k': truncated"},
      {File(0, 1, array + U32(kStringValue) + U64(kHuge)), "'k': truncated"},
      {File(0, 1, array + U32(kArrayValue) + U64(300'000), 4 << 20),
       "arrays are in arrays"},
      {Nested(17), "nested more than 16 deep"},
      {Nested(50'000), "nested more than 16 deep"},
      {File(0, 1, Text("\x1b") + U32(13)),
       R"('\x1b': unknown type of value 13)"},
      {File(0, 2, alignment + U32(32) + alignment + U32(32)), "twice"},
      {File(0, 1, alignment + U32(0)), "not a power of two"},
      {File(0, 1, alignment + U32(48)), "not a power of two"},
      {File(0, 1, alignment + U32(1 << 30)), "not a power of two up to"},
      {File(1, 0, Text("a") + U32(1000), 32), "1000 axes"},
      {File(1, 0, Info("a", {kHuge, kHuge}, kF32, 0)), "tensor 'a'"},
      {File(1, 0, Info("a", {UINT64_MAX}, kF32, 0)), "tensor 'a'"},
      {File(1, 0, Info("a", {16, 2}, kQ8, 0), 64), "not whole Q8_0 blocks"},
      {File(1, 0, Info("a", {9}, kF32, 0), 32), "'a': truncated"},
      {File(1, 0, Info("a", {1}, kF32, UINT64_MAX - 31), 32), "'a': truncated"},
      {File(1, 0, Info("a", {1}, 99, 32), 32), "'a': truncated"},
      {File(1, 0, Info("a", {1}, kF32, 4), 32), "not a multiple of 32"},
      {File(2, 0, Info("a", {1}, kF32, 32) + Info("b", {9}, kF32, 0), 64),
       "'b' and 'a' overlap"},
      {File(2, 0, Info("a", {1}, 99, 0) + Info("b", {1}, kF32, 0), 64),
       "'a' and 'b' overlap"},
      {File(2, 0, Info("a", {1}, kF32, 0) + Info("a", {1}, kF32, 32), 64),
       "two tensors are named 'a'"},
  };
  for (const auto& [bytes, cause] : cases) {
    EXPECT_THAT(OpenBytes(bytes, "x.gguf"), FailsWith(cause));
  }
  ABSL_EXPECT_OK(OpenBytes(Nested(16)));
}

TEST(GgufDamageTest, EveryTruncationIsRefusedOrHarmless) {
  for (const std::string name : {"metadata", "model_Q5_1", "plain"}) {
    ExpectSurvivesTruncation(ReadFile("serde/gguf/testdata/" + name + ".gguf"),
                             "x.gguf");
  }
}

TEST(GgufDamageTest, ATypeFromTheFutureIsCopiedUpToTheNextTensor) {
  const std::string bytes =
      File(2, 0, Info("a", {5}, 99, 0) + Info("b", {8}, kF32, 64), 96);
  const TensorFile file = OpenBytes(bytes).value();
  EXPECT_EQ(file.entries()[0].TypeString(), "TYPE_99[5]");
  EXPECT_THAT(Rewrite(file, "x.gguf"), IsOkAndHolds(bytes));
}

TEST(GgufDamageTest, BytesInNoTensorAreListed) {
  const TensorFile file =
      OpenBytes(File(1, 0, Info("a", {1}, kF32, 32), 70)).value();
  ASSERT_EQ(file.skipped().size(), 1);
  EXPECT_EQ(file.skipped()[0].description, "38 bytes that are in no tensor");
}

TEST(GgufDamageTest, EmptyBlocksLoadOnlyAsFloats) {
  const TensorFile file =
      OpenBytes(File(1, 0, Info("a", {32, 0}, kQ8, 0))).value();
  EXPECT_EQ(file.Load("a", CpuDevice())->shape(), Shape({0, 32}));
  EXPECT_THAT(LoadQuantized(file, "a", CpuDevice()), FailsWith("no elements"));
}

absl::Status Write(FileContents contents) {
  std::string bytes;
  return WriteTensors(
      Output::ToString(&bytes, "x.gguf"), std::move(contents),
      {.dense = [](size_t) { return absl::InternalError("asked for data"); },
       .blocks = [](size_t) { return Input::FromString("short"); }},
      {.formats = {&GgufFormat()}});
}

TEST(GgufWritingTest, RefusesEntriesThatItCannotHold) {
  EXPECT_THAT(Write({{{.name = "a", .dtype = DType::kU16}}}),
              FailsWith("cannot hold u16[]"));
  Entry entry = {.name = "a",
                 .kind = EntryKind::kQuantized,
                 .shape = {32},
                 .block_type = "Q8_0",
                 .block_bytes = 34};
  EXPECT_THAT(Write({{entry}}),
              FailsWith("says 34 bytes, but its blocks have 5"));
  entry.block_bytes = 5;
  EXPECT_THAT(Write({{entry}}), FailsWith("Q8_0[32] does not take 5 bytes"));
  for (const char* type : {"F32", "TYPE_8", "Q9"}) {
    entry.block_type = type;
    EXPECT_THAT(Write({{entry}}), FailsWith("cannot hold"));
  }
}

TEST(GgufWritingTest, RefusesMetadataThatWouldNotReadBack) {
  const auto write = [](std::string_view key, MetadataValue value) {
    FileContents contents;
    contents.typed_metadata.Set(key, std::move(value));
    return Write(contents);
  };
  EXPECT_THAT(write("k", MetadataValue::Of(Half(1.0F))),
              FailsWith("cannot hold f16"));
  EXPECT_THAT(write("k", MetadataValue()), FailsWith("must be an array"));
  EXPECT_THAT(write("k", MetadataValue::Of(std::vector{MetadataValue::Of(1)})),
              FailsWith("must be an array"));
  EXPECT_THAT(write("general.alignment", MetadataValue::Of(3)),
              FailsWith("not a power of two"));
  EXPECT_THAT(write("split.count", MetadataValue::Of(2)),
              FailsWith("one file is written"));
}

}  // namespace
}  // namespace strida::test
