#include "strida/serde/tensor_file.h"

#include <sys/resource.h>

#include <csignal>
#include <filesystem>
#include <iterator>
#include <string>
#include <vector>

#include "absl/status/status_matchers.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/serde/numpy/npy.h"
#include "strida/serde/testing/errors.h"
#include "strida/serde/testing/fixtures.h"
#include "strida/tensor/memory.h"
#include "strida/tensor/testing/matchers.h"

namespace strida::test {
namespace {

namespace fs = std::filesystem;
using ::absl_testing::IsOkAndHolds;
using ::testing::ElementsAre;
using ::testing::Key;

class TensorFileTest : public testing::Test {
 protected:
  Tensor<float> Floats(const std::vector<float>& values,
                       const Shape& shape = -1) const {
    return AsArray(values, shape, cpu_).value();
  }
  auto NumFiles() const {
    return std::distance(fs::directory_iterator(folder_), {});
  }

  Device cpu_ = CpuDevice();
  std::string folder_ = MakeFolder();
  std::string path_ = folder_ + "x.safetensors";
};

TEST_F(TensorFileTest, SavesAndLoadsStridedTensorsInOneCall) {
  const Tensor<float> a = Floats({1, 2, 3, 4, 5, 6}, {2, 3});
  for (const char* name : {"a.npy", "a.npz", "a.safetensors", "a.pt"}) {
    ABSL_ASSERT_OK(SaveTensor(folder_ + name, a.Transpose()));
    EXPECT_THAT(LoadTensor(folder_ + name, cpu_), TensorEq(a.Transpose()));
    EXPECT_THAT(OpenTensorFile(folder_ + name)->Load("a", cpu_),
                TensorEq(a.Transpose()));
  }
  ABSL_ASSERT_OK(SaveTensors(path_, {{"b", a}, {"a", a}}));
  EXPECT_THAT(LoadTensors(path_, cpu_),
              IsOkAndHolds(ElementsAre(Key("a"), Key("b"))));
  EXPECT_THAT(LoadTensor(path_, cpu_), FailsWith("holds 2 tensors"));
}

TEST_F(TensorFileTest, TensorsOutliveTheirFile) {
  ABSL_ASSERT_OK(SaveTensor(path_, Floats({1, 2})));
  const auto mapped = OpenTensorFile(path_)->Map("x", cpu_);
  ABSL_ASSERT_OK(SaveTensor(path_, Floats({3, 4})));
  EXPECT_THAT(mapped, TensorEq<float>({1, 2}));

  const auto file = OpenTensorFile(path_);
  const auto loaded = file->Load("x", cpu_);
  WriteFile(path_, "");
  EXPECT_THAT(loaded, TensorEq<float>({3, 4}));
  EXPECT_THAT(file->Load("x", cpu_), FailsWith("has shrunk"));
}

TEST_F(TensorFileTest, MapCopiesNothing) {
  for (const char* name : {"x.npy", "x.npz", "x.safetensors", "x.pt"}) {
    ABSL_ASSERT_OK(SaveTensor(folder_ + name, Floats({1, 2})));
    const auto file = OpenTensorFile(folder_ + name);
    const auto first = file->Map("x", cpu_);
    const auto second = file->Map("x", cpu_);
    EXPECT_EQ(first->Access<float>()->data(), second->Access<float>()->data())
        << name;
  }
}

TEST_F(TensorFileTest, ConvertsAFileOntoItself) {
  WriteFile(path_, FixtureBytes("views.pt"));
  fs::permissions(path_, fs::perms::owner_all);
  fs::create_symlink(path_, folder_ + "link.safetensors");
  const auto file = OpenTensorFile(path_);
  ABSL_ASSERT_OK(WriteTensorFile(folder_ + "link.safetensors", file->contents(),
                                 file->AsSource(cpu_)));
  EXPECT_EQ(OpenTensorFile(path_)->format().name, "safetensors");
  EXPECT_THAT(Dump(OpenTensorFile(path_)),
              IsOkAndHolds(ExpectedDump("views.pt")));
  EXPECT_EQ(fs::status(path_).permissions(), fs::perms::owner_all);
  EXPECT_EQ(NumFiles(), 2);
}

TEST_F(TensorFileTest, AFailedWriteLeavesOnlyTheOldFile) {
  WriteFile(path_, "old");
  const Tensor<float> large = Floats(std::vector<float>(1 << 20));
  rlimit limit = {};
  ASSERT_EQ(getrlimit(RLIMIT_FSIZE, &limit), 0);
  const rlimit small = {1 << 20, limit.rlim_max};
  ASSERT_NE(std::signal(SIGXFSZ, SIG_IGN), SIG_ERR);
  ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &small), 0);
  const absl::Status status = SaveTensor(path_, large);
  ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &limit), 0);
  EXPECT_THAT(status, FailsWith("x.safetensors: cannot write"));
  EXPECT_EQ(ReadFile(path_), "old");
  EXPECT_EQ(NumFiles(), 1);
}

