#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <limits>
#include <numeric>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "simdjson.h"
#include "strida/onnx/proto/model.pb.h"
#include "strida/onnx/testing/test_util.h"
#include "strida/serde/tensor_file.h"
#include "strida/tensor/testing/matchers.h"
#include "strida/tools/cli/test_fixture.h"

namespace strida::cli {
namespace {

namespace fs = std::filesystem;
using onnx::Must;
using onnx::ReadFile;
using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

constexpr float kNaN = std::numeric_limits<float>::quiet_NaN();

TEST_F(Strida, HasTheModulesVersion) {
  const std::string_view version =
      absl::NullSafeStringView(std::getenv("STRIDA_MODULE_VERSION"));
  if (version.empty()) GTEST_SKIP() << "Bazel names no module version";
  EXPECT_EQ(Run("--version"), absl::StrCat("strida ", version, "\n"));
}

TEST_F(Strida, ExplainsItself) {
  for (const char* command :
       {"", "inspect", "show", "convert", "diff", "run", "devices"}) {
    EXPECT_THAT(Run(absl::StrCat(command, " --help")),
                HasSubstr(absl::StrCat("\n  strida ", command)));
  }
  EXPECT_THAT(Run("devices"), ContainsRegex("^cpu "));
}

// .ci/checks/34-gpu-kit.sh does this on Vulkan, and //tools/gpu_kit's test on
// faulty devices.
TEST_F(Strida, TestsADevice) {
  const std::string report = Run("devices --test cpu");
  EXPECT_THAT(report, HasSubstr(Run("--version")));
  EXPECT_THAT(report, ContainsRegex("\nmatmul_f16 [^\n]* Gop/s\n"));
  EXPECT_THAT(report, HasSubstr(" right, 0 wrong, 0 failed"));
  EXPECT_THAT(Run("devices --test tpu", 2), HasSubstr("unknown device"));
  EXPECT_THAT(Run("devices --test vulkan:99", 2), HasSubstr("vulkan:99"));
  EXPECT_THAT(Run("devices cpu", 2), HasSubstr("--test"));
}

TEST_F(Strida, CompressesAndShards) {
  const std::vector<float> zeros(200'000);  // 0.8 MB.
  Save("zeros.npz", {{"a", Make(zeros)}, {"b", Make(zeros)}});
  Run("convert zeros.npz small.npz --compress");
  EXPECT_LT(fs::file_size(Path("small.npz")), 16'000);
  Run("convert small.npz m.safetensors.index.json --shard-mb 1");
  EXPECT_TRUE(fs::exists(Path("m-00002-of-00002.safetensors")));
  Run("diff zeros.npz m.safetensors.index.json");
}

TEST_F(Strida, ErrorsNameTheirCause) {
  onnx::WriteFile(Path("cut.onnx"),
                  ReadFile(Path("model.onnx")).substr(0, 999));
  Run("convert images.npy t.bin --to tensor-repr:bincode1");
  onnx::WriteFile(Path("notes.txt"), "no tensors here");
  // Cut off far past its start, which is all that may be read.
  onnx::WriteFile(Path("zeros.gz"),
                  std::string("\x1f\x8b\x08\0\0\0\0\0\0\3\0\xff\xff\0\0", 15) +
                      std::string(9999, '\0'));
  const std::pair<const char*, const char*> kCases[] = {
      {"", "inspect"},
      {"frobnicate", "frobnicate"},
      {"inspect", "FILE is required"},
      {"inspect nothing.npy", "nothing.npy"},
      {"inspect cut.onnx", "graph.initializer[0].raw_data: needs"},
      {"inspect model.onnx --from gif", "unknown format 'gif'"},
      {"show net.safetensors bias", "did you mean 'net.fc.bias'"},
      {"show images.npy --slice 1:x", "'1:x' is not"},
      {"show images.npy --slice 9999", "9999"},
      {"show model.onnx --slice 0", "needs a tensor's NAME"},
      {"convert model.onnx x.npy", "choose one with --only"},
      {"convert model.onnx x.gif", "extension"},
      {"convert sparse.pb x.npy", "--densify"},
      {"convert model.onnx x.npz --only 'conv*'", "matches no tensor"},
      {"convert model.onnx x.npz --transpose '*.bias'", "matches no matrix"},
      {"convert model.onnx x.npz --rename fc=x", "'fc' as a whole part"},
      {"convert model.onnx x.npz --rename fc1=fc2", "two tensors are named"},
      {"convert model.onnx x.npz --dtype f33", "--dtype"},
      {"convert all_types.onnx x.npy --only raw/14 --dtype f32", "imaginary"},
      {"convert all_types.onnx x.safetensors --only raw/22", "hold i4[1,5]"},
      {"convert net.safetensors x.onnx --into model.onnx", "no weight named"},
      {"convert model.onnx x.onnx --into model.onnx --transpose '*'",
       "the model has f32["},
      {"convert model.onnx x.npz --into model.onnx", "--into needs"},
      {"convert model.onnx x.onnx --into images.npy", "--into needs"},
      {"convert images.npy x.npy --compress", "--compress needs"},
      {"convert images.npy x.safetensors --shard-mb 1", "--shard-mb needs"},
      {"convert images.npy x.json", "(pass --to)"},
      {"convert images.npy x.ot --to torchscript", "(pass --to)"},
      {"inspect notes.txt", "(pass --from)"},
      {"inspect t.bin", "--from may be needed"},
      {"inspect t.bin --from data-serialize:bincode1", "(pass --element)"},
      {"convert images.npy x.bin --to tensor-data:bincode1",
       "(pass --burn-version)"},
      {"inspect zeros.gz", "does not hold a burn record"},
      {"convert unusual.pt x.npy --only huge --dtype f16",
       "'huge': it expands"},
      {"show unusual.pt huge", "'huge': it expands"},
      {"diff images.npy images.npy --rtol -1", "--rtol"},
      {"run sparse.pt", "this file's format is pytorch"},
      {"run pixels.npy", "this file's format is npy"},
      {"run cut.onnx", "graph.initializer[0].raw_data: needs"},
      {"run model.onnx --output x.npy", "'pixels'"},
      {"run model.onnx --input images.npy --output x.npy", "u8[360,64]"},
      {"run model.onnx --input pixel=pixels.npy", "the model needs pixels"},
      {"run model.onnx --input pixels.npy --input pixels.npy", "given twice"},
      {"run model.onnx --input pixels.npy --device tpu", "tpu"},
      {"run model.onnx --input pixels.npy --repeat 0", "--repeat"},
      {"run model.onnx --input pixels.npy --threads 0", "--threads needs"},
      {"run model.onnx --input pixels.npy --threads 1025", "--threads: "},
      {"run model.onnx --input pixels.npy --threads 2 --device vulkan",
       "--threads needs the cpu device"},
      {"run model.onnx --input pixels.npy --output x.gif", "x.gif"},
      {"run model.onnx --input pixels.npy --to npy", "--to needs --output"},
      {"run model.onnx --input pixels.npy --output ./model.onnx",
       "would replace the model"},
  };
  for (const auto& [arguments, message] : kCases) {
    EXPECT_THAT(Run(arguments, 2), HasSubstr(message)) << arguments;
  }
  for (const auto& file : fs::directory_iterator(folder_)) {
    EXPECT_NE(file.path().stem(), "x");
  }
}

TEST_F(Strida, InspectsAModel) {
  EXPECT_THAT(Run("inspect everywhere.onnx"),
              AllOf(HasSubstr("everywhere.onnx: onnx, 9 tensors"),
                    ContainsRegex("pairs +f32 +\\[2,3\\] .*sparse COO, 3 val"),
                    ContainsRegex("x +f32\\[batch,2,3\\]"),
                    ContainsRegex("Constant +4"), HasSubstr("Apache-2.0")));
  simdjson::dom::parser parser;
  const auto json = parser.parse(Run("inspect everywhere.onnx --json"));
  EXPECT_EQ(simdjson::minify(json.at_pointer("/tensors/0").value_unsafe()),
            R"({"name":"dense","kind":"dense","dtype":"f32","shape":[2,3],)"
            R"("bytes":24})");
  EXPECT_EQ(simdjson::minify(json.at_pointer("/model/opsets").value_unsafe()),
            R"({"ai.onnx":17,"local":1})");
}

TEST_F(Strida, NamesStayText) {
  const std::string name = "a\x1b[2J\n\"é\\";
  Save("odd.safetensors", {{name, Make({1})}});
  onnx::WriteFile(Path("bytes.pb"), "\x10\x02\x42\x02\xff\x1b\x4a\x01x");
  simdjson::dom::parser parser;
  for (const auto& [file, expected] :
       {std::pair("odd.safetensors", name), {"bytes.pb", "\\xff\\x1b"}}) {
    std::string_view listed;
    ASSERT_EQ(parser.parse(Run(absl::StrCat("inspect --json ", file)))
                  .at_pointer("/tensors/0/name")
                  .get(listed),
              simdjson::SUCCESS);
    EXPECT_EQ(listed, expected);
    EXPECT_THAT(Run(absl::StrCat("inspect ", file)) +
                    Run(absl::StrCat("show ", file)) +
                    Run(absl::StrCat("show ", file, " other"), 2) +
                    Run(absl::StrCat("diff model.onnx ", file), 1),
                AllOf(HasSubstr("\\x1b"), Not(HasSubstr("\x1b"))));
  }
}

TEST_F(Strida, Shows) {
  Save("m.npy", {{"", Make({0, 4, kNaN, 8}, {2, 2})}});
  EXPECT_THAT(Run("show m.npy"),
              AllOf(HasSubstr("m  f32[2,2]"), HasSubstr("[[ 0.  4.]"),
                    HasSubstr("min 0   max 8   mean 4   NaN 1"),
                    HasSubstr("Histogram"), HasSubstr("  ..++\n  !!@@\n")));
  EXPECT_THAT(Run("show net.safetensors net.fc.weight --slice '[-1, ::-2]'"),
              HasSubstr("sliced to [2]\n\n[6. 4.]"));
  EXPECT_THAT(Run("show all_types.onnx raw/13"),
              HasSubstr("max 18446744073709551615"));
  EXPECT_THAT(Run("show all_types.onnx raw/8 --slice 0,2:"),
              HasSubstr("[0,2]  'naïve'"));
  EXPECT_THAT(Run("show sparse.pb"), HasSubstr("[0. 9. 0.]"));
  EXPECT_THAT(Run("show all_types.onnx"),
              ContainsRegex("raw/22 +i4\\[1,5\\] +-2 +1 +-0.2 "));
}

TEST_F(Strida, ConvertsWithEdits) {
  EXPECT_THAT(Run("convert --rename net.= --rename weight=w --transpose "
                  "'*.weigh?' net.safetensors --dtype f16 net.safetensors"),
              HasSubstr("did not cast 1 tensor"));
  EXPECT_THAT(Load("net.safetensors", "fc.w"),
              TensorNear(Make({1, 4, 2, 5, 3, 6}, {3, 2}), {}));
  EXPECT_EQ(Must(Load("net.safetensors", "fc.bias")).dtype(), DType::kF16);
  EXPECT_THAT(Load("net.safetensors", "steps"), TensorEq<int64_t>({3001}));
  Run("convert net.safetensors s.npy --only steps --dtype f64");
  Run("convert s.npy named.npz");
  EXPECT_THAT(Load("named.npz", "s"), TensorEq<double>({3001}));
  Run("convert sparse.pb d.npy --densify --transpose pairs --dtype i8");
  EXPECT_THAT(Load("d.npy", ""), TensorEq<int8_t>({7, 0, 0, 9, 8, 0}, {3, 2}));
  EXPECT_THAT(Run("convert everywhere.onnx e.npz --densify"),
              HasSubstr("no place for metadata"));
}

TEST_F(Strida, NotesValuesThatACastLoses) {
  constexpr float kInf = std::numeric_limits<float>::infinity();
  Save("v.npz", {{"ints", Make<int64_t>({300, 127, -128, -129})},
                 {"floats", Make({1e10, 65504, 1e-9F, kInf, kNaN, -1})},
                 {"masked", Make({-kInf, 1e10, 0})},
                 {"small", Make({-0.5, 255.5, 0.1F})}});
  const std::pair<const char*, const char*> kCases[] = {
      {"ints --dtype i8", "changed 2 values of 'ints' that i8 cannot hold"},
      {"ints --dtype u64", "changed 2 values"},
      {"floats --dtype f16", "changed 1 value "},
      {"floats --dtype u8", "changed 5 values"},
      {"masked --dtype f16", "changed 1 value "},
      {"small --dtype f4e2m1", "changed 1 value "},
  };
  for (const auto& [options, note] : kCases) {
    EXPECT_THAT(Run(absl::StrCat("convert v.npz o.pb --only ", options)),
                HasSubstr(note));
  }
  for (const char* options :
       {"ints --dtype i16", "ints --dtype bool", "floats --dtype bf16",
        "floats --dtype c64", "small --dtype u8"}) {
    EXPECT_EQ(Run(absl::StrCat("convert v.npz o.pb --only ", options)), "");
  }
}

TEST_F(Strida, NeverLosesAProgramOrALayoutSilently) {
  EXPECT_THAT(Run("convert model.onnx ./model.onnx --dtype f16", 2),
              HasSubstr("would lose the graph"));
  Run("convert model.onnx other.onnx");
  EXPECT_THAT(Run("convert model.onnx model.onnx --into other.onnx", 2),
              HasSubstr("would lose the graph"));
  EXPECT_EQ(ReadFile(Path("model.onnx")),
            ReadFile("examples/digits/model.onnx"));
  EXPECT_THAT(Run("convert script.ot script.ot --to pytorch", 2),
              HasSubstr("would lose TorchScript's code"));
  EXPECT_THAT(Run("convert script.ot w.pt"),
              HasSubstr("without TorchScript's code"));
  Run("convert model.onnx w.onnx --only '*'");
  Run("convert w.onnx w.onnx --dtype f16");
  EXPECT_THAT(
      Run("convert sparse.pt s.pt"),
      AllOf(HasSubstr("wrote 'csc' as COO, not CSC"), Not(HasSubstr("'csr'"))));
}

TEST_F(Strida, ShowsAPartOfAnExpandedTensor) {
  EXPECT_THAT(Run("show unusual.pt huge --slice :2"), HasSubstr("[1. 1.]"));
}

TEST_F(Strida, SwapsAModelsWeights) {
  Run("convert everywhere.onnx w.safetensors --densify");
  Run("convert w.safetensors same.onnx --into everywhere.onnx");
  EXPECT_EQ(ReadFile(Path("same.onnx")), ReadFile(Path("everywhere.onnx")));
  Run("convert model.onnx copy.onnx");
  EXPECT_EQ(ReadFile(Path("copy.onnx")), ReadFile(Path("model.onnx")));

  Save("bias.npy", {{"", Make({1, 2, 7})}});
  EXPECT_THAT(Run("convert bias.npy same.onnx --into same.onnx"),
              HasSubstr("replaced 1 of 9 weights"));
  EXPECT_EQ(Run("diff same.onnx everywhere.onnx", 1),
            "bias  differs  largest error 4 at [2] (7.0 vs 3.0), 1 element "
            "off\n9 tensors: 8 equal, 1 different\n");
  Run("convert model.onnx big.onnx --external-data");
  EXPECT_TRUE(fs::exists(Path("big.onnx.data")));
  Run("diff model.onnx big.onnx");
}

TEST_F(Strida, KeepsATypeFromALaterOnnx) {
  onnx::WriteFile(Path("new.pb"), "\x08\x04\x10\x28\x4a\x03xyz");
  EXPECT_THAT(Run("inspect new.pb"), ContainsRegex("onnx_type_40 +\\[4\\]"));
  Run("convert new.pb copy.pb");
  EXPECT_EQ(ReadFile(Path("copy.pb")), ReadFile(Path("new.pb")));
  EXPECT_THAT(Run("convert new.pb x.npy", 2), HasSubstr("onnx_type_40"));
}

TEST_F(Strida, RunsAModelAsPyTorchDoes) {
  EXPECT_THAT(Run("run model.onnx --input pixels.npy --output p.npy"),
              AllOf(HasSubstr("device: cpu"),
                    ContainsRegex("probabilities +f32\\[360,10\\] .* 0.1 +0")));
  Run("diff p.npy pytorch_probabilities.npy --atol 1e-5");

  Run("run model.onnx --input pixels.npy --output p.json --to "
      "tensor-repr:json");
  Run("diff p.json p.npy --from tensor-repr:json --from-b npy");

  EXPECT_THAT(
      Run("run model.onnx --input pixels.npy --output t.npy --threads 7"),
      HasSubstr("7 threads"));
  Run("diff t.npy p.npy");

  // An input is found by its name in the file, or is given one.
  Run("convert pixels.npy named.safetensors");
  Run("convert pixels.npy a=b.npy");
  for (const char* input : {"named.safetensors", "pixels=a=b.npy", "a=b.npy"}) {
    fs::remove_all(Path("out"));
    Run(absl::StrCat("run model.onnx --output-dir out --input ", input));
    Run("diff out/output_0.pb p.npy");
  }
  EXPECT_THAT(Run("run model.onnx --input pixels.npy --repeat 3 --profile"),
              AllOf(HasSubstr("median of 3 more"),
                    ContainsRegex("ms +[0-9.]+% +1 .*Gemm"),
                    ContainsRegex("operators\n(.*\n)*.*% +[0-9]+ +Gemm")));
}

TEST_F(Strida, SavesAnOutputThatAModelListsTwice) {
  const auto model = onnx::FromText<onnx::ModelProto>(R"pb(
    ir_version: 10
    opset_import { version: 21 }
    graph {
      input { name: "x" }
      node { op_type: "Neg" input: "x" output: "y" }
      output { name: "y" }
      output { name: "y" }
    })pb");
  onnx::WriteFile(Path("twice.onnx"), model.SerializeAsString());
  Save("x.npz", {{"x", Make({2})}});
  Save("expected.npz", {{"y", Make({-2})}});
  Run("run twice.onnx --input x.npz --output y.npz");
  Run("diff y.npz expected.npz");
}

TEST_F(Strida, RunsAModelOnASequence) {
  const auto model = onnx::FromText<onnx::ModelProto>(R"pb(
    ir_version: 10
    opset_import { version: 21 }
    graph {
      input {
        name: "q"
        type { sequence_type { elem_type { tensor_type { elem_type: 1 } } } }
      }
      input {
        name: "maybe"
        type { optional_type { elem_type { tensor_type { elem_type: 1 } } } }
      }
      node { op_type: "OptionalHasElement" input: "maybe" output: "has" }
      node {
        op_type: "ConcatFromSequence"
        input: "q"
        output: "y"
        attribute { name: "axis" type: INT i: 0 }
      }
      output { name: "y" }
      output { name: "has" }
    })pb");
  onnx::WriteFile(Path("join.onnx"), model.SerializeAsString());
  std::vector<float> values(12, -std::numeric_limits<float>::infinity());
  std::iota(values.begin() + 1, values.end(), 1.F);
  std::vector<NamedTensor> backwards;
  for (int i = 11; i >= 0; --i) {
    backwards.push_back({absl::StrCat("q.", i), Make({values[i]})});
  }
  Save("q.npz", backwards);
  Save("none.npz", {});
  for (const char* input : {"q.npz", "q=q.npz"}) {
    fs::remove_all(Path("out"));
    EXPECT_THAT(
        Run(absl::StrCat("run join.onnx --output-dir out --input ", input)),
        ContainsRegex("y +f32\\[12\\] +1 +11 +6 +0 +1\n"));
    EXPECT_THAT(Run("show out/output_0.pb --slice 9:"),
                ContainsRegex("9[^0-9]+10[^0-9]+11"));
  }
  EXPECT_THAT(Run("run join.onnx --input q=sequence.pb"), HasSubstr("f32[3]"));

  Save("unnamed.npz", {{"0", Make({1})}, {"1", Make({2})}});
  Save("some.npz", {{"maybe.0", Make({1})}});
  EXPECT_THAT(Run("run join.onnx --input q=unnamed.npz --input some.npz"),
              ContainsRegex("has +bool\\[\\] +1 "));
  EXPECT_THAT(Run("run join.onnx --input q.npz --input maybe=none.npz"),
              ContainsRegex("has +bool\\[\\] +0 "));

  Save("gap.npz", {backwards[9], backwards[11]});
  EXPECT_THAT(Run("run join.onnx --input gap.npz", 2), HasSubstr("'q.1'"));
  EXPECT_THAT(Run("run join.onnx --input q=pixels.npy", 2),
              HasSubstr("must be named 'q.0'"));
}

}  // namespace
}  // namespace strida::cli
