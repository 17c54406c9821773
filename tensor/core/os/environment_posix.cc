#include "strida/tensor/core/os/environment.h"

#include <cstdlib>
#include <optional>
#include <string>

namespace strida::os {

std::optional<std::string> EnvironmentVariable(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr) return std::nullopt;
  return value;
}

std::string UserCacheFolder() {
#ifdef __APPLE__
  constexpr const char* kUnderHome = "/Library/Caches";
#else
  constexpr const char* kUnderHome = "/.cache";
#endif
  std::string folder = EnvironmentVariable("XDG_CACHE_HOME").value_or("");
  if (!folder.empty()) return folder;
  folder = EnvironmentVariable("HOME").value_or("");
  return folder.empty() ? folder : folder + kUnderHome;
}

}  // namespace strida::os