TEST_F(TensorFileTest, TheOldFileIsWholeInMidWrite) {
  WriteFile(path_, "old");
  const Tensor<float> large = Floats(std::vector<float>(1 << 20));
  const auto dense = [&](size_t /*index*/) {
    EXPECT_EQ(ReadFile(path_), "old");
    return large.View();
  };
  ABSL_EXPECT_OK(WriteTensorFile(
      path_, {.entries = {EntryFor("a", large), EntryFor("b", large)}},
      {.dense = dense}));
}

TEST_F(TensorFileTest, RefusesWhatAFormatCannotHold) {
  const Tensor<float> a = Floats({1});
  const Tensor<> bf16 = Empty(2, DType::kBF16, cpu_).value();
  const Tensor<> f4 = Empty(3, DType::kF4E2M1, cpu_).value();
  EXPECT_THAT(SaveTensor(folder_ + "w.npz", bf16),
              FailsWith("tensor 'w': the npz format cannot hold bf16[2]"));
  EXPECT_THAT(SaveTensor(path_, f4), FailsWith("cannot hold f4e2m1[3]"));
  EXPECT_THAT(SaveTensor(folder_ + "w.pt", f4),
              FailsWith("cannot hold f4e2m1[3]"));
  EXPECT_THAT(SaveTensors(folder_ + "w.npy", {{"a", a}, {"b", a}}),
              FailsWith("one tensor, not 2"));
  EXPECT_THAT(SaveTensors(path_, {{"a", a}, {"a", a}}),
              FailsWith("two tensors are named 'a'"));
  EXPECT_THAT(SaveTensors(path_, {{"\xff", a}}),
              FailsWith("'\\xff' is not UTF-8"));
  EXPECT_THAT(SaveTensors(path_, {{"__metadata__", a}}), FailsWith("reserves"));
  EXPECT_THAT(SaveTensor(path_, Tensor<>()), FailsWith("has no value"));
  EXPECT_THAT(SaveTensor(folder_ + "w.ot", a),
              FailsWith("read but not written"));
  EXPECT_THAT(SaveTensor(folder_ + "w.txt", a),
              FailsWith("name one of safetensors"));
  EXPECT_THAT(SaveTensor(folder_, a), FailsWith("is a folder"));
  EXPECT_THAT(Rewrite(*OpenTensorFile(FixturePath("sparse.pt")), "x.npz"),
              FailsWith("cannot hold sparse i64[2,3]"));
  EXPECT_THAT(WriteTensorFile(path_, {.entries = {EntryFor("a", bf16)}},
                              {.dense = [&](size_t) { return a.View(); }}),
              FailsWith("says bf16[2], but its data is f32[1]"));
  EXPECT_EQ(NumFiles(), 0);
}

TEST_F(TensorFileTest, SaysWhyAFileDoesNotOpen) {
  EXPECT_THAT(OpenTensorFile(path_), FailsWith("x.safetensors: cannot open"));
  EXPECT_THAT(OpenTensorFile(folder_), FailsWith("is a folder"));
  EXPECT_THAT(OpenBytes("", "x.pt"), FailsWith("x.pt: the file is empty"));
  EXPECT_THAT(OpenBytes("version https://git-lfs.github.com/spec/v1\n", "x.pt"),
              FailsWith("git lfs pull"));
  EXPECT_THAT(OpenBytes("\x08\x09\x12", "x.ONNX"),
              FailsWith("depend on @strida//onnx"));
  EXPECT_THAT(OpenBytes("hello", "x.txt"), FailsWith("name one of"));
  EXPECT_THAT(OpenBytes("hello", "x.npy"), FailsWith("magic string"));
  EXPECT_THAT(OpenBytes("hello", "", {.format = "hdf5"}),
              FailsWith("unknown format 'hdf5'"));
  EXPECT_THAT(
      OpenBytes(FixtureBytes("views.pt"), "", {.formats = {&NpyFormat()}}),
      FailsWith("name one of npy"));
}

TEST_F(TensorFileTest, SaysWhyATensorDoesNotLoad) {
  const auto file = OpenTensorFile(FixturePath("checkpoint.ckpt"));
  EXPECT_THAT(file->Load("bias", cpu_),
              FailsWith("did you mean 'model.bias'?"));
  EXPECT_THAT(file->Load("\x1b[0m", cpu_),
              FailsWith("'\\x1b[0m'; the file has 'model.weight'"));
  EXPECT_THAT(file->LoadSparse("model.bias", cpu_),
              FailsWith("it is f32[1]: use Load"));
  EXPECT_THAT(file->Load("model.bias", Device()),
              FailsWith("tensor 'model.bias'"));
}

}  // namespace
}  // namespace strida::test
