#ifndef STRIDA_TENSOR_CORE_OS_API_WINDOWS_H_
#define STRIDA_TENSOR_CORE_OS_API_WINDOWS_H_

// The Windows API, and its text, paths and errors in the project's terms.

#ifndef NOMINMAX
#define NOMINMAX
#endif
#ifndef WIN32_LEAN_AND_MEAN
#define WIN32_LEAN_AND_MEAN
#endif
#include <windows.h>

#include <memory>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace strida::os {

struct HandleCloser {
  void operator()(HANDLE handle) const { CloseHandle(handle); }
};
using OwnedHandle = std::unique_ptr<void, HandleCloser>;

// With the code and the words that the same failure has on other systems.
absl::Status SystemError(DWORD code, std::string_view action);
inline absl::Status LastError(std::string_view action) {
  return SystemError(GetLastError(), action);
}

absl::StatusOr<std::wstring> Widen(std::string_view utf8);
std::string Narrow(std::wstring_view utf16);

// Absolute and in the \\?\ form, which may be longer than MAX_PATH.
absl::StatusOr<std::wstring> WidePath(std::string_view path);
// From that form to "C:/folder/file" or "//server/share/file".
std::string NarrowPath(std::wstring_view path);

// Calls `fill(buffer, size)` until the buffer is large enough, as the API's
// functions that return a length or else the size they need. Empty on failure.
template <typename Fill>
std::wstring FilledString(Fill fill) {
  std::wstring text(MAX_PATH, L'\0');
  for (;;) {
    const DWORD size = fill(text.data(), static_cast<DWORD>(text.size()));
    const bool fits = size < text.size();
    text.resize(fits ? size : size + 1);
    if (fits) return text;
  }
}

}  // namespace strida::os

#endif  // STRIDA_TENSOR_CORE_OS_API_WINDOWS_H_
