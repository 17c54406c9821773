// The same expectations on every system.

#include "strida/tensor/core/os/file.h"

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "strida/tensor/core/os/path.h"

namespace strida::os {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;
using ::testing::EndsWith;
using ::testing::IsEmpty;

constexpr bool kIsWindows = !kDriveMarks.empty();

absl::Status Save(const std::string& path, std::string_view bytes) {
  const auto file = ReplacementFile::Create(path);
  if (!file.ok()) return file.status();
  const absl::Status status = (*file)->Write(0, bytes);
  return status.ok() ? (*file)->Commit() : status;
}

// The file's bytes, or else the error.
std::string Load(const std::string& path) {
  const auto file = ReadableFile::Open(path);
  return file.ok() ? std::string((*file)->mapped()) : file.status().ToString();
}

class FileTest : public testing::Test {
 protected:
  void SetUp() override {
    fs::remove_all(folder_);
    ASSERT_EQ(CreateFolders(folder_), kOk);
  }
  std::vector<std::string> Names() const { return ListFolder(folder_).value(); }

  const absl::Status kOk;
  const std::string folder_ =
      testing::TempDir() +
      testing::UnitTest::GetInstance()->current_test_info()->name() + "/";
  const std::string path_ = folder_ + "file";
};

TEST_F(FileTest, AppearsOnlyOnCommit) {
  auto file = ReplacementFile::Create(path_).value();
  ASSERT_EQ(file->Write(3, "def"), kOk);
  ASSERT_EQ(file->Write(0, "abc"), kOk);
  EXPECT_FALSE(Exists(path_));
  ASSERT_EQ(file->Commit(), kOk);
  EXPECT_EQ(Load(path_), "abcdef");
  EXPECT_THAT(Names(), ElementsAre("file"));
}

TEST_F(FileTest, ReplacesAllOrNothing) {
  ASSERT_EQ(Save(path_, "the old one"), kOk);
  ASSERT_EQ(ReplacementFile::Create(path_).value()->Write(0, "dropped"), kOk);
  EXPECT_EQ(Load(path_), "the old one");
  ASSERT_EQ(Save(path_, "new"), kOk);
  EXPECT_EQ(Load(path_), "new");
  EXPECT_THAT(Names(), ElementsAre("file"));
}

TEST_F(FileTest, AReaderKeepsTheFileThatItOpened) {
  ASSERT_EQ(Save(path_, "old"), kOk);
  auto reader = ReadableFile::Open(path_).value();
  const absl::Status replaced = Save(path_, "new");
  EXPECT_TRUE(replaced.ok() || kIsWindows) << replaced;
  EXPECT_EQ(Load(path_), replaced.ok() ? "new" : "old");
  EXPECT_THAT(Names(), ElementsAre("file"));

  const std::string_view mapped = reader->mapped();
  const std::shared_ptr<const void> mapping = reader->mapping();
  reader.reset();
  EXPECT_EQ(mapped, "old");
}

TEST_F(FileTest, ReadsFromManyThreads) {
  std::string bytes(1 << 18, '\0');
  for (size_t i = 0; i < bytes.size(); ++i) {
    bytes[i] = static_cast<char>(i % 251);
  }
  ASSERT_EQ(Save(path_, bytes), kOk);
  const auto file = ReadableFile::Open(path_).value();
  std::vector<std::thread> threads(4);
  for (size_t first = 0; first < threads.size(); ++first) {
    threads[first] = std::thread([&, first] {
      std::string part(1000, '\0');
      for (size_t at = first; at + part.size() < bytes.size(); at += 4099) {
        ASSERT_EQ(file->Read(at, part.size(), part.data()), kOk);
        ASSERT_EQ(part, bytes.substr(at, part.size()));
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
}

TEST_F(FileTest, ReachesPastFourGibibytes) {
  constexpr uint64_t kOffset = (uint64_t{1} << 32) + 5;
  const auto writer = ReplacementFile::Create(path_).value();
  ASSERT_EQ(writer->Write(kOffset, "far"), kOk);
  ASSERT_EQ(writer->Commit(), kOk);
  const auto file = ReadableFile::Open(path_).value();
  EXPECT_EQ(file->mapped().substr(kOffset), "far");
  std::string part(3, '\0');
  ASSERT_EQ(file->Read(kOffset, 3, part.data()), kOk);
  EXPECT_EQ(part, "far");
  EXPECT_EQ(file->Read(kOffset + 1, 3, part.data()).code(),
            absl::StatusCode::kDataLoss);
}

TEST_F(FileTest, TakesAnEmptyFile) {
  ASSERT_EQ(Save(path_, ""), kOk);
  EXPECT_EQ(Load(path_), "");
  ASSERT_EQ(RemoveFile(path_), kOk);
  EXPECT_THAT(Names(), IsEmpty());
}

TEST_F(FileTest, NamesTheCause) {
  EXPECT_EQ(Load(path_), "NOT_FOUND: cannot open: No such file or directory");
  EXPECT_EQ(Load(""), Load(path_));
  EXPECT_EQ(Load(folder_), "INVALID_ARGUMENT: is a folder, not a file");
  EXPECT_EQ(Save(folder_, "").ToString(), Load(folder_));
  const std::string device = kIsWindows ? "NUL" : "/dev/null";
  EXPECT_EQ(Load(device), "INVALID_ARGUMENT: is not a regular file");
  EXPECT_EQ(Save(path_ + "/file", "").ToString(),
            "NOT_FOUND: cannot create: No such file or directory");
  EXPECT_TRUE(absl::IsNotFound(RemoveFile(path_)));
  EXPECT_TRUE(absl::IsNotFound(ListFolder(path_).status()));
  ASSERT_EQ(Save(path_, ""), kOk);
  EXPECT_FALSE(CreateFolders(path_).ok());
}

TEST_F(FileTest, TakesLongPathsInAnyScript) {
  const std::string name = "poids é 重み 🙂";
  const std::string part = std::string(150, 'x') + "/";
  const std::string deep = folder_ + part + part + name + "/";
  ASSERT_EQ(CreateFolders(deep), kOk);
  ASSERT_EQ(CreateFolders(deep), kOk);
  ASSERT_EQ(Save(deep + name, "bytes"), kOk);
  EXPECT_THAT(ListFolder(deep).value(), ElementsAre(name));
  const std::string real = RealPath(deep + "../" + name + "/./" + name).value();
  EXPECT_THAT(real, EndsWith(part + name + "/" + name));
  EXPECT_FALSE(IsRelative(real));
  EXPECT_EQ(Load(real), "bytes");
}

TEST_F(FileTest, ReplacesWhatALinkLeadsToAndKeepsItsPermissions) {
  if (kIsWindows) GTEST_SKIP() << "making a link needs a privilege";
  constexpr fs::perms kPrivate = fs::perms::owner_read | fs::perms::owner_write;
  ASSERT_EQ(Save(path_, "old"), kOk);
  fs::permissions(path_, kPrivate);
  fs::create_symlink("file", folder_ + "link");
  ASSERT_EQ(Save(folder_ + "link", "new"), kOk);
  EXPECT_EQ(Load(path_), "new");
  EXPECT_EQ(fs::status(path_).permissions(), kPrivate);
  ASSERT_EQ(RemoveFile(path_), kOk);
  EXPECT_TRUE(Exists(folder_ + "link"));
}

TEST_F(FileTest, WindowsRefusesANameThatIsNotUtf8) {
  if (!kIsWindows) GTEST_SKIP();
  EXPECT_EQ(Save(path_ + "\xE9", "").message(), "the name is not UTF-8");
}

TEST(PathTest, KnowsThisSystemsSeparatorsAndDrives) {
  EXPECT_EQ(Folder("a/b/c"), "a/b/");
  EXPECT_EQ(Folder("c"), "");
  EXPECT_EQ(Folder("a/b\\c"), kIsWindows ? "a/b\\" : "a/");
  EXPECT_EQ(Folder("C:c"), kIsWindows ? "C:" : "");
  EXPECT_TRUE(IsRelative("a/b"));
  EXPECT_FALSE(IsRelative("/a"));
  for (const char* path : {"\\a", "C:a", "C:/a", "\\\\server\\a", "a:stream"}) {
    EXPECT_EQ(IsRelative(path), !kIsWindows) << path;
  }
}

}  // namespace
}  // namespace strida::os
