// Each target's seeds, whole, cut short and changed, under caps on memory and
// time. Passing a cap ends the program.

#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <iterator>
#include <new>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/escaping.h"
#include "gtest/gtest.h"
#include "strida/tools/checks/fuzz/target.h"

// A limit on the address space would leave AddressSanitizer no room, so it
// keeps the cap itself.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" [[gnu::weak]] void __asan_init();
extern "C" const char* __asan_default_options() {
  return "max_allocation_size_mb=256:hard_rss_limit_mb=1024";
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace strida::fuzz {
namespace {

constexpr size_t kMaxBytes = size_t{256} << 20;  // For the whole process.
constexpr unsigned kMaxSeconds = 10;             // For one input.
constexpr int kChangesPerTarget = 10000;

Verdict CheckUnderCaps(const Target& target, std::string_view input,
                       unsigned seconds = kMaxSeconds) {
  if (&__asan_init == nullptr) {
    const rlimit limit = {kMaxBytes, kMaxBytes};
    EXPECT_EQ(setrlimit(RLIMIT_DATA, &limit), 0);
    // GoogleTest would catch std::bad_alloc, and go on.
    std::set_new_handler([] {
      std::fputs("an allocation passed the cap\n", stderr);
      std::abort();
    });
  }
  alarm(seconds);
  const Verdict verdict = target.check(input);
  alarm(0);
  return verdict;
}

TEST(CapsDeathTest, EndAParserThatPassesThem) {
  const Target greedy = {.check = [](std::string_view) -> Verdict {
    return std::string(kMaxBytes + 1, 'x').ends_with('x');
  }};
  EXPECT_DEATH(CheckUnderCaps(greedy, "").IgnoreError(), "alloc");
  const Target endless = {
      .check = [](std::string_view) -> Verdict { return pause() == 0; }};
  EXPECT_EXIT(CheckUnderCaps(endless, "", 1).IgnoreError(),
              testing::KilledBySignal(SIGALRM), "");
}

class DamageTest : public testing::TestWithParam<const Target*> {
 protected:
  void Check(std::string_view input) {
    const Verdict verdict = CheckUnderCaps(*GetParam(), input);
    ASSERT_TRUE(verdict.ok())
        << verdict.status() << "\nfor the input " << absl::CHexEscape(input);
    ++(*verdict ? accepted_ : refused_);
  }

  const std::vector<std::string> seeds_ = GetParam()->seeds();
  size_t accepted_ = 0;
  size_t refused_ = 0;
};

// Some seeds are refused on purpose, as for a type that strida only lists.
TEST_P(DamageTest, Seeds) {
  for (const std::string& seed : seeds_) {
    ASSERT_FALSE(seed.empty());
    Check(seed);
  }
  EXPECT_GT(accepted_, refused_);
}

TEST_P(DamageTest, EveryTruncation) {
  for (const std::string_view seed : seeds_) {
    for (size_t size = 0; size < seed.size() && !HasFailure(); ++size) {
      Check(seed.substr(0, size));
    }
  }
  EXPECT_GT(refused_, accepted_);
}

TEST_P(DamageTest, SeededChanges) {
  std::mt19937 random(8);
  for (int i = 0; i < kChangesPerTarget && !HasFailure(); ++i) {
    std::string input = seeds_[i % seeds_.size()];
    if (GetParam()->mutate != nullptr && random() % 2 == 0) {
      Check(GetParam()->mutate(input, random()));
      continue;
    }
    for (uint32_t count = 1 + (random() % 3); count > 0; --count) {
      char& byte = input[random() % input.size()];
      const int values[] = {0, 0xFF, byte + 1, byte - 1,
                            static_cast<int>(random())};
      byte = static_cast<char>(values[random() % std::size(values)]);
    }
    Check(input);
  }
  EXPECT_GT(accepted_, kChangesPerTarget / 100);
  EXPECT_GT(refused_, kChangesPerTarget / 100);
}

std::vector<const Target*> AllTargets() {
  std::vector<const Target*> targets;
  for (const Target& target : Targets()) targets.push_back(&target);
  return targets;
}

INSTANTIATE_TEST_SUITE_P(, DamageTest, testing::ValuesIn(AllTargets()),
                         [](const auto& info) {
                           return std::string(info.param->name);
                         });

}  // namespace
}  // namespace strida::fuzz
