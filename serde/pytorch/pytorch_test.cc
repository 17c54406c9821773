#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status_matchers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/serde/pytorch/pickle.h"
#include "strida/serde/pytorch/test_archives.h"
#include "strida/serde/tensor_file.h"
#include "strida/serde/testing/errors.h"
#include "strida/serde/testing/fixtures.h"
#include "strida/tensor/memory.h"

namespace strida::test {
namespace {

using ::absl_testing::IsOkAndHolds;
using ::testing::ElementsAre;
using namespace std::string_literals;  // NOLINT(google-build-using-namespace)

TEST(PyTorchTest, CarriesAttributes) {
  const auto module = OpenBytes(
      Rewrite(*OpenTensorFile(FixturePath("module.pt")), "x.pt").value());
  EXPECT_EQ(module->Find("fc.weight")->attributes,
            (EntryAttributes{true, "cpu"}));
  EXPECT_EQ(module->Find("norm.running_var")->attributes,
            (EntryAttributes{false, "cpu"}));
  const auto gpu =
      OpenBytes(Rewrite(*OpenPickle(TensorPickle()), "x.pt").value());
  EXPECT_EQ(gpu->Find("x")->attributes.device, "cuda:1");
}

TEST(PyTorchTest, ReadsBigEndianAndPython2Files) {
  EXPECT_THAT(Dump(OpenPickle(TensorPickle(), "big")),
              IsOkAndHolds(ElementsAre("\ti16[2]\t62616463")));
  EXPECT_THAT(Dump(OpenPickle("ccollections\nOrderedDict\n]](U\1w" +
                              TensorPickle() + "ea\x85R")),
              IsOkAndHolds(ElementsAre("w\ti16[2]\t61626364")));
}

TEST(PyTorchTest, ListsTensorsThatItCannotLoad) {
  const auto file = OpenTensorFile(FixturePath("unusual.pt"));
  ABSL_ASSERT_OK(file);
  EXPECT_THAT(file->Load("quantized", CpuDevice()),
              FailsWith("quantized[2]: save its dequantize()"));
  EXPECT_THAT(file->Load("huge", CpuDevice()),
              FailsWith("expands 4 bytes to 4398046511104"));
  EXPECT_THAT(file->Map("huge", CpuDevice())->At<float>({-1}), IsOkAndHolds(1));
  ASSERT_EQ(file->skipped().size(), 1);
  EXPECT_EQ(file->skipped()[0].name, "meta");
}

TEST(PyTorchTest, ReadsTheRestOfALegacyFileWithOddTypes) {
  const auto file = OpenTensorFile(FixturePath("unusual.pth"));
  ABSL_ASSERT_OK(file);
  for (const char* name :
       {"nibbles", "per_channel", "negated", "masked", "times"}) {
    EXPECT_EQ(file->Find(name)->kind, EntryKind::kOpaque) << name;
  }
  EXPECT_THAT(file->Load("plain", CpuDevice())->ToVector<int64_t>(),
              IsOkAndHolds(ElementsAre(0, 1)));
  EXPECT_THAT(file->skipped(), testing::IsEmpty());
  EXPECT_EQ(OpenPickle(absl::StrReplaceAll(TensorPickle(), {{"Short", "New"}}))
                ->entries()
                .at(0)
                .TypeString(),
            "NewStorage[2]");
}

TEST(PyTorchTest, ReadsATensorFromBeforeThereWereRebuildFunctions) {
  EXPECT_THAT(Dump(OpenPickle("ctorch\nShortTensor\n)R(" + StoragePickle() +
                              "K\1K\1\x85K\1\x85tb")),
              IsOkAndHolds(ElementsAre("\ti16[1]\t6364")));
}

TEST(PyTorchTest, RefusesATarArchiveOfOtherFiles) {
  EXPECT_THAT(OpenBytes(absl::StrReplaceAll(FixtureBytes("tar.pth"),
                                            {{"tensors", "weights"}})),
              FailsWith("has no member 'tensors'"));
}

TEST(PyTorchTest, ChecksTheCrcOfAllThatItReads) {
  const std::string good =
      Zip({{"x/data.pkl", TensorPickle(2) + TensorPickle(1) + "\x86."},
           {"x/data/k", "abcd"}});
  ABSL_EXPECT_OK(Dump(OpenBytes(good)));
  // A whole storage and a part, each as the first read and as a later one.
  const std::string bad = absl::StrReplaceAll(good, {{"abcd", "abcx"}});
  const auto file = OpenBytes(bad);
  for (const char* name : {"0", "1"}) {
    EXPECT_THAT(OpenBytes(bad)->Load(name, CpuDevice()), FailsWith("its CRC"));
    EXPECT_THAT(OpenBytes(bad)->Map(name, CpuDevice()), FailsWith("its CRC"));
    EXPECT_THAT(file->Load(name, CpuDevice()), FailsWith("its CRC"));
    EXPECT_THAT(file->Map(name, CpuDevice()), FailsWith("its CRC"));
  }
  EXPECT_THAT(OpenBytes(absl::StrReplaceAll(good, {{"uda:1", "uda:2"}})),
              FailsWith("the pickle: the data is damaged"));
}

// Reading the storage for each view would take minutes, past the test's limit.
TEST(PyTorchTest, ReadsAStorageOnceForAllItsViews) {
  const std::string pickle =
      "(" + TensorPickle() + "q\1" + Repeat("h\1", 6000) + "t.";
  for (const bool deflate : {false, true}) {
    const auto file = OpenBytes(
        Zip({{"x/data.pkl", pickle}, {"x/data/k", std::string(32 << 20, 'a')}},
            deflate));
    EXPECT_THAT(Dump(file), IsOkAndHolds(testing::SizeIs(6001)));
  }
}

TEST(PyTorchTest, RefusesBadPickles) {
  const std::string tensor = TensorPickle();
  const std::string cases[][2] = {
      {TensorPickle(3), "tensor '': "},
      {absl::StrReplaceAll(tensor, {{"\1k", "\1j"}}), "storage 'j' is missing"},
      {"h\7", "refers to a value that is not there"},
      {"N(\x85", "uses a value that is not there"},
      {"NNa", "cannot take them"},
      {"F1\n", "unsupported opcode 0x46"},
      {"Ix\n", "malformed integer"},
      {"X\xff\xff\xff\x7f", "is truncated"},
      {tensor + Repeat("\x85", 200), "nested more than 128 deep"},
      // Each level holds the one before twice.
      {tensor + Repeat("q\1h\1\x86", 60), "unfold to over 128 times"},
  };
  for (const auto& [pickle, message] : cases) {
    EXPECT_THAT(OpenPickle(pickle), FailsWith(message));
  }
  ABSL_EXPECT_OK(OpenPickle("N" + Repeat("\x85", 200'000)));
}

TEST(PyTorchTest, BoundsAllThatAPickleCanGrow) {
  const auto parse = [](std::string_view opcodes, int count) {
    // Each pickle starts by putting None in the memo's first place.
    const std::string pickle = "N\x94" + Repeat(opcodes, count) + "N.";
    return internal::ParsePickle(pickle, /*max_values=*/100).status();
  };
  const std::string cases[][2] = {
      {"nodes", "]0"}, {"stack", "h\0"s}, {"marks", "("}, {"memo", "\x94"}};
  for (const auto& [what, opcodes] : cases) {
    SCOPED_TRACE(what);
    ABSL_EXPECT_OK(parse(opcodes, 90));
    EXPECT_THAT(parse(opcodes, 100), FailsWith("has over 100 values"));
  }
  // Putting a value in the same place again takes no room.
  ABSL_EXPECT_OK(parse("q\1", 1000));
}

// One i16 stands for 2^24 values, whose coordinates would take 8 GiB.
TEST(PyTorchTest, RefusesASparseTensorThatExpandsItsIndices) {
  const auto expanded = [](const std::string& size, int rank) {
    return absl::StrReplaceAll(
        TensorPickle(),
        {{"K\2\x85K\1\x85", "(" + size + "t(" + Repeat("K\0"s, rank) + "t"}});
  };
  const std::string dense = Repeat("K\2", 24) + Repeat("K\1", 39);
  const auto file = OpenPickle(
      "ctorch._utils\n_rebuild_sparse_tensor\n(ctorch.serialization\n"
      "_get_layout\n\x8c\x10torch.sparse_coo\x85R(" +
      expanded("K\1K\1", 2) + expanded("K\1" + dense, 64) + "(K\1" + dense +
      "tttR");
  ABSL_ASSERT_OK(file);
  EXPECT_THAT(file->LoadSparse("", CpuDevice()),
              FailsWith("expands 8 bytes to 8589934592"));
}

TEST(PyTorchTest, WritesUnsortedCsrAsCoo) {
  const auto ints = [](const std::vector<int64_t>& values) {
    return AsArray(values, -1, CpuDevice()).value();
  };
  const auto csr = SparseTensor::Csr({2, 2}, ints({0, 0, 3}), ints({1, 0, 1}),
                                     ints({1, 2, 3}));
  const std::string path = MakeFolder() + "x.pt";
  ABSL_ASSERT_OK(
      WriteTensorFile(path, {.entries = {EntryFor("a", *csr)}},
                      {.sparse = [&](size_t) { return csr->Clone(); }}));
  const auto coo = OpenTensorFile(path)->LoadSparse("a", CpuDevice());
  ABSL_ASSERT_OK(coo);
  EXPECT_THAT(coo->indices().ToVector(),
              IsOkAndHolds(ElementsAre(1, 1, 1, 1, 0, 1)));
  EXPECT_THAT(coo->values().ToVector<int64_t>(),
              IsOkAndHolds(ElementsAre(1, 2, 3)));
}

TEST(PyTorchTest, ReadsTheWidestEmptyTensorThatItWrites) {
  const std::string path = MakeFolder() + "x.pt";
  const Shape shape = {0, INT64_MAX};
  ABSL_ASSERT_OK(SaveTensor(path, *Empty(shape, DType::kU8, CpuDevice())));
  EXPECT_EQ(LoadTensor(path, CpuDevice()).value().shape(), shape);
}

TEST(PyTorchTest, LoadsATensorsAttributes) {
  const std::string state = "}\x8c\3bar" + TensorPickle(1) + "s";
  const std::string parameter =
      "ctorch._utils\n_rebuild_parameter_with_state\n(" + TensorPickle() +
      "\x88}" + state + "tR";
  std::string call = absl::StrReplaceAll(
      TensorPickle(), {{"_tensor\n", "_tensor\nctorch\nTensor\n"}});
  call.pop_back();
  const std::string tensor =
      "ctorch._tensor\n_rebuild_from_type_v2\n(" + call + state + "tR";
  for (const std::string& pickle : {parameter, tensor}) {
    EXPECT_THAT(Dump(OpenPickle("}\x8c\1q" + pickle + "s")),
                IsOkAndHolds(
                    ElementsAre("q\ti16[2]\t61626364", "q.bar\ti16[1]\t6162")));
  }
}

TEST(PyTorchTest, NamesTheSparseLayoutsThatLoadAsCoo) {
  const auto file = OpenTensorFile(FixturePath("sparse.pt"));
  const std::string cases[][2] = {{"coo", ""},
                                  {"csr", ""},
                                  {"csc", "CSC"},
                                  {"bsr", "BSR"},
                                  {"hybrid", "hybrid COO"},
                                  {"batched_bsc", "batched BSC"}};
  for (const auto& [name, layout] : cases) {
    EXPECT_EQ(file->Find(name)->original_layout, layout);
  }
}

}  // namespace
}  // namespace strida::test
