#include "strida/tensor/core/os/shared_library.h"

#include <dlfcn.h>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace strida::os {

absl::StatusOr<void*> LoadSymbol(const char* file, const char* symbol) {
  void* library = dlopen(file, RTLD_NOW | RTLD_LOCAL);
  void* address = library != nullptr ? dlsym(library, symbol) : nullptr;
  if (address != nullptr) return address;
  const char* reason = dlerror();
  return absl::NotFoundError(reason != nullptr ? reason : symbol);
}

}  // namespace strida::os
