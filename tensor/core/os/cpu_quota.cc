#include "strida/tensor/core/os/cpu_quota.h"

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"

namespace strida::os {
namespace {

using Words = std::vector<std::string>;

Words Split(std::string_view text, char separator) {
  return absl::StrSplit(text, separator, absl::SkipEmpty());
}

bool NamesCpu(std::string_view list) {
  return absl::c_linear_search(Split(list, ','), "cpu");
}

// Where a hierarchy that may have the CPU controller can be seen.
struct Mount {
  bool is_v2;
  std::string top;  // The group that `folder` shows.
  std::string folder;
};

// A line is "id parent device top folder options [tags...] - type source
// options", with octal escapes in its paths.
std::vector<Mount> ReadMounts(const std::string& root) {
  std::vector<Mount> mounts;
  std::ifstream file(root + "/proc/self/mountinfo");
  for (std::string line; std::getline(file, line);) {
    const Words fields = Split(line, ' ');
    const auto dash = absl::c_find(fields, "-");
    if (dash - fields.begin() < 6 || fields.end() - dash < 3) continue;
    Mount mount{.is_v2 = dash[1] == "cgroup2"};
    if ((mount.is_v2 || (dash[1] == "cgroup" && NamesCpu(fields.back()))) &&
        absl::CUnescape(fields[3], &mount.top) &&
        absl::CUnescape(fields[4], &mount.folder)) {
      mounts.push_back(mount);
    }
  }
  return mounts;
}

// The folders of `group` and of those above it, as far as `mount` shows them.
Words Folders(const Mount& mount, std::string_view group) {
  const Words top = Split(mount.top, '/');
  const Words path = Split(group, '/');
  auto [unmatched, below] = std::ranges::mismatch(top, path);
  // A group outside the process's cgroup namespace starts with "..".
  if (unmatched != top.end() || (below != path.end() && *below == "..")) {
    return {};
  }
  Words folders = {mount.folder};
  for (; below != path.end(); ++below) {
    folders.push_back(absl::StrCat(folders.back(), "/", *below));
  }
  return folders;
}

// With no limit, the quota is "max" in v2 and -1 in v1.
std::optional<int64_t> ReadQuota(const std::string& folder, bool is_v2) {
  int64_t quota = 0;
  int64_t period = 0;
  if (is_v2) {
    std::ifstream(folder + "/cpu.max") >> quota >> period;
  } else {
    std::ifstream(folder + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(folder + "/cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return (quota - 1) / period + 1;
}

}  // namespace

std::optional<int64_t> CpuQuota(const std::string& root) {
  const std::vector<Mount> mounts = ReadMounts(root);
  std::optional<int64_t> least;
  std::ifstream file(root + "/proc/self/cgroup");
  for (std::string line; std::getline(file, line);) {
    // "hierarchy:controllers:group", where v2's hierarchy is 0.
    const Words fields = absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (fields.size() != 3) continue;
    const bool is_v2 = fields[0] == "0";
    if (!is_v2 && !NamesCpu(fields[1])) continue;
    for (const Mount& mount : mounts) {
      if (mount.is_v2 != is_v2) continue;
      for (const std::string& folder : Folders(mount, fields[2])) {
        const std::optional<int64_t> quota = ReadQuota(root + folder, is_v2);
        if (quota && (!least || *quota < *least)) least = quota;
      }
    }
  }
  return least;
}

}  // namespace strida::os
