#ifndef STRIDA_TENSOR_CORE_OS_PATH_H_
#define STRIDA_TENSOR_CORE_OS_PATH_H_

// How this system spells a path. Nothing here looks at a disk.

#include <string_view>

namespace strida::os {

#ifdef _WIN32
inline constexpr std::string_view kSeparators = "/\\";
// A colon follows a drive, or names a stream within a file.
inline constexpr std::string_view kDriveMarks = ":";
#else
inline constexpr std::string_view kSeparators = "/";
inline constexpr std::string_view kDriveMarks;
#endif

// Up to and with the last separator, or else the drive.
constexpr std::string_view Folder(std::string_view path) {
  const size_t last = path.find_last_of(kSeparators);
  if (last != std::string_view::npos) return path.substr(0, last + 1);
  return path.substr(0, path.find_first_of(kDriveMarks) == 1 ? 2 : 0);
}

// Whether `path` can follow the name of a folder.
constexpr bool IsRelative(std::string_view path) {
  return path.find_first_of(kSeparators) != 0 &&
         path.find_first_of(kDriveMarks) == std::string_view::npos;
}

}  // namespace strida::os

#endif  // STRIDA_TENSOR_CORE_OS_PATH_H_
