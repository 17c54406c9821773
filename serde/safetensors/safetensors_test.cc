#include <sys/resource.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status_matchers.h"
#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/serde/bytes/little_endian.h"
#include "strida/serde/tensor_file.h"
#include "strida/serde/testing/errors.h"
#include "strida/serde/testing/fixtures.h"
#include "strida/tensor/memory.h"

namespace strida::test {
namespace {

namespace fs = std::filesystem;
using ::absl_testing::IsOkAndHolds;
using ::testing::ElementsAre;
using ::testing::Field;
using ::testing::Pair;

constexpr char kIndex[] = "model.safetensors.index.json";
constexpr char kFirstShard[] = "model-00001-of-00002.safetensors";
constexpr char kSecondShard[] = "model-00002-of-00002.safetensors";

absl::StatusOr<TensorFile> OpenHeader(std::string_view json) {
  return OpenBytes(
      absl::StrCat(internal::LittleEndian(json.size(), 8), json, "abcd"),
      "x.safetensors");
}

std::string Item(std::string_view name, std::string_view shape,
                 std::string_view offsets, std::string_view dtype = "I16") {
  return absl::StrCat("\"", name, R"(":{"dtype":")", dtype, R"(","shape":)",
                      shape, R"(,"data_offsets":)", offsets, "}");
}

TEST(SafetensorsTest, WritesTheReferenceBytes) {
  const auto file = OpenTensorFile(FixturePath("dtypes.safetensors"));
  EXPECT_THAT(file->metadata(), ElementsAre(Pair("note", "line\n\x01")));
  EXPECT_THAT(Rewrite(*file, "x.safetensors"),
              IsOkAndHolds(FixtureBytes("dtypes.safetensors")));
}

TEST(SafetensorsTest, ReadsWhatTheReferenceTolerates) {
  for (const char* padding : {"", "\n"}) {  // One of them misaligns the data.
    EXPECT_THAT(Dump(OpenHeader(absl::StrCat(
                    R"( {"__metadata__":null,)", Item("b", "[]", "[2,4]"), ",",
                    Item("a", "[1]", "[0,2]"), "}", padding))),
                IsOkAndHolds(ElementsAre("a\ti16[1]\t6162", "b\ti16[]\t6364")));
  }
  EXPECT_EQ(OpenHeader("{" + Item("a", "[2]", "[0,4]", "NEW") + "}")
                ->entries()[0]
                .TypeString(),
            "NEW[2]");
}

TEST(SafetensorsTest, RefusesInconsistentHeaders) {
  const std::string cases[][2] = {
      {Item("a", "[3]", "[0,4]"),
       "tensor 'a': i16[3] takes 6 bytes, but the data has 4"},
      {Item("a", "[3]", "[0,6]"), "tensor 'a': truncated"},
      {Item("a", "[1]", "[0,2]"), "2 bytes follow"},
      {Item("a", "[1]", "[2,4]"), "starts at 2"},
      {Item("a", "[2]", "[0,4]") + "," + Item("b", "[2]", "[0,4]"),
       "starts at 0"},
      {Item("a", "[1]", "[0,2]") + "," + Item("a", "[1]", "[2,4]"),
       "two tensors are named 'a'"},
      {Item("a", "[2.0]", "[0,4]"), "shape holds '2.0'"},
      {Item("a", "[4294967296,4294967296]", "[0,0]"),
       "[4294967296,4294967296]"},
      {Item("a", "[2]", "[4,0]"), "not a start and an end"},
      {R"("__metadata__":{"k":1})", "the value of 'k' is not a string"},
      {"\"a\":" + std::string(1000, '[') + std::string(1000, ']'), "too deep"},
  };
  for (const auto& [items, message] : cases) {
    EXPECT_THAT(OpenHeader("{" + items + "}"), FailsWith(message));
  }
}

TEST(ShardsTest, ReadsAndWritesAsHuggingFaceDoes) {
  const auto file = OpenTensorFile(FixturePath(kIndex));
  ASSERT_THAT(Dump(file), IsOkAndHolds(ExpectedDump(kIndex)));
  const std::string folder = MakeFolder();
  ABSL_ASSERT_OK(WriteTensorFile(folder + kIndex, file->contents(),
                                 file->AsSource(CpuDevice()),
                                 {.max_shard_bytes = 20}));
  for (const char* name : {kIndex, kFirstShard, kSecondShard}) {
    EXPECT_EQ(ReadFile(folder + name), FixtureBytes(name));
  }
}

TEST(ShardsTest, FollowsTheLinksOfHuggingFacesCache) {
  const std::string folder = MakeFolder();
  fs::create_directory(folder + "blobs");
  fs::create_directory(folder + "snapshot");
  int hash = 0;
  for (const char* name : {kIndex, kFirstShard, kSecondShard}) {
    WriteFile(absl::StrCat(folder, "blobs/", ++hash), FixtureBytes(name));
    fs::create_symlink(absl::StrCat("../blobs/", hash),
                       folder + "snapshot/" + name);
  }
  EXPECT_THAT(Dump(OpenTensorFile(folder + "snapshot/" + kIndex)),
              IsOkAndHolds(ExpectedDump(kIndex)));
}

// A repository in a cache whose large files are in the store that all share.
class HubCacheTest : public testing::Test {
 protected:
  HubCacheTest() {
    for (const std::string& folder :
         {snapshot_, repository_ + "blobs", cache_ + "blobs/aa",
          cache_ + "blobs/bb"}) {
      fs::create_directories(folder);
    }
  }
  void Put(const char* name, char digit, bool is_shared) const {
    const std::string hash(64, digit);
    const std::string blob = absl::StrCat(repository_, "blobs/", hash);
    fs::remove(blob);
    fs::remove(snapshot_ + name);
    if (is_shared) {
      fs::create_symlink(
          absl::StrCat("../../blobs/", hash.substr(0, 2), "/", hash), blob);
    }
    WriteFile(blob, FixtureBytes(name));
    fs::create_symlink("../../../blobs/" + hash, snapshot_ + name);
  }

