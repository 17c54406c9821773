// Against the files that the `gguf` Python package wrote.

#include "strida/serde/gguf/gguf.h"

#include <bit>
#include <cmath>
#include <cstdint>
#include <filesystem>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status_matchers.h"
#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/serde/tensor_file.h"
#include "strida/serde/testing/errors.h"
#include "strida/serde/testing/fixtures.h"
#include "strida/tensor/eval.h"
#include "strida/tensor/memory.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/quantized/quantized_ops.h"

namespace strida::test {
namespace {

using ::absl_testing::IsOkAndHolds;
using ::absl_testing::StatusIs;
using ::testing::ElementsAre;
using ::testing::Pair;

std::string Path(std::string_view name) {
  return absl::StrCat("serde/gguf/testdata/", name, ".gguf");
}

TensorFile Open(std::string_view name) { return OpenGguf(Path(name)).value(); }

std::vector<float> Floats(const Expr& x) {
  return Eval(AsType(x, DType::kF32)).value().ToVector<float>().value();
}

std::vector<uint32_t> Bits(const Expr& x) {
  std::vector<uint32_t> bits;
  for (const float value : Floats(x)) {
    bits.push_back(std::bit_cast<uint32_t>(std::isnan(value) ? NAN : value));
  }
  return bits;
}

TEST(GgufTest, DecodesAndRepacksToThePackagesBits) {
  const TensorFile file = Open("blocks");
  const TensorMap decoded =
      LoadTensors("serde/gguf/testdata/blocks.safetensors", CpuDevice())
          .value();
  ASSERT_EQ(file.entries().size(), 12);
  for (const Entry& entry : file.entries()) {
    SCOPED_TRACE(entry.name);
    const Tensor<>& expected = decoded.at(entry.name);
    EXPECT_EQ(entry.kind, EntryKind::kQuantized);
    EXPECT_EQ(entry.TypeString(), absl::StrCat(entry.name, expected.shape()));
    EXPECT_EQ(Bits(file.Load(entry.name, CpuDevice())), Bits(expected));
    const auto packed = LoadQuantized(file, entry.name, CpuDevice());
    ABSL_ASSERT_OK(packed);
    EXPECT_EQ(packed->shape(), expected.shape());
    EXPECT_EQ(Bits(Dequantize(*packed)), Bits(expected));
  }
}

// Enough blocks to be read in several pieces, in rows that fill no panel.
TEST(GgufTest, LargeRandomTensorsRepackAsTheyDecode) {
  std::mt19937 random(1);
  const TensorFile small = Open("blocks");
  for (Entry entry : small.entries()) {
    const int64_t rows = 3 * (15'000 / entry.block_bytes * 4 + 1);
    entry.block_bytes = entry.block_bytes / 2 * rows;
    entry.shape = {3, rows / 3, entry.shape[1]};
    std::string blocks(entry.block_bytes, '\0');
    for (char& byte : blocks) byte = static_cast<char>(random());
    const std::string path = MakeFolder() + "x.gguf";
    ABSL_ASSERT_OK(WriteTensorFile(path, {{entry}}, {.blocks = [&](size_t) {
                                     return Input::FromString(blocks);
                                   }}));
    const TensorFile file = OpenGguf(path).value();
    EXPECT_TRUE(file.MapBlocks(entry.name)->bytes() == blocks);
    EXPECT_TRUE(Bits(Dequantize(
                    LoadQuantized(file, entry.name, CpuDevice()).value())) ==
                Bits(file.Load(entry.name, CpuDevice())))
        << entry.name;
  }
}

TEST(GgufTest, ReadsPlainTypesInRowMajorShapes) {
  const TensorFile file = Open("plain");
  std::vector<std::string> types;
  for (const Entry& entry : file.entries()) {
    types.push_back(entry.TypeString());
    if (entry.shape.num_elements() != 6) continue;
    EXPECT_THAT(Floats(file.Map(entry.name, CpuDevice())),
                ElementsAre(-1, 0, 1, 2, 3, 4));
  }
  EXPECT_THAT(types,
              ElementsAre("f16[2,3]", "f32[2,3]", "f64[2,3]", "i8[2,3]",
                          "i16[2,3]", "i32[2,3]", "i64[2,3]", "bf16[2,3]",
                          "f32[]", "f32[0,3]", "f32[1,2,1,3]"));
  EXPECT_THAT(LoadQuantized(file, "f4", CpuDevice()),
              FailsWith("it is f32[2,3]: use Load"));
}

TEST(GgufTest, MapsWithoutCopying) {
  const Input input = Input::FromFile(Path("model_Q4_0")).value();
  const TensorFile file =
      TensorFile::Open(input, {.formats = DefaultFormats()}).value();
  const auto is_in_file = [&](const void* data) {
    return data >= input.bytes().data() &&
           data < input.bytes().data() + input.size();
  };
  EXPECT_TRUE(
      is_in_file(file.MapBlocks("blk.0.ffn_up.weight")->bytes().data()));
  ABSL_EXPECT_OK(
      WithBytes(file.Map("odd.weight", CpuDevice()).value(), [&](auto bytes) {
        EXPECT_TRUE(is_in_file(bytes.data()));
        return absl::OkStatus();
      }));
}

TEST(GgufTest, ListsOtherTypesAsOpaque) {
  const TensorFile file = Open("opaque");
  ASSERT_EQ(file.entries().size(), 14);
  for (const Entry& entry : file.entries()) {
    EXPECT_EQ(entry.kind, EntryKind::kOpaque);
    // Each is named by its type and size.
    if (entry.block_type != "Q8_1") {
      EXPECT_EQ(entry.name,
                absl::StrCat(entry.opaque_type, " ", entry.num_bytes()));
    }
    EXPECT_THAT(file.Load(entry.name, CpuDevice()), FailsWith("cannot decode"));
    EXPECT_THAT(LoadQuantized(file, entry.name, CpuDevice()),
                FailsWith("cannot decode"));
  }
}

TEST(GgufTest, RewritesEachFileByteForByte) {
  for (const char* name :
       {"blocks", "opaque", "plain", "metadata", "model_Q5_1"}) {
    EXPECT_TRUE(Rewrite(Open(name), "x.gguf").value() == ReadFile(Path(name)))
        << name;
  }
}

TEST(GgufTest, ReadsVersion2) {
  std::string bytes = ReadFile(Path("blocks"));
  bytes[4] = 2;
  EXPECT_EQ(Dump(OpenBytes(bytes)).value(), Dump(Open("blocks")).value());
}

TEST(GgufTest, OtherFormatsRefuseBlocks) {
  EXPECT_THAT(Rewrite(Open("blocks"), "x.safetensors"),
              FailsWith("cannot hold Q8_0[2,64]"));
}

TEST(GgufTest, QuantizeGivesThePackagesBytes) {
  constexpr char kName[] = "blk.0.ffn_up.weight";
  const Expr floats = Open("model_F32").Load(kName, CpuDevice());
  for (const std::string type : {"Q8_0", "Q5_0", "Q5_1", "Q4_0", "Q4_1"}) {
    const TensorFile expected = Open("model_" + type);
    const QuantizedTensor tensor =
        Quantize(floats, {.bits = type[1] - '0',
                          .offsets = type[3] == '1',
                          .scale_dtype = DType::kF16})
            .value();
    EXPECT_THAT(GgufEntryFor(kName, tensor),
                IsOkAndHolds(*expected.Find(kName)));
    EXPECT_EQ(GgufBlocksOf(tensor)->bytes(), expected.MapBlocks(kName)->bytes())
        << type;
  }
  for (const QuantizeOptions& options : {QuantizeOptions{.bits = 3},
                                         {.block = 16},
                                         {.axis = 0},
                                         {.offsets = true},
                                         {.scale_dtype = DType::kF32}}) {
    EXPECT_THAT(GgufBlocksOf(Quantize(floats, options).value()),
                FailsWith("only in blocks of 32"));
  }
  EXPECT_THAT(GgufBlocksOf(Quantize(Slice(floats, {kAll, Range(0, 40)}),
                                    {.scale_dtype = DType::kF16})
                               .value()),
              FailsWith("not whole Q8_0 blocks"));
}

TEST(GgufMetadataTest, HasTypesAndText) {
  const TensorFile file = Open("metadata");
  std::vector<std::string> lines;
  for (const auto& [key, value] : file.typed_metadata().items) {
    lines.push_back(
        absl::StrCat(key, ": ", value.TypeString(), " ", value.ToText()));
  }
  EXPECT_THAT(
      lines,
      ElementsAre(
          "general.architecture: string test", "general.alignment: u32 64",
          "u8: u8 255", "i8: i8 -128", "u16: u16 65535", "i16: i16 -2",
          "u32: u32 4294967295", "i32: i32 -3", "u64: u64 18446744073709551615",
          "i64: i64 -9223372036854775808", "f32: f32 1e-05", "f64: f64 2.0",
          "bool: bool true", "text: string é \"\x1b[2J\n",
          R"(tokens: string[3] ["a", "", "\"é\""])",
          R"(not UTF-8: string[1] ["\\xff"])",
          "scores: f32[3] [0.5, NaN, -Infinity]", "ids: i32[2] [1, -2]",
          "flags: bool[2] [true, false]",
          R"(nested: array[3] [[1, 2], ["x"], [[true]]])"));
}

TEST(GgufMetadataTest, GetWidensAndNeverNarrows) {
  const TypedMetadata all = Open("metadata").typed_metadata();
  EXPECT_THAT(all.Get<int64_t>("u32"), IsOkAndHolds(4294967295));
  EXPECT_THAT(all.Get<double>("i16"), IsOkAndHolds(-2));
  EXPECT_THAT(all.Get<double>("f32"), IsOkAndHolds(1e-5F));
  EXPECT_THAT(all.Get<bool>("bool"), IsOkAndHolds(true));
  EXPECT_THAT(all.Get<std::string>("general.architecture"),
              IsOkAndHolds("test"));
  EXPECT_THAT(all.Get<std::vector<int64_t>>("ids"),
              IsOkAndHolds(ElementsAre(1, -2)));
  EXPECT_THAT(all.Get<std::vector<std::string>>("not UTF-8"),
              IsOkAndHolds(ElementsAre("\xff")));
  EXPECT_THAT(all.Get<int64_t>("u64"),
              FailsWith("'u64' is u64, and cannot be read as i64"));
  for (const char* key : {"f64", "bool", "text", "ids"}) {
    EXPECT_THAT(all.Get<int64_t>(key), FailsWith("cannot be read as i64"));
  }
  EXPECT_THAT(all.Get<std::vector<double>>("nested"),
              FailsWith("as an array of f64"));
  EXPECT_THAT(all.Get<bool>("other"), StatusIs(absl::StatusCode::kNotFound));
}

TEST(GgufMetadataTest, OfMakesWhatThePackageWrites) {
  const TypedMetadata all = Open("metadata").typed_metadata();
  TypedMetadata made = all;
  made.Set("i16", MetadataValue::Of(int16_t{-2}));
  made.Set("tokens",
           MetadataValue::Of(std::vector<std::string>{"a", "", "\"é\""}));
  made.Set("flags", MetadataValue::Of(std::vector<bool>{true, false}));
  made.Set("general.architecture", MetadataValue::Of("test"));
  EXPECT_EQ(made, all);
  made.Set("i16", MetadataValue::Of(int32_t{-2}));
  EXPECT_NE(made, all);
}

TEST(GgufMetadataTest, GoesThroughAnotherFormatAsText) {
  const TensorFile file = Open("metadata");
  const TensorFile other =
      OpenBytes(Rewrite(file, "x.safetensors").value()).value();
  EXPECT_THAT(other.metadata(), testing::Contains(Pair("ids", "[1, -2]")));
  const TensorFile back = OpenBytes(Rewrite(other, "x.gguf").value()).value();
  EXPECT_EQ(MetadataAsText(back.contents()), MetadataAsText(file.contents()));
  EXPECT_EQ(Dump(back).value(), Dump(file).value());
}

class GgufSplitTest : public testing::Test {
 protected:
  GgufSplitTest() {
    for (int i = 1; i <= 3; ++i) {
      WriteFile(Part(i),
                ReadFile(Path(absl::StrCat("split-0000", i, "-of-00003"))));
    }
  }
  std::string Part(int i) const {
    return absl::StrCat(folder_, "m-0000", i, "-of-00003.gguf");
  }

