#include "strida/tensor/core/os/file.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <system_error>

#include "absl/strings/str_cat.h"
#include "strida/tensor/core/os/file_common.h"
#include "strida/tensor/core/os/path.h"

namespace strida::os {
namespace {

absl::Status LastError(std::string_view action) {
  return absl::ErrnoToStatus(errno, action);
}

absl::Status CheckRegular(const struct stat& info) {
  if (S_ISREG(info.st_mode)) return absl::OkStatus();
  return NotRegularError(S_ISDIR(info.st_mode));
}

std::string DescriptorPath(int descriptor) {
  return absl::StrCat("/proc/self/fd/", descriptor);
}

// A file with no name leaves nothing behind when the process is killed. Returns
// -1 where there are none.
int OpenUnnamed([[maybe_unused]] const std::string& folder) {
#ifdef O_TMPFILE
  const int descriptor =
      open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
  if (descriptor < 0) return -1;
  if (access(DescriptorPath(descriptor).c_str(), F_OK) == 0) return descriptor;
  close(descriptor);
#endif
  return -1;
}

bool FlushToDisk(int descriptor) {
#ifdef F_FULLFSYNC
  // On macOS, fsync leaves the data in the drive's cache. Not every file system
  // has this.
  if (fcntl(descriptor, F_FULLFSYNC) == 0) return true;
#endif
  return fsync(descriptor) == 0;
}

}  // namespace

absl::StatusOr<std::unique_ptr<ReadableFile>> ReadableFile::Open(
    const std::string& path) {
  // Without O_NONBLOCK, opening a pipe waits for a writer.
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) return LastError("cannot open");
  std::unique_ptr<ReadableFile> file(new ReadableFile(descriptor));
  struct stat info = {};
  if (fstat(descriptor, &info) != 0) return LastError("cannot open");
  if (absl::Status status = CheckRegular(info); !status.ok()) return status;
  const auto size = static_cast<size_t>(info.st_size);
  if (size == 0) return file;
  void* address = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  if (address == MAP_FAILED) return LastError("cannot map");
  file->mapped_ = {static_cast<const char*>(address), size};
  file->mapping_ = std::shared_ptr<void>(
      address, [size](void* start) { munmap(start, size); });
  return file;
}

ReadableFile::~ReadableFile() { close(descriptor_); }

absl::Status ReadableFile::Read(uint64_t offset, uint64_t size,
                                void* out) const {
  for (uint64_t done = 0; done < size;) {
    const ssize_t count = pread(descriptor_, static_cast<char*>(out) + done,
                                std::min(size - done, kMaxTransfer),
                                static_cast<off_t>(offset + done));
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return LastError("cannot read");
    if (count == 0) return ShrunkError();
    done += static_cast<uint64_t>(count);
  }
  return absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<ReplacementFile>> ReplacementFile::Create(
    const std::string& path) {
  std::unique_ptr<ReplacementFile> file(new ReplacementFile());
  file->path_ = RealPath(path).value_or(path);
  struct stat old = {};
  file->replaces_ = stat(path.c_str(), &old) == 0;
  if (file->replaces_) {
    if (absl::Status status = CheckRegular(old); !status.ok()) return status;
    if (access(path.c_str(), W_OK) != 0) return LastError("cannot write");
  }
  const std::string folder(Folder(file->path_));
  file->temporary_path_ = folder + TemporaryName(getpid());
  file->descriptor_ = OpenUnnamed(folder.empty() ? "." : folder);
  if (file->descriptor_ < 0) {
    file->descriptor_ = open(file->temporary_path_.c_str(),
                             O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (file->descriptor_ < 0) return LastError("cannot create");
    file->is_linked_ = true;
  }
  // Best effort: some file systems have no permissions.
  if (file->replaces_) fchmod(file->descriptor_, old.st_mode & 0777);
  return file;
}

ReplacementFile::~ReplacementFile() {
  if (descriptor_ >= 0) close(descriptor_);
  if (is_linked_) unlink(temporary_path_.c_str());
}

void ReplacementFile::JoinTo(const ReplacementFile& whole) {
  struct stat info = {};
  replaces_ = whole.replaces_;
  if (replaces_ && fstat(whole.descriptor_, &info) == 0) {
    fchmod(descriptor_, info.st_mode & 0777);
  }
}

absl::Status ReplacementFile::Write(uint64_t offset,
                                    std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = pwrite(descriptor_, bytes.data(),
                                 std::min<uint64_t>(bytes.size(), kMaxTransfer),
                                 static_cast<off_t>(offset));
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return LastError("cannot write");
    bytes.remove_prefix(static_cast<size_t>(count));
    offset += static_cast<uint64_t>(count);
  }
  return absl::OkStatus();
}

absl::Status ReplacementFile::Commit() {
  // The old file is given up only for one that has reached the disk.
  if (replaces_ && !FlushToDisk(descriptor_)) return LastError("cannot write");
  if (!is_linked_ &&
      linkat(AT_FDCWD, DescriptorPath(descriptor_).c_str(), AT_FDCWD,
             temporary_path_.c_str(), AT_SYMLINK_FOLLOW) != 0) {
    return LastError("cannot create");
  }
  is_linked_ = true;
  const int closed = close(descriptor_);
  descriptor_ = -1;
  if (closed != 0) return LastError("cannot write");
  if (rename(temporary_path_.c_str(), path_.c_str()) != 0) {
    return LastError("cannot create");
  }
  is_linked_ = false;
  return absl::OkStatus();
}

absl::StatusOr<std::string> RealPath(const std::string& path) {
  char resolved[PATH_MAX];
  if (realpath(path.c_str(), resolved) == nullptr) {
    return LastError("cannot open");
  }
  return std::string(resolved);
}

bool Exists(const std::string& path) {
  struct stat info = {};
  return lstat(path.c_str(), &info) == 0;
}

absl::StatusOr<std::vector<std::string>> ListFolder(const std::string& folder) {
  DIR* stream = opendir(folder.c_str());
  if (stream == nullptr) return LastError("cannot list");
  std::vector<std::string> names;
  // NOLINTNEXTLINE(concurrency-mt-unsafe): no other thread has this stream.
  while (const dirent* entry = readdir(stream)) {
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
  }
  closedir(stream);
  return names;
}

absl::Status CreateFolders(const std::string& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  return absl::ErrnoToStatus(error.value(), "cannot create");
}

absl::Status RemoveFile(const std::string& path) {
  if (unlink(path.c_str()) != 0) return LastError("cannot remove");
  return absl::OkStatus();
}

}  // namespace strida::os
