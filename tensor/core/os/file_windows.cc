#include "strida/tensor/core/os/file.h"

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <utility>

#include "strida/tensor/core/os/api_windows.h"
#include "strida/tensor/core/os/file_common.h"
#include "strida/tensor/core/os/path.h"

namespace strida::os {
namespace {

// As on other systems, an open file does not stop others from using its name.
// `flags` are CreateFileW's, and a folder opens too.
absl::StatusOr<OwnedHandle> OpenHandle(const std::string& path, DWORD access,
                                       DWORD flags = 0,
                                       DWORD disposition = OPEN_EXISTING) {
  const absl::StatusOr<std::wstring> wide = WidePath(path);
  if (!wide.ok()) return wide.status();
  const HANDLE handle = CreateFileW(
      wide->c_str(), access,
      FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, nullptr,
      disposition, flags | FILE_FLAG_BACKUP_SEMANTICS, nullptr);
  if (handle != INVALID_HANDLE_VALUE) return OwnedHandle(handle);
  return LastError(disposition == CREATE_NEW ? "cannot create" : "cannot open");
}

absl::StatusOr<BY_HANDLE_FILE_INFORMATION> RegularFileInfo(HANDLE file) {
  if (GetFileType(file) != FILE_TYPE_DISK) return NotRegularError(false);
  BY_HANDLE_FILE_INFORMATION info;
  if (!GetFileInformationByHandle(file, &info)) return LastError("cannot open");
  if (info.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) {
    return NotRegularError(true);
  }
  return info;
}

OVERLAPPED At(uint64_t offset) {
  OVERLAPPED position = {};
  position.Offset = static_cast<DWORD>(offset);
  position.OffsetHigh = static_cast<DWORD>(offset >> 32);
  return position;
}

DWORD TransferSize(uint64_t remaining) {
  return static_cast<DWORD>(std::min(remaining, kMaxTransfer));
}

// Best effort: some file systems have no permissions.
void CopyPermissions(const std::string& from, const std::string& to) {
  const std::wstring source = WidePath(from).value_or(L"");
  constexpr SECURITY_INFORMATION kPart = DACL_SECURITY_INFORMATION;
  DWORD size = 0;
  GetFileSecurityW(source.c_str(), kPart, nullptr, 0, &size);
  std::vector<std::byte> security(size);
  if (GetFileSecurityW(source.c_str(), kPart, security.data(), size, &size)) {
    SetFileSecurityW(WidePath(to).value_or(L"").c_str(), kPart,
                     security.data());
  }
}

// One step, which also replaces a file that is open if the file system has
// POSIX semantics, as NTFS does since Windows 10.
bool Rename(HANDLE file, const std::wstring& name) {
  // Older headers lack FileRenameInfoEx, and the flags that it reads in place
  // of ReplaceIfExists.
  constexpr auto kRenameInfoEx = static_cast<FILE_INFO_BY_HANDLE_CLASS>(22);
  constexpr DWORD kReplaceWithPosixSemantics = 0x1 | 0x2;
  const size_t name_size = name.size() * sizeof(wchar_t);
  std::vector<std::byte> bytes(sizeof(FILE_RENAME_INFO) + name_size);
  auto* info = reinterpret_cast<FILE_RENAME_INFO*>(bytes.data());
  info->FileNameLength = static_cast<DWORD>(name_size);
  std::memcpy(bytes.data() + offsetof(FILE_RENAME_INFO, FileName), name.data(),
              name_size);
  const auto rename = [&](FILE_INFO_BY_HANDLE_CLASS kind, DWORD flags) {
    std::memcpy(bytes.data(), &flags, sizeof(flags));
    return SetFileInformationByHandle(file, kind, info,
                                      static_cast<DWORD>(bytes.size()));
  };
  return rename(kRenameInfoEx, kReplaceWithPosixSemantics) ||
         rename(FileRenameInfo, TRUE);
}

}  // namespace

absl::StatusOr<std::unique_ptr<ReadableFile>> ReadableFile::Open(
    const std::string& path) {
  // Without the flag, the reads of several threads would take turns.
  auto handle = OpenHandle(path, GENERIC_READ, FILE_FLAG_OVERLAPPED);
  if (!handle.ok()) return handle.status();
  std::unique_ptr<ReadableFile> file(new ReadableFile(handle->release()));
  const auto info = RegularFileInfo(file->descriptor_);
  if (!info.ok()) return info.status();
  const size_t size = uint64_t{info->nFileSizeHigh} << 32 | info->nFileSizeLow;
  if (size == 0) return file;
  // The view starts at 0, a multiple of any granularity, and outlives both
  // handles.
  const OwnedHandle section(
      CreateFileMappingW(file->descriptor_, nullptr, PAGE_READONLY,
                         info->nFileSizeHigh, info->nFileSizeLow, nullptr));
  if (section == nullptr) return LastError("cannot map");
  void* address = MapViewOfFile(section.get(), FILE_MAP_READ, 0, 0, size);
  if (address == nullptr) return LastError("cannot map");
  file->mapped_ = {static_cast<const char*>(address), size};
  file->mapping_ = std::shared_ptr<void>(
      address, [](void* start) { UnmapViewOfFile(start); });
  return file;
}

ReadableFile::~ReadableFile() { CloseHandle(descriptor_); }

absl::Status ReadableFile::Read(uint64_t offset, uint64_t size,
                                void* out) const {
  const OwnedHandle finished(CreateEventW(nullptr, TRUE, FALSE, nullptr));
  if (finished == nullptr) return LastError("cannot read");
  for (uint64_t done = 0; done < size;) {
    OVERLAPPED position = At(offset + done);
    position.hEvent = finished.get();
    DWORD count = 0;
    const bool started =
        ReadFile(descriptor_, static_cast<char*>(out) + done,
                 TransferSize(size - done), nullptr, &position) ||
        GetLastError() == ERROR_IO_PENDING;
    if (!(started && GetOverlappedResult(descriptor_, &position, &count,
                                         /*bWait=*/TRUE)) &&
        GetLastError() != ERROR_HANDLE_EOF) {
      return LastError("cannot read");
    }
    if (count == 0) return ShrunkError();
    done += count;
  }
  return absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<ReplacementFile>> ReplacementFile::Create(
    const std::string& path) {
  const absl::StatusOr<std::wstring> wide = WidePath(path);
  if (!wide.ok()) return wide.status();
  std::unique_ptr<ReplacementFile> file(new ReplacementFile());
  file->path_ = RealPath(path).value_or(NarrowPath(*wide));
  if (const auto old = OpenHandle(path, FILE_READ_ATTRIBUTES); old.ok()) {
    const auto info = RegularFileInfo(old->get());
    if (!info.ok()) return info.status();
    if (info->dwFileAttributes & FILE_ATTRIBUTE_READONLY) {
      return SystemError(ERROR_ACCESS_DENIED, "cannot write");
    }
    file->replaces_ = true;
  }
  file->temporary_path_ =
      std::string(Folder(file->path_)) + TemporaryName(GetCurrentProcessId());
  auto handle = OpenHandle(file->temporary_path_, GENERIC_WRITE | DELETE,
                           FILE_ATTRIBUTE_NORMAL, CREATE_NEW);
  if (!handle.ok()) return handle.status();
  file->descriptor_ = handle->release();
  file->is_linked_ = true;
  if (file->replaces_) CopyPermissions(file->path_, file->temporary_path_);
  return file;
}

ReplacementFile::~ReplacementFile() {
  if (descriptor_ != kNoDescriptor) CloseHandle(descriptor_);
  if (is_linked_) RemoveFile(temporary_path_).IgnoreError();
}

void ReplacementFile::JoinTo(const ReplacementFile& whole) {
  replaces_ = whole.replaces_;
  if (replaces_) CopyPermissions(whole.path_, temporary_path_);
}

absl::Status ReplacementFile::Write(uint64_t offset,
                                    std::string_view bytes) const {
  while (!bytes.empty()) {
    OVERLAPPED position = At(offset);
    DWORD count = 0;
    if (!WriteFile(descriptor_, bytes.data(), TransferSize(bytes.size()),
                   &count, &position)) {
      return LastError("cannot write");
    }
    bytes.remove_prefix(count);
    offset += count;
  }
  return absl::OkStatus();
}

absl::Status ReplacementFile::Commit() {
  // The old file is given up only for one that has reached the disk.
  if (replaces_ && !FlushFileBuffers(descriptor_)) {
    return LastError("cannot write");
  }
  const std::wstring name = WidePath(path_).value_or(L"");
  if (!Rename(descriptor_, name)) {
    return LastError(replaces_ ? "cannot replace it, which may be in use"
                               : "cannot create");
  }
  is_linked_ = false;
  CloseHandle(std::exchange(descriptor_, kNoDescriptor));
  return absl::OkStatus();
}

absl::StatusOr<std::string> RealPath(const std::string& path) {
  const auto handle = OpenHandle(path, FILE_READ_ATTRIBUTES);
  if (!handle.ok()) return handle.status();
  const std::wstring real = FilledString([&](wchar_t* buffer, DWORD size) {
    return GetFinalPathNameByHandleW(handle->get(), buffer, size,
                                     FILE_NAME_NORMALIZED | VOLUME_NAME_DOS);
  });
  if (real.empty()) return LastError("cannot open");
  return NarrowPath(real);
}

bool Exists(const std::string& path) {
  const absl::StatusOr<std::wstring> wide = WidePath(path);
  return wide.ok() &&
         GetFileAttributesW(wide->c_str()) != INVALID_FILE_ATTRIBUTES;
}

absl::StatusOr<std::vector<std::string>> ListFolder(const std::string& folder) {
  absl::StatusOr<std::wstring> pattern = WidePath(folder);
  if (!pattern.ok()) return pattern.status();
  *pattern += pattern->ends_with(L'\\') ? L"*" : L"\\*";
  WIN32_FIND_DATAW entry;
  const HANDLE search = FindFirstFileW(pattern->c_str(), &entry);
  if (search == INVALID_HANDLE_VALUE) return LastError("cannot list");
  std::vector<std::string> names;
  do {
    std::string name = Narrow(entry.cFileName);
    if (name != "." && name != "..") names.push_back(std::move(name));
  } while (FindNextFileW(search, &entry));
  const DWORD ending = GetLastError();
  FindClose(search);
  if (ending != ERROR_NO_MORE_FILES) return SystemError(ending, "cannot list");
  return names;
}

absl::Status CreateFolders(const std::string& folder) {
  const absl::StatusOr<std::wstring> wide = WidePath(folder);
  if (!wide.ok()) return wide.status();
  // Only the last part must succeed: the first ones may be a drive or a share.
  for (size_t end = 0; end != std::wstring::npos;) {
    end = wide->find(L'\\', end + 1);
    CreateDirectoryW(wide->substr(0, end).c_str(), nullptr);
  }
  const DWORD error = GetLastError();
  const DWORD attributes = GetFileAttributesW(wide->c_str());
  if (attributes != INVALID_FILE_ATTRIBUTES &&
      (attributes & FILE_ATTRIBUTE_DIRECTORY)) {
    return absl::OkStatus();
  }
  return SystemError(error, "cannot create");
}

absl::Status RemoveFile(const std::string& path) {
  const absl::StatusOr<std::wstring> wide = WidePath(path);
  if (!wide.ok()) return wide.status();
  if (!DeleteFileW(wide->c_str())) return LastError("cannot remove");
  return absl::OkStatus();
}

}  // namespace strida::os