  const std::string outside_ = MakeFolder();
  const std::string cache_ = outside_ + "hub/";
  const std::string repository_ = cache_ + "models--org--name/";
  const std::string snapshot_ = repository_ + "snapshots/0123/sub/";
};

TEST_F(HubCacheTest, OpensWhereverEachFileIs) {
  Put(kSecondShard, 'c', false);
  for (const bool is_index_shared : {false, true}) {
    for (const bool is_shard_shared : {false, true}) {
      Put(kIndex, 'a', is_index_shared);
      Put(kFirstShard, 'b', is_shard_shared);
      EXPECT_THAT(Dump(OpenTensorFile(snapshot_ + kIndex)),
                  IsOkAndHolds(ExpectedDump(kIndex)));
    }
  }
  // Through the user's own links, and with an index that has been edited.
  Put(kIndex, 'a', false);
  fs::create_directory(outside_ + "mine");
  for (const char* name : {kIndex, kFirstShard, kSecondShard}) {
    fs::create_symlink(snapshot_ + name, outside_ + "mine/" + name);
  }
  ABSL_EXPECT_OK(OpenTensorFile(outside_ + "mine/" + kIndex));
  fs::remove(snapshot_ + kIndex);
  WriteFile(snapshot_ + kIndex, FixtureBytes(kIndex));
  ABSL_EXPECT_OK(OpenTensorFile(snapshot_ + kIndex));
}

TEST_F(HubCacheTest, FollowsNoOtherLink) {
  Put(kIndex, 'a', false);
  Put(kSecondShard, 'c', false);
  for (const fs::path target :
       {outside_ + "token", outside_ + "blobs/bb/bb",
        cache_ + "blobs/bb/bb.refs", cache_ + "blobs/bb1/bb",
        cache_ + "models--org--other/blobs/bb", repository_ + "refs/bb"}) {
    fs::create_directories(target.parent_path());
    WriteFile(target, FixtureBytes(kFirstShard));
    fs::remove(snapshot_ + kFirstShard);
    fs::create_symlink(target, snapshot_ + kFirstShard);
    EXPECT_THAT(OpenTensorFile(snapshot_ + kIndex), FailsWith("through a link"))
        << target;
  }
  WriteFile(repository_ + "blobs/" + std::string(64, 'a'),
            R"({"weight_map": {"a": "../../../../blobs/bb/bb"}})");
  WriteFile(cache_ + "blobs/bb/bb", FixtureBytes(kFirstShard));
  EXPECT_THAT(OpenTensorFile(snapshot_ + kIndex),
              FailsWith("leaves the file's folder"));
}

TEST(ShardsTest, ListsMetadataThatItDoesNotCarry) {
  const std::string folder = MakeFolder();
  const Tensor<> one = AsArray<float>({1}, -1, CpuDevice()).value();
  for (const std::string name : {"a", "b"}) {
    ABSL_ASSERT_OK(WriteTensorFile(
        folder + name,
        {{EntryFor(name, one)}, {{"format", "pt"}, {"rank", name}}},
        {.dense = [&](size_t) { return one.View(); }},
        {.format = "safetensors"}));
  }
  WriteFile(folder + kIndex, R"({"metadata": {"total_size": 8, "head": "a"},
                                 "weight_map": {"a": "a", "b": "b"}})");
  const TensorFile file = OpenTensorFile(folder + kIndex).value();
  EXPECT_THAT(file.skipped(), ElementsAre(Field(&SkippedValue::name, "head"),
                                          Field(&SkippedValue::name, "rank")));
  EXPECT_THAT(file.sibling_paths(), ElementsAre(folder + "a", folder + "b"));
}

TEST(ShardsTest, StaysInsideItsFolder) {
  const std::string outside = MakeFolder();
  const std::string folder = outside + "model/";
  fs::create_directory(folder);
  WriteFile(outside + "shard", FixtureBytes(kFirstShard));
  WriteFile(folder + "a..b", FixtureBytes(kFirstShard));
  WriteFile(folder + "other", FixtureBytes(kSecondShard));
  WriteFile(folder + "torch.bin", FixtureBytes("views.pt"));
  fs::create_symlink("../shard", folder + "link");
  const auto open = [&](std::string_view shard, std::string_view name = "a") {
    WriteFile(folder + kIndex,
              absl::StrCat("\xEF\xBB\xBF{\r\n\"weight_map\": {\"", name,
                           "\": \"", shard, "\"}}"));
    return OpenTensorFile(folder + kIndex);
  };
  ABSL_EXPECT_OK(open("./a..b"));
  EXPECT_EQ(open("torch.bin", "row")->skipped().size(), 8);
  EXPECT_THAT(open("../shard"), FailsWith("leaves the file's folder"));
  EXPECT_THAT(open(outside + "shard"), FailsWith("leaves the file's folder"));
  EXPECT_THAT(open("link"), FailsWith("through a link"));
  EXPECT_THAT(open(R"(./a..b", "b": "a..b)"), FailsWith("another name"));
  EXPECT_THAT(open("missing"), FailsWith("cannot open"));
  EXPECT_THAT(
      open("other"),
      FailsWith("shard 'other': the index puts 'a' here, but it is missing"));
  EXPECT_THAT(open(kIndex), FailsWith("shard 'model.safetensors.index.json'"));
}

class RewriteShardsTest : public testing::Test {
 protected:
  // Writes `count` shards of one byte, `value`. Past `fail_at` there is no
  // data.
  absl::Status Save(const std::string& index, size_t count, uint8_t value,
                    size_t fail_at = SIZE_MAX) const {
    FileContents contents;
    for (size_t i = 0; i < count; ++i) {
      contents.entries.push_back({.name = absl::StrCat("t", i), .shape = {1}});
    }
    const auto data = [&](size_t i) -> absl::StatusOr<TensorView<>> {
      if (i == fail_at) return absl::DataLossError("no data");
      return AsArray(std::vector{value}, -1, CpuDevice())->View();
    };
    return WriteTensorFile(folder_ + index, contents, {.dense = data},
                           {.max_shard_bytes = 1, .old_files = old_files_});
  }
  int Value(const std::string& index, std::string_view name = "t0") const {
    return OpenTensorFile(folder_ + index)
        .value()
        .Load(name, CpuDevice())
        .value()
        .At<uint8_t>({0})
        .value();
  }
  std::vector<std::string> Files() const {
    std::vector<std::string> names;
    for (const auto& file : fs::directory_iterator(folder_))
      names.push_back(file.path().filename());
    std::ranges::sort(names);
    return names;
  }

