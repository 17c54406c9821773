#include "strida/serde/io/hub_cache.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "strida/tensor/core/os/path.h"

namespace strida::internal {
namespace {

// Folders end with a slash. An empty one stands for none.

// Takes the last part off `path`, which may be a folder.
std::string_view Pop(std::string_view& path) {
  if (path.ends_with('/')) path.remove_suffix(1);
  const std::string_view name = path.substr(os::Folder(path).size());
  path.remove_suffix(name.size());
  return name;
}

bool IsHash(std::string_view name) {
  return !name.empty() && std::ranges::all_of(name, absl::ascii_isxdigit);
}

bool IsRepository(std::string_view folder) {
  return absl::StrContains(Pop(folder), "--");
}

std::string_view CacheOfSharedBlob(std::string_view path) {
  if (!IsHash(Pop(path))) return {};
  const std::string_view bucket = Pop(path);
  if (bucket.size() != 2 || !IsHash(bucket) || Pop(path) != "blobs") return {};
  return path;
}

std::string_view RepositoryOfBlob(std::string_view path) {
  if (!IsHash(Pop(path))) return {};
  if (Pop(path) != "blobs" || !IsRepository(path)) return {};
  return path;
}

std::string_view RepositoryOfSnapshot(std::string_view folder) {
  while (!folder.empty()) {
    if (Pop(folder) == "snapshots" && IsRepository(folder)) break;
  }
  return folder;
}

}  // namespace

bool IsHubBlob(std::string_view path) {
  return !CacheOfSharedBlob(path).empty() || !RepositoryOfBlob(path).empty();
}

bool IsHubBlobOf(std::string_view blob, std::string_view given_folder,
                 std::string_view real_path) {
  std::string_view repository = RepositoryOfSnapshot(given_folder);
  if (repository.empty()) repository = RepositoryOfBlob(real_path);
  if (repository.empty()) {
    const std::string_view cache = CacheOfSharedBlob(real_path);
    return !cache.empty() && CacheOfSharedBlob(blob) == cache;
  }
  std::string_view cache = repository;
  Pop(cache);
  return RepositoryOfBlob(blob) == repository ||
         (!cache.empty() && CacheOfSharedBlob(blob) == cache);
}

}  // namespace strida::internal
