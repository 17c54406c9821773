#include "strida/device/vulkan/runtime/disk_cache.h"

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "absl/crc/crc32c.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"
#include "strida/device/vulkan/options.h"
#include "strida/tensor/core/os/environment.h"
#include "strida/tensor/core/os/file.h"

namespace strida::vulkan::internal {
namespace {

std::string DefaultDirectory() {
  if (auto path = os::EnvironmentVariable("STRIDA_VULKAN_CACHE")) return *path;
  const std::string caches = os::UserCacheFolder();
  return caches.empty() ? "" : absl::StrCat(caches, "/strida/vulkan");
}

std::string Checksum(std::string_view bytes) {
  return absl::StrFormat("%08x",
                         static_cast<uint32_t>(absl::ComputeCrc32c(bytes)));
}

std::string PathOf(std::string_view directory, std::string_view key) {
  return absl::StrCat(directory, "/", Checksum(key), "-", key.size());
}

std::optional<std::string> FindIn(std::string_view directory,
                                  std::string_view key) {
  constexpr size_t kMaxFileBytes = 64 << 20;
  if (directory.empty()) return std::nullopt;
  const auto file = os::ReadableFile::Open(PathOf(directory, key));
  if (!file.ok() || (*file)->mapped().size() > kMaxFileBytes) {
    return std::nullopt;
  }
  std::string bytes((*file)->mapped().size(), '\0');
  if (!(*file)->Read(0, bytes.size(), bytes.data()).ok()) return std::nullopt;
  std::string_view rest = bytes;
  if (!absl::ConsumePrefix(&rest, key) || rest.size() < 8 ||
      rest.substr(0, 8) != Checksum(rest.substr(8))) {
    return std::nullopt;
  }
  return std::string(rest.substr(8));
}

}  // namespace

DiskCache::DiskCache(const Options& options)
    : directory_(options.cache_directory.value_or(DefaultDirectory())),
      shipped_directory_(options.shipped_cache_directory) {}

std::optional<std::string> DiskCache::Find(std::string_view key) const {
  std::optional<std::string> value = FindIn(shipped_directory_, key);
  return value ? value : FindIn(directory_, key);
}

void DiskCache::Insert(std::string_view key, std::string_view value) const {
  if (directory_.empty() || !os::CreateFolders(directory_).ok()) return;
  const auto file = os::ReplacementFile::Create(PathOf(directory_, key));
  if (file.ok() &&
      (*file)->Write(0, absl::StrCat(key, Checksum(value), value)).ok()) {
    (*file)->Commit().IgnoreError();
  }
}

}  // namespace strida::vulkan::internal
