// On trees of files that are laid out as Linux lays out /proc and /sys.

#include "strida/tensor/core/os/cpu_quota.h"

#include <cstdint>
#include <fstream>
#include <map>
#include <optional>
#include <string>

#include "absl/strings/str_cat.h"
#include "gtest/gtest.h"
#include "strida/tensor/core/os/file.h"
#include "strida/tensor/core/os/path.h"

namespace strida::os {
namespace {

// `groups` has the files under /sys/fs/cgroup.
std::optional<int64_t> QuotaOf(
    const std::string& membership, const std::string& mounts,
    const std::map<std::string, std::string>& groups) {
  static int trees = 0;
  const std::string root = absl::StrCat(testing::TempDir(), "tree", ++trees);
  const auto write = [&](const std::string& path, const std::string& text) {
    EXPECT_TRUE(CreateFolders(std::string(Folder(root + path))).ok());
    std::ofstream(root + path) << text << "\n";
  };
  write("/proc/self/cgroup", membership);
  write("/proc/self/mountinfo",
        "22 1 8:1 / / rw,relatime shared:1 - ext4 /dev/sda1 rw\n" + mounts);
  for (const auto& [path, text] : groups) write("/sys/fs/cgroup/" + path, text);
  return CpuQuota(root);
}

std::string V2(const std::string& top = "/", const std::string& folder = "") {
  return absl::StrCat("30 22 0:26 ", top, " /sys/fs/cgroup", folder,
                      " rw,nosuid shared:4 master:2 - cgroup2 cgroup2 rw\n");
}

std::string V1(const std::string& controllers, const std::string& top = "/") {
  return absl::StrCat("37 36 0:33 ", top, " /sys/fs/cgroup/", controllers,
                      " ro - cgroup cgroup rw,", controllers, "\n");
}

TEST(CpuQuota, RoundsUpToWholeProcessors) {
  for (const auto& [text, processors] :
       std::map<std::string, int64_t>{{"200000 100000", 2},
                                      {"200001 100000", 3},
                                      {"1000 100000", 1},
                                      {"200000 50000", 4}}) {
    EXPECT_EQ(QuotaOf("0::/", V2(), {{"cpu.max", text}}), processors) << text;
  }
}

TEST(CpuQuota, IsAbsentWithoutALimit) {
  EXPECT_EQ(CpuQuota(testing::TempDir() + "nothing"), std::nullopt);
  EXPECT_EQ(QuotaOf("0::/", "", {{"cpu.max", "1 1"}}), std::nullopt);
  EXPECT_EQ(QuotaOf("\n0\n0:", V2() + "-\n- cgroup2", {{"cpu.max", "1 1"}}),
            std::nullopt);
  for (const char* text : {"max 100000", "", "100000", "100000 0"}) {
    EXPECT_EQ(QuotaOf("0::/", V2(), {{"cpu.max", text}}), std::nullopt) << text;
  }
  EXPECT_EQ(QuotaOf("1:cpu:/", V1("cpu"),
                    {{"cpu/cpu.cfs_quota_us", "-1"},
                     {"cpu/cpu.cfs_period_us", "100000"}}),
            std::nullopt);
}

TEST(CpuQuota, TakesTheLeastOfNestedGroups) {
  const std::map<std::string, std::string> groups = {
      {"pods/cpu.max", "800000 100000"},
      {"pods/a/cpu.max", "300000 100000"},
      {"pods/a/free/cpu.max", "max 100000"},
      {"pods/a/loose/cpu.max", "500000 100000"},
      {"pods/a/tight/cpu.max", "200000 100000"}};
  EXPECT_EQ(QuotaOf("0::/pods/a/free", V2(), groups), 3);
  EXPECT_EQ(QuotaOf("0::/pods/a/loose", V2(), groups), 3);
  EXPECT_EQ(QuotaOf("0::/pods/a/tight", V2(), groups), 2);
  EXPECT_EQ(QuotaOf("0::/pods/b:c", V2(), groups), 8);
}

TEST(CpuQuota, FindsV1sControllerAmongOthers) {
  EXPECT_EQ(QuotaOf("5:cpuset:/other\n4:cpu,cpuacct:/job\n0::/other",
                    V1("cpuset") + V1("cpu,cpuacct") + V2("/", "/unified"),
                    {{"cpu,cpuacct/job/cpu.cfs_quota_us", "250000"},
                     {"cpu,cpuacct/job/cpu.cfs_period_us", "100000"},
                     {"cpu,cpuacct/other/cpu.cfs_quota_us", "100000"},
                     {"cpu,cpuacct/other/cpu.cfs_period_us", "100000"}}),
            3);
}

TEST(CpuQuota, FollowsAMountOfOneGroup) {
  const std::map<std::string, std::string> groups = {
      {"cpu/cpu.cfs_quota_us", "400000"},
      {"cpu/cpu.cfs_period_us", "100000"},
      {"cpu/inner/cpu.cfs_quota_us", "200000"},
      {"cpu/inner/cpu.cfs_period_us", "100000"}};
  const std::string mount = V1("cpu", "/docker/ab");
  EXPECT_EQ(QuotaOf("1:cpu:/docker/ab", mount, groups), 4);
  EXPECT_EQ(QuotaOf("1:cpu:/docker/ab/inner", mount, groups), 2);
  EXPECT_EQ(QuotaOf("1:cpu:/docker/abc", mount, groups), std::nullopt);
  EXPECT_EQ(QuotaOf("1:cpu:/docker", mount, groups), std::nullopt);
}

TEST(CpuQuota, TakesNoQuotaFromANamespaceThatTheProcessHasLeft) {
  EXPECT_EQ(QuotaOf("0::/../other", V2(), {{"cpu.max", "1 1"}}), std::nullopt);
  EXPECT_EQ(QuotaOf("0::/../other", V2("/.."), {{"other/cpu.max", "2 1"}}), 2);
}

TEST(CpuQuota, ReadsEscapedPaths) {
  EXPECT_EQ(QuotaOf(R"(0::/a\x2db.scope/job)",
                    V2(R"(/a\134x2db.scope)", R"(/my\040groups)"),
                    {{"my groups/job/cpu.max", "600000 100000"}}),
            6);
}

}  // namespace
}  // namespace strida::os