  const std::string folder_ = MakeFolder();
};

TEST_F(GgufSplitTest, ReadsAsTheUnsplitFile) {
  const TensorFile file = OpenTensorFile(Part(1)).value();
  EXPECT_THAT(file.sibling_paths(), ElementsAre(Part(2), Part(3)));
  EXPECT_THAT(file.skipped(), ElementsAre());
  EXPECT_THAT(Rewrite(file, "x.gguf"), IsOkAndHolds(ReadFile(Path("unsplit"))));
}

TEST_F(GgufSplitTest, NeedsEveryPartInItsPlace) {
  EXPECT_THAT(OpenGguf(Part(2)), FailsWith("part 2 of 3 of a split model"));
  std::string first = ReadFile(Part(1));
  WriteFile(folder_ + "renamed.gguf", first);
  EXPECT_THAT(OpenGguf(folder_ + "renamed.gguf"),
              FailsWith("ends in -00001-of-00003.gguf"));
  const std::string_view key = "split.tensors.count";
  ++first[first.find(key) + key.size() + 4];
  WriteFile(Part(1), first);
  EXPECT_THAT(OpenGguf(Part(1)), FailsWith("is 6, but the parts have 5"));
  WriteFile(Part(3), ReadFile(Part(2)));
  EXPECT_THAT(OpenGguf(Part(1)), FailsWith("it says that it is part 2 of 3"));
  std::filesystem::remove(Part(3));
  EXPECT_THAT(OpenGguf(Part(1)), FailsWith("part 'm-00003-of-00003.gguf'"));
}

}  // namespace
}  // namespace strida::test
