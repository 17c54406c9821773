#include "strida/serde/old_files.h"

#include <algorithm>
#include <cstddef>
#include <cstdio>
#include <utility>

#include "absl/strings/str_cat.h"
#include "strida/serde/bytes/text.h"
#include "strida/serde/io/paths.h"
#include "strida/tensor/core/os/file.h"

namespace strida::internal {
namespace {

std::vector<std::string> NamesIn(const std::string& folder) {
  return os::ListFolder(folder + ".").value_or(std::vector<std::string>());
}

void TellOnStderr(std::string_view saved,
                  const std::vector<std::string>& paths) {
  constexpr size_t kMaxNamed = 4;
  std::string line =
      absl::StrCat("strida: ", Printable(saved), " does not use");
  for (size_t i = 0; i < std::min(paths.size(), kMaxNamed); ++i) {
    absl::StrAppend(&line, i == 0 ? " " : ", ", Printable(paths[i]));
  }
  if (paths.size() > kMaxNamed) {
    absl::StrAppend(&line, " and ", paths.size() - kMaxNamed, " more");
  }
  line += ", which saving left in place; see the option old_files\n";
  static_cast<void>(std::fputs(line.c_str(), stderr));
}

}  // namespace

OldFiles::OldFiles(std::string path, SiblingScheme scheme,
                   OldFileOptions options)
    : path_(std::move(path)),
      scheme_(std::move(scheme)),
      options_(std::move(options)) {
  const absl::StatusOr<Input> replaced = Input::FromFile(path_);
  if (!replaced.ok()) return;
  for (const std::string& name : scheme_.list(*replaced)) {
    const absl::StatusOr<std::string> sibling = SiblingPath(path_, name);
    if (sibling.ok() && os::Exists(*sibling)) {
      replaced_siblings_.insert(*sibling);
    }
  }
}

void OldFiles::Settle(const std::vector<std::string>& new_siblings) const {
  std::set<std::string> unused = ListOwnNames();
  for (const std::string& path : new_siblings) unused.erase(path);
  DropThoseInUse(unused);
  if (options_.remove) {
    for (const std::string& path : unused) os::RemoveFile(path).IgnoreError();
  }
  unused.insert(replaced_siblings_.begin(), replaced_siblings_.end());
  std::vector<std::string> left;
  std::set<std::string> places = {Resolve(path_)};
  for (const std::string& path : unused) {
    if (os::Exists(path) && places.insert(Resolve(path)).second) {
      left.push_back(path);
    }
  }
  if (left.empty()) return;
  if (options_.on_left) return options_.on_left(left);
  TellOnStderr(path_, left);
}

std::set<std::string> OldFiles::ListOwnNames() const {
  const std::string folder = absl::StrCat(Folder(path_), scheme_.folder);
  std::set<std::string> paths;
  for (const std::string& name : NamesIn(folder)) {
    if ((scheme_.is_own_name(name) ||
         scheme_.is_own_name(WithoutNumber(name))) &&
        SiblingPath(path_, scheme_.folder + name).ok()) {
      paths.insert(folder + name);
    }
  }
  return paths;
}

void OldFiles::DropThoseInUse(std::set<std::string>& paths) const {
  if (paths.empty()) return;
  const std::string folder(Folder(path_));
  const auto names = os::ListFolder(folder + ".");
  if (!names.ok()) return paths.clear();
  std::set<std::string> used = {Resolve(path_)};
  for (const std::string& name : *names) {
    const absl::StatusOr<Input> file = Input::FromFile(folder + name);
    if (!file.ok()) continue;
    for (const std::string& sibling : scheme_.list(*file)) {
      used.insert(Resolve(folder + sibling));
    }
  }
  std::erase_if(paths, [&](const std::string& path) {
    return used.contains(Resolve(path));
  });
}

}  // namespace strida::internal
