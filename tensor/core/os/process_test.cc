// Memory, threads, libraries and surroundings, on every system.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <optional>
#include <string>
#include <thread>

#include "absl/status/status.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "strida/tensor/core/os/caches.h"
#include "strida/tensor/core/os/environment.h"
#include "strida/tensor/core/os/pages.h"
#include "strida/tensor/core/os/shared_library.h"
#include "strida/tensor/core/os/terminal.h"
#include "strida/tensor/core/os/threads.h"

namespace strida::os {
namespace {

using ::testing::HasSubstr;

#if defined(_WIN32)
constexpr const char* kMathLibrary = "msvcrt.dll";
#elif defined(__APPLE__)
constexpr const char* kMathLibrary = "libSystem.B.dylib";
#else
constexpr const char* kMathLibrary = "libm.so.6";
#endif

TEST(PagesTest, AreAlignedAndWritable) {
  for (const size_t size : {size_t{1}, kHugePageSize, 3 * kHugePageSize + 1}) {
    std::byte* pages = AllocatePages(size);
    ASSERT_NE(pages, nullptr);
    EXPECT_EQ(reinterpret_cast<uintptr_t>(pages) % kHugePageSize, 0);
    std::fill_n(pages, size, std::byte{7});
    EXPECT_EQ(pages[size - 1], std::byte{7});
    FreePages(pages, size);
  }
}

TEST(PagesTest, TooManyAreRefused) {
  EXPECT_EQ(AllocatePages(SIZE_MAX), nullptr);
  EXPECT_EQ(AllocatePages(size_t{1} << 62), nullptr);
}

TEST(ThreadTest, RunsElsewhereAndIsJoined) {
  std::optional<std::thread::id> id;
  ASSERT_NE(Thread::Start([&] { id = std::this_thread::get_id(); }), nullptr);
  ASSERT_TRUE(id.has_value());
  EXPECT_NE(id, std::this_thread::get_id());
}

TEST(ProcessorTest, CountAndCacheArePlausible) {
  EXPECT_GE(AvailableProcessors(), 1);
  EXPECT_LE(AvailableProcessors(), std::thread::hardware_concurrency());
  for (const int level : {2, 3}) {
    const int64_t bytes = CacheSize(level);
    EXPECT_TRUE(bytes == 0 || (bytes >= 16 << 10 && bytes % 1024 == 0))
        << bytes;
  }
  EXPECT_EQ(CacheSize(9), 0);
}

TEST(SharedLibraryTest, FindsAFunctionOrSaysWhatIsMissing) {
  void* cosine = LoadSymbol(kMathLibrary, "cos").value();
  EXPECT_EQ(reinterpret_cast<double (*)(double)>(cosine)(0), 1);
  for (const absl::Status& status :
       {LoadSymbol("strida_absent", "cos").status(),
        LoadSymbol(kMathLibrary, "strida_absent").status()}) {
    EXPECT_TRUE(absl::IsNotFound(status));
    EXPECT_THAT(status.ToString(), HasSubstr("strida_absent"));
  }
}

TEST(TerminalTest, AFileIsNone) {
  std::FILE* file = std::fopen((testing::TempDir() + "output").c_str(), "w");
  ASSERT_NE(file, nullptr);
  EXPECT_EQ(TerminalWidth(file), 0);
  std::fclose(file);
}

TEST(EnvironmentTest, GivesTheCacheFolderInUtf8) {
  EXPECT_EQ(EnvironmentVariable("STRIDA_ABSENT"), std::nullopt);
#ifdef _WIN32
  _wputenv_s(L"LOCALAPPDATA", L"/\u91CD");
#else
  setenv("XDG_CACHE_HOME", "", /*overwrite=*/1);
  setenv("HOME", "/home", /*overwrite=*/1);
  EXPECT_THAT(UserCacheFolder(), testing::StartsWith("/home/"));
  setenv("XDG_CACHE_HOME", "/重", /*overwrite=*/1);
#endif
  EXPECT_EQ(UserCacheFolder(), "/重");
}

}  // namespace
}  // namespace strida::os
