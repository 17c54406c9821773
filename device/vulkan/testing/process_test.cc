// What reaches beyond one process: the disk cache, exit and fork.

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <functional>
#include <iterator>
#include <optional>
#include <string>
#include <string_view>
#include <thread>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "strida/device/vulkan/runtime/disk_cache.h"
#include "strida/device/vulkan/testing/fake_driver.h"
#include "strida/device/vulkan/testing/support.h"
#include "strida/device/vulkan/vulkan_device.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/eval.h"
#include "strida/tensor/memory.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/testing/matchers.h"

namespace strida::vulkan {
namespace {

namespace fs = std::filesystem;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::StartsWith;

constexpr std::string_view kCold = "sum 328350, compiled 4, exit 0";
constexpr std::string_view kWarm = "sum 328350, compiled 0, exit 0";

// Returns its output and its exit status.
std::string RunCommand(const std::string& command) {
  FILE* pipe =
      popen(command.c_str(), "r");  // NOLINT(bugprone-command-processor)
  std::string output(1000, '\0');
  output.resize(std::fread(output.data(), 1, output.size(), pipe));
  return absl::StrCat(output, ", exit ", pclose(pipe));
}

std::string RunClient(const std::string& cache,
                      std::string_view environment = "") {
  return RunCommand(
      absl::StrCat(environment, " device/vulkan/testing/client '", cache, "'"));
}

// The shaders that a new device compiles to get a sum right.
int64_t Compiles(const Options& options) {
  const Device gpu = OpenValidated(options);
  EXPECT_THAT(Ramp(2, gpu) + 1, TensorEq<float>({1, 2}));
  return CountersOf(gpu).shader_compiles;
}

// Each exit here is also with work in flight and a static tensor alive, on
// which other backends have crashed.
TEST(Process, TheSecondProcessCompilesNothing) {
  const std::string cache = ScratchDirectory("second") + "/not yet there";
  EXPECT_EQ(RunClient(cache), kCold);
  EXPECT_EQ(RunClient(cache), kWarm);
}

TEST(Process, TwoAtOnceShareACache) {
  const std::string cache = ScratchDirectory("shared");
  const auto run = [&] {
    const std::string output = RunClient(cache);
    EXPECT_THAT(output, StartsWith("sum 328350"));
    EXPECT_THAT(output, EndsWith("exit 0"));
  };
  std::thread other(run);
  run();
  other.join();
  EXPECT_EQ(RunClient(cache), kWarm);
}

TEST(Process, AForkedChildNeverHangsOnItsParentsDevice) {
  EXPECT_EQ(RunCommand("device/vulkan/testing/forking_client"),
            "exits: 0\ndrops: 0\nuses: 0\nreopens: 0\nparent: 1\n, exit 0");
}

TEST(Process, NoDriverIsAnErrorThatSaysSo) {
  EXPECT_THAT(RunClient("", absl::StrCat("VK_DRIVER_FILES='",
                                         ScratchDirectory("drivers"), "'")),
              HasSubstr("no Vulkan driver is installed"));
}

TEST(DiskCache, DamagedAndStaleFilesAreReplaced) {
  const Options options = {.cache_directory = ScratchDirectory("damaged")};
  ASSERT_EQ(Compiles(options), 2);
  const std::function<void(std::string&)> damages[] = {
      [](std::string& bytes) { bytes.clear(); },
      [](std::string& bytes) { bytes.resize(bytes.size() - 4); },
      [](std::string& bytes) { bytes[bytes.size() - 40] ^= 1; },
      // The key starts with the checksum of the shaders' files.
      [](std::string& bytes) { bytes[12] ^= 1; },
  };
  for (const auto& damage : damages) {
    for (const auto& entry : fs::directory_iterator(*options.cache_directory)) {
      std::string bytes(entry.file_size(), '\0');
      std::ifstream(entry.path()).read(bytes.data(), bytes.size());
      damage(bytes);
      std::ofstream(entry.path()) << bytes;
    }
    EXPECT_EQ(Compiles(options), 2);
  }
  EXPECT_EQ(Compiles(options), 0);
}

TEST(DiskCache, OneThatCannotBeWrittenIsHarmless) {
  // Permissions would not stop the superuser.
  const std::string file = ScratchDirectory("unwritable") + "/file";
  std::ofstream(file) << "not a folder";
  EXPECT_EQ(Compiles({.cache_directory = file + "/cache"}), 2);
}

TEST(DiskCache, AShippedOneIsReadAndNotWritten) {
  const std::string shipped = ScratchDirectory("shipped");
  const Options options = {.cache_directory = "",
                           .shipped_cache_directory = shipped};
  EXPECT_EQ(Compiles(options), 2);
  EXPECT_TRUE(fs::is_empty(shipped));
  Compiles({.cache_directory = shipped});
  EXPECT_EQ(Compiles(options), 0);
}

TEST(DiskCache, TheLeastRecentlyUsedGoWhenItIsFull) {
  constexpr int64_t kMaxBytes = 20'000;
  const Options options = {.cache_directory = ScratchDirectory("full")};
  const std::string value(1000, 'v');
  for (int i = 0; i < 100; ++i) {
    // As if each were from a short process, a minute after the last.
    internal::DiskCache cache(options, kMaxBytes);
    cache.Insert(absl::StrCat("key ", i), value);
    ASSERT_EQ(cache.Find("key 0"), value);
    int64_t total = 0;
    for (const auto& entry : fs::directory_iterator(*options.cache_directory)) {
      total += static_cast<int64_t>(entry.file_size());
      fs::last_write_time(entry,
                          entry.last_write_time() - std::chrono::minutes(1));
    }
    ASSERT_LE(total, kMaxBytes);
  }
  const internal::DiskCache cache(options);
  EXPECT_EQ(cache.Find("key 90"), value);
  EXPECT_EQ(cache.Find("key 70"), std::nullopt);
}

TEST(DiskCache, OnlyItsOwnFilesAreDeleted) {
  const fs::path folder = ScratchDirectory("others");
  const fs::path elsewhere = ScratchDirectory("elsewhere");
  internal::DiskCache({.cache_directory = elsewhere}).Insert("linked", "value");
  const fs::path linked = *fs::directory_iterator(elsewhere);
  fs::create_symlink(linked, folder / linked.filename());
  fs::create_directory(folder / "0123abcd-4");
  for (const char* name : {"notes.txt", "20240101-12", "00000000-0"}) {
    std::ofstream(folder / name) << std::string(5000, 'x');
  }
  // No entry fits.
  internal::DiskCache cache({.cache_directory = folder}, /*max_bytes=*/8);
  for (const char* key : {"first", "second"}) {
    cache.Insert(key, "value");
    EXPECT_EQ(cache.Find(key), std::nullopt);
  }
  EXPECT_EQ(std::distance(fs::directory_iterator(folder), {}), 5);
}

TEST(DiskCache, TheDriverGetsItsOwnCompiledFormBack) {
  const Options options = {.cache_directory = ScratchDirectory("driver")};
  FakeDriver driver;
  driver.compiled_form = std::string(100, 'x');
  Must(driver.Open(options));
  EXPECT_EQ(driver.given_compiled_form, "");
  Must(driver.Open(options));
  EXPECT_EQ(driver.given_compiled_form, driver.compiled_form);
}

}  // namespace

}  // namespace strida::vulkan
