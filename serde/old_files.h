#ifndef STRIDA_SERDE_OLD_FILES_H_
#define STRIDA_SERDE_OLD_FILES_H_

// The shards and data files that a save leaves unused. A backup or a model in
// another folder may still need them, so they stay unless the caller says not.

#include <functional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "strida/serde/input.h"

namespace strida {

// Old files are those that the replaced file referred to, and those that are
// named as a save to that path names them and that no file in the folder uses.
struct OldFileOptions {
  // Removes the second kind, once the save has succeeded.
  bool remove = false;
  // Gets the paths of the old files that stay, if there are any. If null, a
  // line on stderr tells of them.
  std::function<void(const std::vector<std::string>& paths)> on_left = {};
};

// How a format names and finds the files beside its own.
struct SiblingScheme {
  // Where it writes them: empty, or a relative path that ends with a slash.
  std::string folder = {};
  // Whether it could ask for a sibling of this name in that folder.
  std::function<bool(std::string_view name)> is_own_name = {};
  // The relative paths that a file refers to; none if it is of another format.
  std::function<std::vector<std::string>(const Input&)> list = {};
};

namespace internal {

// The old files of one save to `path`.
class OldFiles {
 public:
  // Call it before the file is replaced.
  OldFiles(std::string path, SiblingScheme scheme, OldFileOptions options);

  // Removes and reports, given the paths of the new file's siblings. A file
  // that cannot be removed is one that stays.
  void Settle(const std::vector<std::string>& new_siblings) const;

 private:
  std::set<std::string> ListOwnNames() const;
  void DropThoseInUse(std::set<std::string>& paths) const;

  std::string path_;
  SiblingScheme scheme_;
  OldFileOptions options_;
  std::set<std::string> replaced_siblings_;  // Paths.
};

}  // namespace internal
}  // namespace strida

#endif  // STRIDA_SERDE_OLD_FILES_H_