  const std::string folder_ = MakeFolder();
  OldFileOptions old_files_;
};

TEST_F(RewriteShardsTest, LeavesOldShardsAndTellsOfAll) {
  testing::internal::CaptureStderr();
  ABSL_EXPECT_OK(Save("m.index.json", 2, 1));
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
  testing::internal::CaptureStderr();
  ABSL_EXPECT_OK(Save("m.index.json", 1, 2));
  EXPECT_THAT(testing::internal::GetCapturedStderr(),
              testing::HasSubstr("m-00002-of-00002.safetensors"));

  std::vector<std::string> left;
  old_files_.on_left = [&](const auto& paths) { left = paths; };
  ABSL_ASSERT_OK(Save("m.index.json", 1, 3));
  EXPECT_THAT(left, ElementsAre(folder_ + "m-00001-of-00001.safetensors",
                                folder_ + "m-00001-of-00002.safetensors",
                                folder_ + "m-00002-of-00002.safetensors"));

  for (const char* name : {"m-best.safetensors", "m-1-of-2.safetensors"}) {
    WriteFile(folder_ + name, "the user's");
  }
  old_files_.remove = true;
  EXPECT_THAT(Save("m.index.json", 1, 4, 0), FailsWith("no data"));
  EXPECT_EQ(Files().size(), 7);
  ABSL_ASSERT_OK(Save("m.index.json", 1, 4));
  EXPECT_THAT(Files(), ElementsAre("m-00001-of-00001.2.safetensors",
                                   "m-1-of-2.safetensors", "m-best.safetensors",
                                   "m.index.json"));
}

TEST_F(RewriteShardsTest, ReplacesNoShardAndRemovesOnlyItsOwn) {
  old_files_.remove = true;
  ABSL_ASSERT_OK(Save("m.safetensors.index.json", 1, 1));
  ABSL_ASSERT_OK(Save("m.index.json", 1, 2));
  EXPECT_EQ(Value("m.safetensors.index.json"), 1);
  EXPECT_EQ(Value("m.index.json"), 2);
  ABSL_ASSERT_OK(Save("m.index.json", 1, 3));
  EXPECT_EQ(Value("m.index.json"), 3);
  EXPECT_THAT(Files(), ElementsAre("m-00001-of-00001.2.safetensors",
                                   "m-00001-of-00001.safetensors",
                                   "m.index.json", "m.safetensors.index.json"));
  fs::copy(folder_ + "m.index.json", folder_ + "backup");
  ABSL_ASSERT_OK(Save("m.index.json", 1, 4));
  EXPECT_EQ(Value("backup"), 3);
}

TEST_F(RewriteShardsTest, TakesMoreShardsThanItMayOpen) {
  rlimit before = {};
  ASSERT_EQ(getrlimit(RLIMIT_NOFILE, &before), 0);
  const rlimit low = {64, before.rlim_max};
  ASSERT_EQ(setrlimit(RLIMIT_NOFILE, &low), 0);
  ABSL_EXPECT_OK(Save(kIndex, 100, 7));
  EXPECT_THAT(Save(kIndex, 100, 8, 90), FailsWith("no data"));
  EXPECT_EQ(Value(kIndex, "t99"), 7);
  EXPECT_EQ(Files().size(), 101);
  EXPECT_EQ(setrlimit(RLIMIT_NOFILE, &before), 0);
}

TEST_F(RewriteShardsTest, RefusesALinkIntoAnotherFolder) {
  ABSL_ASSERT_OK(Save(kIndex, 1, 1));
  fs::create_directory(folder_ + "sub");
  fs::create_symlink(folder_ + kIndex, folder_ + "sub/m.index.json");
  EXPECT_THAT(Save("sub/m.index.json", 1, 2),
              FailsWith("a link into another folder"));
  EXPECT_EQ(Value(kIndex), 1);
}

}  // namespace
}  // namespace strida::test
