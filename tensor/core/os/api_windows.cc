#include "strida/tensor/core/os/api_windows.h"

#include <algorithm>
#include <string>
#include <string_view>
#include <system_error>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"

namespace strida::os {
namespace {

constexpr std::wstring_view kLongPrefix = LR"(\\?\)";
constexpr std::wstring_view kLongSharePrefix = LR"(\\?\UNC\)";
constexpr std::wstring_view kDevicePrefix = LR"(\\.\)";

}  // namespace

absl::Status SystemError(DWORD code, std::string_view action) {
  const std::error_condition condition =
      std::system_category().default_error_condition(static_cast<int>(code));
  if (condition && condition.category() == std::generic_category()) {
    return absl::ErrnoToStatus(condition.value(), action);
  }
  std::wstring message(512, L'\0');
  message.resize(FormatMessageW(FORMAT_MESSAGE_FROM_SYSTEM |
                                    FORMAT_MESSAGE_IGNORE_INSERTS |
                                    FORMAT_MESSAGE_MAX_WIDTH_MASK,
                                nullptr, code, 0, message.data(),
                                static_cast<DWORD>(message.size()), nullptr));
  return absl::UnknownError(
      absl::StrCat(action, ": ", Narrow(message), "(error ", code, ")"));
}

absl::StatusOr<std::wstring> Widen(std::string_view utf8) {
  if (utf8.empty()) return std::wstring();
  // No character takes more units than it has bytes.
  std::wstring utf16(utf8.size(), L'\0');
  const int size = static_cast<int>(utf8.size());
  utf16.resize(MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, utf8.data(),
                                   size, utf16.data(), size));
  if (utf16.empty()) return absl::InvalidArgumentError("the name is not UTF-8");
  return utf16;
}

std::string Narrow(std::wstring_view utf16) {
  std::string utf8(3 * utf16.size(), '\0');
  utf8.resize(WideCharToMultiByte(
      CP_UTF8, 0, utf16.data(), static_cast<int>(utf16.size()), utf8.data(),
      static_cast<int>(utf8.size()), nullptr, nullptr));
  return utf8;
}

absl::StatusOr<std::wstring> WidePath(std::string_view path) {
  const absl::StatusOr<std::wstring> wide = Widen(path);
  if (!wide.ok() || wide->starts_with(kLongPrefix)) return wide;
  // That form is taken literally, so "/", "." and ".." must go first.
  const std::wstring full = FilledString([&](wchar_t* buffer, DWORD size) {
    return GetFullPathNameW(wide->c_str(), size, buffer, nullptr);
  });
  if (full.empty()) return SystemError(ERROR_FILE_NOT_FOUND, "cannot open");
  if (full.starts_with(kLongPrefix) || full.starts_with(kDevicePrefix)) {
    return full;
  }
  return full.starts_with(LR"(\\)")
             ? std::wstring(kLongSharePrefix) + full.substr(2)
             : std::wstring(kLongPrefix) + full;
}

std::string NarrowPath(std::wstring_view path) {
  std::string narrow;
  if (path.starts_with(kLongSharePrefix)) {
    path.remove_prefix(kLongSharePrefix.size());
    narrow = "//";
  } else if (path.starts_with(kLongPrefix)) {
    path.remove_prefix(kLongPrefix.size());
  }
  narrow += Narrow(path);
  std::ranges::replace(narrow, '\\', '/');
  return narrow;
}

}  // namespace strida::os
