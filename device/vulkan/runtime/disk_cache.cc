#include "strida/device/vulkan/runtime/disk_cache.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/crc/crc32c.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"
#include "strida/device/vulkan/options.h"
#include "strida/tensor/core/os/environment.h"
#include "strida/tensor/core/os/file.h"

namespace strida::vulkan::internal {
namespace {

namespace fs = std::filesystem;

std::string DefaultDirectory() {
  if (auto path = os::EnvironmentVariable("STRIDA_VULKAN_CACHE")) return *path;
  const std::string caches = os::UserCacheFolder();
  return caches.empty() ? "" : absl::StrCat(caches, "/strida/vulkan");
}

std::string Checksum(std::string_view bytes) {
  return absl::StrFormat("%08x",
                         static_cast<uint32_t>(absl::ComputeCrc32c(bytes)));
}

std::string NameOf(std::string_view key) {
  return absl::StrCat(Checksum(key), "-", key.size());
}

std::string PathOf(std::string_view directory, std::string_view name) {
  return absl::StrCat(directory, "/", name);
}

// For the path of a file that `os` has found, which is therefore well formed.
fs::path SystemPath(std::string_view path) {
  return std::u8string(path.begin(), path.end());
}

// Nothing if it cannot be read, or is too large to be an entry.
std::string ReadAtMost(const std::string& path, size_t count) {
  constexpr size_t kMaxFileBytes = 64 << 20;
  const auto file = os::ReadableFile::Open(path);
  if (!file.ok() || (*file)->mapped().size() > kMaxFileBytes) return "";
  std::string bytes(std::min(count, (*file)->mapped().size()), '\0');
  if (!(*file)->Read(0, bytes.size(), bytes.data()).ok()) return "";
  return bytes;
}

std::optional<std::string> FindIn(std::string_view directory,
                                  std::string_view key) {
  if (directory.empty()) return std::nullopt;
  const std::string bytes =
      ReadAtMost(PathOf(directory, NameOf(key)), SIZE_MAX);
  std::string_view rest = bytes;
  if (!absl::ConsumePrefix(&rest, key) || rest.size() < 8 ||
      rest.substr(0, 8) != Checksum(rest.substr(8))) {
    return std::nullopt;
  }
  return std::string(rest.substr(8));
}

// A file that is named as an entry is.
struct Candidate {
  std::string name;
  size_t key_size = 0;
  int64_t bytes = 0;
  fs::file_time_type last_use = {};
};

std::vector<Candidate> ListCandidates(const std::string& directory) {
  std::vector<Candidate> files;
  for (const std::string& name :
       os::ListFolder(directory).value_or(std::vector<std::string>())) {
    Candidate file = {name};
    if (name.find('-') != 8 ||
        !absl::SimpleAtoi(name.substr(9), &file.key_size) ||
        file.key_size == 0) {
      continue;
    }
    const fs::path path = SystemPath(PathOf(directory, name));
    std::error_code error;
    if (!fs::is_regular_file(fs::symlink_status(path, error))) continue;
    file.bytes = static_cast<int64_t>(fs::file_size(path, error));
    if (!error) file.last_use = fs::last_write_time(path, error);
    if (!error) files.push_back(std::move(file));
  }
  return files;
}

void Trim(const std::string& directory, int64_t max_bytes) {
  std::vector<Candidate> files = ListCandidates(directory);
  int64_t total = 0;
  for (const Candidate& file : files) total += file.bytes;
  if (total <= max_bytes) return;
  absl::c_sort(files, [](const Candidate& a, const Candidate& b) {
    return a.last_use > b.last_use;
  });
  int64_t room = max_bytes / 4 * 3;
  for (const Candidate& file : files) {
    // Only an entry starts with the key that its name is made from.
    const std::string path = PathOf(directory, file.name);
    if (NameOf(ReadAtMost(path, file.key_size)) != file.name) continue;
    room -= file.bytes;
    if (room < 0) os::RemoveFile(path).IgnoreError();
  }
}

}  // namespace

DiskCache::DiskCache(const Options& options, int64_t max_bytes)
    : directory_(options.cache_directory.value_or(DefaultDirectory())),
      shipped_directory_(options.shipped_cache_directory),
      max_bytes_(max_bytes) {}

std::optional<std::string> DiskCache::Find(std::string_view key) const {
  if (auto shipped = FindIn(shipped_directory_, key)) return shipped;
  std::optional<std::string> value = FindIn(directory_, key);
  if (value) {
    std::error_code ignored;
    fs::last_write_time(SystemPath(PathOf(directory_, NameOf(key))),
                        fs::file_time_type::clock::now(), ignored);
  }
  return value;
}

void DiskCache::Insert(std::string_view key, std::string_view value) {
  if (directory_.empty() || !os::CreateFolders(directory_).ok()) return;
  const std::string bytes = absl::StrCat(key, Checksum(value), value);
  const auto file =
      os::ReplacementFile::Create(PathOf(directory_, NameOf(key)));
  if (file.ok() && (*file)->Write(0, bytes).ok()) {
    (*file)->Commit().IgnoreError();
  }
  if ((bytes_until_check_ -= static_cast<int64_t>(bytes.size())) < 0) {
    bytes_until_check_ = max_bytes_ / 16;
    Trim(directory_, max_bytes_);
  }
}

}  // namespace strida::vulkan::internal
