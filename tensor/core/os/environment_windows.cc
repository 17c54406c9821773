#include "strida/tensor/core/os/environment.h"

#include <cstdlib>
#include <optional>
#include <string>

#include "strida/tensor/core/os/api_windows.h"

namespace strida::os {

std::optional<std::string> EnvironmentVariable(const char* name) {
  const wchar_t* value = _wgetenv(Widen(name).value_or(L"").c_str());
  if (value == nullptr) return std::nullopt;
  return Narrow(value);
}

std::string UserCacheFolder() {
  return EnvironmentVariable("LOCALAPPDATA").value_or("");
}

}  // namespace strida::os
