#ifndef STRIDA_TENSOR_CORE_OS_ENVIRONMENT_H_
#define STRIDA_TENSOR_CORE_OS_ENVIRONMENT_H_

#include <optional>
#include <string>

namespace strida::os {

// The value of an environment variable, if it is set. UTF-8 on Windows.
std::optional<std::string> EnvironmentVariable(const char* name);

// Where this user's programs keep their caches, or empty if there is no such
// place. It need not exist yet.
std::string UserCacheFolder();

}  // namespace strida::os

#endif  // STRIDA_TENSOR_CORE_OS_ENVIRONMENT_H_
