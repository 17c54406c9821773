// Runs each test of rank_test.cc as a job of its own, since MPI starts once.

#include <sys/wait.h>

#include <cstdio>
#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace strida::distributed {
namespace {

using ::testing::HasSubstr;

constexpr int kTimedOut = 124;

struct Job {
  int status;
  std::string output;
};

Job RunJob(int ranks, std::string_view test) {
  const std::string command = absl::StrCat(
      "env -u XML_OUTPUT_FILE -u TEST_PREMATURE_EXIT_FILE timeout 30 "
      "\"$MPIEXEC\" -n ",
      ranks, " tensor/distributed/rank_test --gtest_filter=Rank.", test,
      " 2>&1");
  // NOLINTNEXTLINE(*-command-processor): the command is this test's own.
  std::FILE* pipe = popen(command.c_str(), "r");
  if (pipe == nullptr) return {-1, "cannot start a shell"};
  std::string output;
  for (int c = 0; (c = std::fgetc(pipe)) != EOF;)
    output += static_cast<char>(c);
  const int status = pclose(pipe);
  return {WEXITSTATUS(status), output};
}

void ExpectPasses(int ranks, std::string_view test) {
  const auto [status, output] = RunJob(ranks, test);
  EXPECT_EQ(status, 0) << output;
  EXPECT_THAT(output, HasSubstr("[  PASSED  ] 1 test."));
}

TEST(World, SumsBroadcastsAndGathers) {
  for (const int ranks : {1, 2, 3}) ExpectPasses(ranks, "Exchanges");
}

TEST(World, HalfBatchesTrainAsTheWholeOneDoes) { ExpectPasses(2, "Trains"); }

TEST(World, DisagreementIsAnErrorEverywhere) { ExpectPasses(2, "Disagrees"); }

TEST(World, ARankThatLeavesIsAnErrorForTheRest) { ExpectPasses(3, "Leaves"); }

TEST(World, ARankThatDiesEndsTheJob) {
  for (const std::string_view test : {"IsKilled", "Exits"}) {
    const auto [status, output] = RunJob(2, test);
    EXPECT_NE(status, 0) << output;
    EXPECT_NE(status, kTimedOut) << output;
  }
}

}  // namespace
}  // namespace strida::distributed
