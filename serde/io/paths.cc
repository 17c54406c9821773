#include "strida/serde/io/paths.h"

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "strida/serde/bytes/text.h"
#include "strida/serde/io/hub_cache.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/os/file.h"
#include "strida/tensor/core/os/path.h"

namespace strida::internal {
namespace {

bool LeavesFolder(std::string_view relative_path) {
  int depth = 0;
  for (const std::string_view part :
       absl::StrSplit(relative_path, absl::ByAnyChar(os::kSeparators))) {
    if (part == "..") {
      if (--depth < 0) return true;
    } else if (!part.empty() && part != ".") {
      ++depth;
    }
  }
  return !os::IsRelative(relative_path);
}

// Without the extension of its last part: "a/b.c.d" gives "a/b.c".
std::string_view WithoutExtension(std::string_view path) {
  const size_t dot = BaseName(path).rfind('.');
  if (dot == 0 || dot == std::string_view::npos) return path;
  return path.substr(0, Folder(path).size() + dot);
}

// Whether both paths exist and lead to one place.
bool IsSamePlace(std::string_view a, std::string_view b) {
  const auto real = os::RealPath(std::string(a));
  return real.ok() && real == os::RealPath(std::string(b));
}

}  // namespace

std::string_view BaseName(std::string_view path) {
  return path.substr(Folder(path).size());
}

std::string_view Folder(std::string_view path) { return os::Folder(path); }

std::string WithNumber(std::string_view path, int number) {
  const std::string_view stem = WithoutExtension(path);
  return absl::StrCat(stem, ".", number, path.substr(stem.size()));
}

std::string WithoutNumber(std::string_view path) {
  // The number is the last part of a name that had no extension.
  for (const std::string_view numbered : {WithoutExtension(path), path}) {
    const std::string_view stem = WithoutExtension(numbered);
    const std::string plain = absl::StrCat(stem, path.substr(numbered.size()));
    int number = 0;
    if (stem.size() < numbered.size() &&
        absl::SimpleAtoi(numbered.substr(stem.size() + 1), &number) &&
        number > 0 && WithNumber(plain, number) == path) {
      return plain;
    }
  }
  return std::string(path);
}

std::string Resolve(std::string_view path) {
  if (auto real = os::RealPath(std::string(path)); real.ok()) return *real;
  const auto folder = os::RealPath(absl::StrCat(Folder(path), "."));
  if (!folder.ok()) return "";
  return absl::StrCat(*folder, folder->ends_with('/') ? "" : "/",
                      BaseName(path));
}

bool LeadsToAnotherFolder(std::string_view path) {
  return !IsSamePlace(absl::StrCat(Folder(path), "."), Folder(Resolve(path)));
}

absl::StatusOr<std::string> SiblingPath(std::string_view anchor,
                                        std::string_view relative_path) {
  if (relative_path.empty() || relative_path.find('\0') != std::string::npos) {
    return Invalid(Quoted(relative_path), " is not a file name");
  }
  if (LeavesFolder(relative_path)) {
    return Invalid("the path ", Quoted(relative_path),
                   " leaves the file's folder");
  }
  std::string path = absl::StrCat(Folder(anchor), relative_path);
  const std::string real = Resolve(path);
  if (real.empty()) return path;  // Opening it will say what is missing.
  std::string given_folder = Resolve(absl::StrCat(Folder(anchor), "."));
  if (!given_folder.ends_with('/')) given_folder += '/';
  const std::string real_anchor = Resolve(anchor);
  if (real.starts_with(given_folder) || real.starts_with(Folder(real_anchor)) ||
      IsHubBlobOf(real, given_folder, real_anchor)) {
    return path;
  }
  return Invalid("the path ", Quoted(relative_path),
                 " leaves the file's folder through a link");
}

}  // namespace strida::internal
