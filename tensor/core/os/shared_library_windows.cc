#include "strida/tensor/core/os/shared_library.h"

#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "strida/tensor/core/os/api_windows.h"

namespace strida::os {

absl::StatusOr<void*> LoadSymbol(const char* file, const char* symbol) {
  const std::wstring name = Widen(file).value_or(L"");
  // The program's folder and the system's, and never the current one.
  const HMODULE library =
      LoadLibraryExW(name.c_str(), nullptr, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS);
  if (library == nullptr) return absl::NotFoundError(LastError(file).message());
  const FARPROC address = GetProcAddress(library, symbol);
  if (address != nullptr) return reinterpret_cast<void*>(address);
  return absl::NotFoundError(LastError(symbol).message());
}

}  // namespace strida::os
