#ifndef STRIDA_SERDE_IO_PATHS_H_
#define STRIDA_SERDE_IO_PATHS_H_

#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace strida::internal {

// What follows the last slash.
std::string_view BaseName(std::string_view path);

// Up to and with the last slash.
std::string_view Folder(std::string_view path);

// The name to use if `path` is taken: "a/b.data" gives "a/b.1.data".
std::string WithNumber(std::string_view path, int number);
// Undoes that. Any other path stays as it is.
std::string WithoutNumber(std::string_view path);

// Where `path` leads, with no links. If it does not exist, its folder still
// may; otherwise this is empty.
std::string Resolve(std::string_view path);
// Whether `path` is a link to a file in another folder.
bool LeadsToAnotherFolder(std::string_view path);

// The path of `relative_path` in the folder of the file `anchor`; neither has
// to exist. An error if it leaves that folder, unless through links that end in
// the folder where `anchor` really is, or at a blob of the Hugging Face cache
// that it is in.
absl::StatusOr<std::string> SiblingPath(std::string_view anchor,
                                        std::string_view relative_path);

}  // namespace strida::internal

#endif  // STRIDA_SERDE_IO_PATHS_H_
