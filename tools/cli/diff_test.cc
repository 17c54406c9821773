#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/onnx/proto/model.pb.h"
#include "strida/onnx/testing/test_util.h"
#include "strida/serde/tensor_file.h"
#include "strida/tools/cli/compare_extras.h"
#include "strida/tools/cli/test_fixture.h"

namespace strida::cli {
namespace {

using onnx::Must;
using onnx::ReadFile;
using onnx::WriteFile;
using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;

constexpr float kNaN = std::numeric_limits<float>::quiet_NaN();

TEST_F(Strida, Diffs) {
  const auto diff = [&](const TensorView<>& a, const TensorView<>& b,
                        std::string_view options, int code) {
    Save("a.npy", {{"", a}});
    Save("b.safetensors", {{"b", b}});
    return Run(absl::StrCat("diff a.npy b.safetensors ", options), code);
  };
  constexpr float kInf = std::numeric_limits<float>::infinity();
  diff(Make({kNaN, kInf, 0}), Make({kNaN, kInf, -0.F}), "", 0);
  diff(Make({kNaN}), Make({1}), "--atol 1e30", 1);
  diff(Make({1}), Make({kInf}), "--rtol 1", 1);
  diff(Make({1}), Make({2}), "--rtol 0.5", 0);
  diff(Make({2}), Make({1}), "--rtol 0.5", 1);
  diff(Make({1}), Make<double>({1}), "--atol 0", 0);
  EXPECT_THAT(diff(Make({1}), Make<double>({1}), "", 1),
              HasSubstr("f32[1] vs f64[1], same values"));
  EXPECT_THAT(diff(Make({1}), Make({1}, {}), "", 1), HasSubstr("vs f32[]"));
  diff(Make<int64_t>({INT64_MAX}), Make<int64_t>({INT64_MAX - 1}), "", 1);
  diff(Make<int64_t>({-1}), Make<uint64_t>({UINT64_MAX}), "--atol 1", 1);

  std::vector<float> large(200'000);
  const TensorView<> zeros = Make(large, {400, 500});
  large[(399 * 500) + 7] = 0.25;
  EXPECT_THAT(diff(zeros, Make(large, {400, 500}), "--atol 1", 0),
              HasSubstr("close  largest error 0.25 at [399,7]"));
  EXPECT_THAT(Run("diff net.safetensors model.onnx", 1),
              AllOf(HasSubstr("only in net.safetensors"),
                    HasSubstr("only in model.onnx")));
  Run("convert everywhere.onnx other.pb --only linear");
  EXPECT_THAT(Run("diff sparse.pb other.pb", 1),
              HasSubstr("9 at [1,1] (9.0 vs 0.0), 5 elements off"));
  Run("diff all_types.onnx all_types.onnx");
}

TEST_F(Strida, DiffComparesGraphs) {
  onnx::ModelProto model;
  ASSERT_TRUE(model.ParseFromString(ReadFile(Path("model.onnx"))));
  model.mutable_graph()->mutable_node()->rbegin()->set_op_type("LogSoftmax");
  WriteFile(Path("other.onnx"), model.SerializeAsString());
  EXPECT_THAT(Run("diff model.onnx other.onnx", 1),
              ContainsRegex("\\(graph\\) +differs"));
  Run("diff model.onnx other.onnx --tensors-only");

  Run("convert model.onnx nodeless.onnx --only '*'");
  EXPECT_THAT(Run("diff nodeless.onnx model.onnx", 1),
              HasSubstr("only in model.onnx"));
  Run("convert model.onnx w.safetensors");
  EXPECT_THAT(Run("diff model.onnx w.safetensors"),
              ContainsRegex("\\(graph\\) +ignored"));
}

TEST_F(Strida, DiffComparesMetadata) {
  const TensorFile net = Must(OpenTensorFile(Path("net.safetensors")));
  for (const auto& [name, metadata] :
       {std::pair("four.safetensors", Metadata{{"bits", "4"}}),
        {"eight.safetensors", {{"bits", "8"}}},
        {"marked.safetensors", {{"format", "pt"}}}}) {
    ABSL_ASSERT_OK(WriteTensorFile(Path(name), {net.entries(), metadata},
                                   net.AsSource(CpuDevice())));
  }
  EXPECT_THAT(Run("diff four.safetensors eight.safetensors", 1),
              HasSubstr("metadata 'bits'  differs  '4' vs '8'\n3 tensors: 3 "
                        "equal; besides them: 0 equal, 1 different\n"));
  Run("diff net.safetensors four.safetensors", 1);
  Run("diff net.safetensors marked.safetensors");
  Run("convert four.safetensors four.npz");
  Run("diff four.safetensors four.npz");
}

TEST_F(Strida, DiffDoesNotPassWhatItCannotRead) {
  WriteFile(Path("a.pb"), "\x08\x04\x10\x28\x4a\x03xyz");
  WriteFile(Path("b.pb"), "\x08\x04\x10\x28\x4a\x03zyx");
  for (const char* options : {"", "--tensors-only"}) {
    EXPECT_THAT(Run(absl::StrCat("diff a.pb b.pb ", options), 2),
                HasSubstr("cannot compare tensor 'a': a.pb has onnx_type_40"));
  }
  Run("diff a.pb a.pb");

  // numpy.save, called twice on one open file.
  const std::string first = ReadFile(Path("images.npy"));
  WriteFile(Path("two.npy"), first + first);
  Run("convert images.npy images.npz");
  Run("diff two.npy images.npz", 2);
}

TEST_F(Strida, DiffComparesSkippedValues) {
  Run("convert checkpoint.ckpt flat.pt");
  EXPECT_THAT(Run("diff checkpoint.ckpt flat.pt", 1),
              ContainsRegex("epoch +differs .*only in checkpoint.ckpt"));
  Run("diff checkpoint.ckpt flat.pt --tensors-only");
  Run("diff checkpoint.ckpt checkpoint.ckpt");
}

TEST_F(Strida, DiffComparesTheClassesAndModesOfModules) {
  // m.CLASS(), with a mode and a NumPy array for its state.
  const auto save = [&](const char* file, char name, char mode) {
    using std::string_literals::operator""s;
    const std::string array =
        "cnumpy._core.numeric\n_frombuffer\n(C\x01\x07"
        "cnumpy\ndtype\n\x8c\x02u1\x85RK\x01\x85\x8c\x01"
        "CtR";
    const std::string pickle =
        "\x80\x04"
        "cm\n"s +
        name + "\n)\x81}(\x8c\x08training" + mode +
        "\x8c\x08_modules}\x8c\x01w" + array + "ub.";
    onnx::WriteFile(Path(file),
                    "\x80\x02\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19."
                    "\x80\x02M\xe9\x03.\x80\x02}."s +
                        pickle + "\x80\x02].");
  };
  save("a.pt", 'A', '\x88');
  save("same.pt", 'A', '\x88');
  save("class.pt", 'B', '\x88');
  save("mode.pt", 'A', '\x89');
  Run("diff a.pt same.pt");
  EXPECT_THAT(Run("diff a.pt class.pt", 1), HasSubstr("classes or modes"));
  EXPECT_THAT(Run("diff a.pt mode.pt", 1), HasSubstr("classes or modes"));
}

TEST_F(Strida, DiffNeedsSomethingToCompare) {
  WriteFile(Path("graph.onnx"),
            onnx::FromText<onnx::ModelProto>("graph {node {op_type: 'Abs'}}")
                .SerializeAsString());
  Save("none.npz", {});
  EXPECT_THAT(Run("diff graph.onnx none.npz", 2), HasSubstr("neither file"));
  Run("diff graph.onnx graph.onnx --tensors-only", 2);
  EXPECT_THAT(Run("diff graph.onnx graph.onnx"),
              HasSubstr("besides them: 1 equal"));
  Run("diff none.npz none.npz");
}

TEST(CompareExtrasTest, TellsWhatItKnows) {
  const Format one = {.name = "one"};
  const Format two = {.name = "two"};
  const auto value = [](const char* description, const char* fingerprint) {
    return FileContents{.skipped = {{"v", description, fingerprint}}};
  };
  const auto program = [](const char* fingerprint) {
    return FileContents{.has_program = true,
                        .program_fingerprint = fingerprint};
  };
  const struct {
    FileContents a;
    FileContents b;
    Verdict in_one_format;
    Verdict in_two;
  } kCases[] = {
      {value("list", "x"), value("list", "x"), Verdict::kEqual,
       Verdict::kEqual},
      {value("list", "x"), value("list", "y"), Verdict::kDifferent,
       Verdict::kDifferent},
      {value("list", ""), value("list", ""), Verdict::kUnknown,
       Verdict::kUnknown},
      {value("list", "x"), value("list", ""), Verdict::kUnknown,
       Verdict::kUnknown},
      {value("int 1", ""), value("int 2", ""), Verdict::kDifferent,
       Verdict::kDifferent},
      {value("int 1", "x"), {}, Verdict::kDifferent, Verdict::kIgnored},
      {value("call", ""), {}, Verdict::kDifferent, Verdict::kUnknown},
      {program("x"), program("x"), Verdict::kEqual, Verdict::kEqual},
      {program("x"), program("y"), Verdict::kDifferent, Verdict::kDifferent},
      {program(""), program(""), Verdict::kUnknown, Verdict::kUnknown},
      {program(""), {}, Verdict::kDifferent, Verdict::kIgnored},
  };
  for (const auto& [a, b, in_one_format, in_two] : kCases) {
    for (const Format* format : {&one, &two}) {
      const auto x = Must(TensorFile::FromOpened("a", one, {a, nullptr}));
      const auto y = Must(TensorFile::FromOpened("b", *format, {b, nullptr}));
      for (const auto& findings : {CompareExtras(x, y), CompareExtras(y, x)}) {
        ASSERT_EQ(findings.size(), 1);
        EXPECT_EQ(findings[0].finding.verdict,
                  format == &one ? in_one_format : in_two)
            << findings[0].finding.text;
      }
    }
  }
}

}  // namespace
}  // namespace strida::cli
