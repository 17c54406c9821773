// Shell scripts stand in for the peers.

#include "strida/tools/gpu_kit/peers.h"

#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/status_matchers.h"
#include "absl/time/time.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "strida/tools/gpu_kit/process.h"

namespace strida::gpu_kit {
namespace {

using ::absl_testing::IsOkAndHolds;
using ::absl_testing::StatusIs;
using ::testing::_;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

std::string Script(std::string_view body) {
  const std::string path = testing::TempDir() + "/peer";
  std::ofstream(path) << "#!/bin/sh\n" << body << "\n";
  std::filesystem::permissions(path, std::filesystem::perms::owner_all);
  return path;
}

TEST(Process, GivesUpOnASilentChild) {
  const auto child = Process::Start({"cat"});
  ABSL_ASSERT_OK(child);
  EXPECT_THAT((*child)->ReadLine(absl::Milliseconds(20)),
              StatusIs(absl::StatusCode::kDeadlineExceeded));
}

TEST(Torch, SaysWhyItDoesNotRun) {
  EXPECT_THAT(Torch("/no/python", "", "cuda").description(),
              HasSubstr("not run: cannot start /no/python"));
  Torch torch(Script("echo '! no module'"), "", "cuda");
  EXPECT_EQ(torch.description(), "not run: no module");
  EXPECT_THAT(torch.Time("add", 0), IsOkAndHolds(IsEmpty()));
}

TEST(Torch, OutlivesAnErrorButNotItsEnd) {
  Torch torch(Script("echo \"on $3\"; read -r x; echo '! out of memory'\n"
                     "read -r threads name; echo \"$threads 0.5\""),
              "script", "cuda");
  EXPECT_EQ(torch.description(), "on cuda");
  EXPECT_THAT(torch.Time("add", 0), StatusIs(_, "out of memory"));
  EXPECT_THAT(torch.Time("add", 4), IsOkAndHolds(ElementsAre(4, 0.5)));
  EXPECT_THAT(torch.Time("add", 0), StatusIs(absl::StatusCode::kUnavailable));
  EXPECT_THAT(torch.Time("add", 0), IsOkAndHolds(IsEmpty()));
}

TEST(LlamaCpp, TakesTheBestSample) {
  const auto times = TimeLlamaCpp(
      Script(R"(echo '{"build_commit": "abc", "backends": "Vulkan",)"
             R"( "gpu_info": "Card", "samples_ns": [750000000, 500000000]}')"),
      "model", 8, 2);
  ABSL_ASSERT_OK(times);
  EXPECT_EQ(times->description, "abc with Vulkan on Card");
  EXPECT_TRUE(times->is_on_vulkan);
  EXPECT_THAT(times->seconds, ElementsAre(0.5, 0.5));
  EXPECT_THAT(TimeLlamaCpp(Script("echo usage"), "model", 8, 2),
              StatusIs(_, "usage"));
}

}  // namespace
}  // namespace strida::gpu_kit
