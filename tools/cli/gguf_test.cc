// The commands on files that the `gguf` Python package wrote.

#include <cmath>
#include <filesystem>
#include <string>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "strida/onnx/testing/test_util.h"
#include "strida/serde/tensor_file.h"
#include "strida/tools/cli/test_fixture.h"

namespace strida::cli {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

class StridaGguf : public Strida {
 protected:
  StridaGguf() {
    for (const auto& file :
         std::filesystem::directory_iterator("serde/gguf/testdata")) {
      onnx::WriteFile(Path(file.path().filename()),
                      onnx::ReadFile(file.path()));
    }
  }

  std::string Bytes(const std::string& name) const {
    return onnx::ReadFile(Path(name));
  }
  std::vector<std::string> Types(const std::string& name) const {
    const TensorFile file = onnx::Must(OpenTensorFile(Path(name)));
    std::vector<std::string> types;
    for (const Entry& entry : file.entries())
      types.push_back(entry.TypeString());
    return types;
  }
};

TEST_F(StridaGguf, InspectListsBlocksAndTypedMetadata) {
  EXPECT_THAT(Run("inspect model_Q4_0.gguf"),
              ContainsRegex("ffn_up.weight +Q4_0 +.4,64. +144 B"));
  EXPECT_THAT(Run("inspect opaque.gguf"),
              ContainsRegex("IQ2_XS +.2,256. +148 B +not loadable"));
  EXPECT_THAT(
      Run("inspect metadata.gguf"),
      AllOf(ContainsRegex("ids +i32.2. +.1, -2."), Not(HasSubstr("\x1b"))));
  EXPECT_THAT(
      Run("inspect metadata.gguf --json"),
      AllOf(HasSubstr(R"("ids": "[1, -2]")"), HasSubstr(R"("ids": "i32[2]")"),
            HasSubstr(R"("é \"\u001b[2J\n")")));
  EXPECT_THAT(
      Run("inspect model_Q4_0.gguf --json"),
      HasSubstr(
          R"("kind": "quantized", "dtype": "Q4_0", "shape": [4,64], "bytes": 144)"));
}

TEST_F(StridaGguf, ShowDecodes) {
  EXPECT_THAT(Run("show model_Q8_0.gguf blk.0.ffn_up.weight --slice 1,31"),
              HasSubstr("max 127 "));
  EXPECT_THAT(Run("show model_Q8_0.gguf"),
              ContainsRegex("Q8_0.4,64. +-15 +127"));
}

TEST_F(StridaGguf, ConvertCopiesBlocksAndJoinsParts) {
  for (const std::string name :
       {"blocks.gguf", "opaque.gguf", "metadata.gguf"}) {
    EXPECT_EQ(Run("convert " + name + " copy.gguf"), "");
    EXPECT_TRUE(Bytes("copy.gguf") == Bytes(name)) << name;
  }
  Run("convert split-00001-of-00003.gguf copy.gguf");
  EXPECT_EQ(Bytes("copy.gguf"), Bytes("unsplit.gguf"));
  EXPECT_THAT(
      Run("convert split-00001-of-00003.gguf split-00002-of-00003.gguf", 2),
      HasSubstr("it holds data of"));
}

TEST_F(StridaGguf, ConvertDecodesOnlyWhenAsked) {
  EXPECT_THAT(Run("convert blocks.gguf x.safetensors", 2),
              HasSubstr("pass --dtype"));
  EXPECT_THAT(Run("convert blocks.gguf x.gguf --transpose Q4_K", 2),
              HasSubstr("needs --dtype"));
  EXPECT_THAT(Run("convert opaque.gguf x.npz --dtype f32", 2),
              HasSubstr("cannot decode"));
  EXPECT_THAT(Run("convert blocks.gguf x.npz --dtype f32"),
              HasSubstr("no place for metadata"));
  Run("diff x.npz blocks.safetensors");
  EXPECT_THAT(Run("convert blocks.gguf x.npz --dtype f16 --only MXFP4"),
              HasSubstr("that f16 cannot hold"));
}

TEST_F(StridaGguf, QuantizeWritesThePackagesFile) {
  for (const std::string type : {"Q8_0", "Q5_0", "Q5_1", "Q4_0", "Q4_1"}) {
    EXPECT_THAT(Run("convert model_F32.gguf x.gguf --quantize " + type),
                HasSubstr("passed over 3 tensors"));
    EXPECT_EQ(Bytes("x.gguf"), Bytes("model_" + type + ".gguf")) << type;
  }
  EXPECT_THAT(Run("convert model_Q8_0.gguf x.gguf --quantize q4_0"),
              HasSubstr("again"));
  Run("convert model_Q4_1.gguf x.gguf --quantize q4_1");
  EXPECT_EQ(Bytes("x.gguf"), Bytes("model_Q4_1.gguf"));
}

TEST_F(StridaGguf, QuantizeTakesAnyMatrixOfAnotherFormat) {
  std::vector<float> values(64, 1);
  values[1] = 127;
  Save("m.safetensors", {{"m", Make(values, {32, 2})}, {"v", Make(values)}});
  Run("convert m.safetensors x.gguf --quantize q8_0 --transpose m --dtype f16");
  EXPECT_THAT(Types("x.gguf"), ElementsAre("Q8_0[2,32]", "f16[64]"));
  EXPECT_EQ(onnx::Must(onnx::Must(Load("x.gguf", "m")).ToVector<float>())[32],
            127);
}

TEST_F(StridaGguf, QuantizeRefusesWhatItCannotDo) {
  EXPECT_THAT(Run("convert model_F32.gguf x.gguf --quantize q4_k", 2),
              HasSubstr("is not among q8_0"));
  EXPECT_THAT(Run("convert model_F32.gguf x.npz --quantize q4_0", 2),
              HasSubstr("needs a .gguf"));
  EXPECT_THAT(Run("convert net.safetensors x.gguf --quantize q4_0", 2),
              HasSubstr("suits no tensor"));
  Save("nan.npy", {{"", Make(std::vector<float>(64, NAN), {2, 32})}});
  EXPECT_THAT(Run("convert nan.npy x.gguf --quantize q4_0", 2),
              HasSubstr("not finite"));
  EXPECT_FALSE(std::filesystem::exists(Path("x.gguf")));
}

TEST_F(StridaGguf, ANarrowDTypeSparesWhatLlamaCppNeedsAsF32) {
  EXPECT_THAT(Run("convert model_Q8_0.gguf x.gguf --dtype f16"),
              HasSubstr("llama.cpp needs as f32"));
  EXPECT_THAT(Types("x.gguf"),
              ElementsAre("f16[4,64]", "f32[32]", "f32[2,32]", "f16[2,3]"));
  EXPECT_THAT(Run("inspect x.gguf"),
              ContainsRegex("general.file_type +u32 +1\n"));
}

TEST_F(StridaGguf, NothingIsLostInPlace) {
  EXPECT_THAT(Run("convert model_F32.gguf model_F32.gguf --quantize q4_0", 2),
              HasSubstr("would lose the precision"));
  EXPECT_THAT(Run("convert metadata.gguf metadata.gguf --to safetensors", 2),
              HasSubstr("would lose the metadata's types"));
  Run("convert model_F32.gguf model_F32.gguf --quantize q4_0 --force");
  EXPECT_EQ(Bytes("model_F32.gguf"), Bytes("model_Q4_0.gguf"));
}

TEST_F(StridaGguf, DiffComparesValuesAndTypes) {
  EXPECT_THAT(Run("diff blocks.gguf blocks.safetensors --tensors-only", 1),
              HasSubstr("Q4_K[2,512] vs f32[2,512], same values"));
  Run("diff model_Q8_0.gguf model_F32.gguf --tensors-only --atol 0.5");
  Run("diff model_Q8_0.gguf model_F32.gguf --tensors-only --atol 0.4", 1);
  Run("convert metadata.gguf x.safetensors");
  Run("diff metadata.gguf x.safetensors");
  Run("convert x.safetensors x.gguf");
  EXPECT_THAT(Run("diff metadata.gguf x.gguf", 1),
              HasSubstr("u8 '255' vs string '255'"));
}

TEST_F(StridaGguf, DiffComparesTheBytesOfOpaqueBlocks) {
  std::string bytes = Bytes("opaque.gguf");
  bytes[bytes.find("test")] = 'b';
  onnx::WriteFile(Path("x.gguf"), bytes);
  EXPECT_THAT(Run("diff opaque.gguf x.gguf --tensors-only"),
              HasSubstr("14 equal"));
  ++bytes[bytes.size() - 64];
  onnx::WriteFile(Path("x.gguf"), bytes);
  EXPECT_THAT(Run("diff opaque.gguf x.gguf --tensors-only", 2),
              HasSubstr("cannot compare tensor 'Q1_0 36'"));
}

}  // namespace
}  // namespace strida::cli
