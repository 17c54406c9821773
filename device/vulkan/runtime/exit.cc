#include "strida/device/vulkan/runtime/exit.h"

#include <atomic>
#include <cstdlib>
#include <mutex>

#include "absl/algorithm/container.h"
#include "absl/base/no_destructor.h"
#include "absl/container/flat_hash_set.h"
#include "strida/device/vulkan/runtime/vulkan_backend.h"
#include "strida/tensor/backend/backend.h"
#include "strida/tensor/core/os/fork.h"

namespace strida::vulkan::internal {
namespace {

struct OpenBackends {
  std::mutex mutex;
  absl::flat_hash_set<backend::Backend*> all;
  std::atomic<bool> is_exiting = false;
};

OpenBackends& Backends() {
  static absl::NoDestructor<OpenBackends> backends;
  return *backends;
}

bool IsInherited(backend::Backend* backend) {
  return static_cast<VulkanBackend*>(backend)->context().is_inherited();
}

void FinishAll() {
  OpenBackends& backends = Backends();
  const os::ForkSafeLock lock(backends.mutex);
  if (backends.is_exiting) return;
  for (backend::Backend* backend : backends.all) backend->Wait().IgnoreError();
  backends.is_exiting = true;
}

// A driver may register handlers after ours, as lavapipe's compiler does, and
// those run first. But a thread's own objects are destroyed before any handler,
// so the main thread, which initializes statics, has one that ends the work.
struct Drain {
  ~Drain() {
    OpenBackends& backends = Backends();
    const os::ForkSafeLock lock(backends.mutex);
    // This waits, and unlike Wait leaves a kernel's error for its owner, in
    // case it is only a thread that loaded the library that ends.
    for (backend::Backend* backend : backends.all) {
      static_cast<VulkanBackend*>(backend)->ReleaseCachedMemory().IgnoreError();
    }
  }
};

[[maybe_unused]] const bool kDrains = [] {
  thread_local const Drain drain;
  return true;
}();

}  // namespace

void AddOpenBackend(backend::Backend* backend) {
  OpenBackends& backends = Backends();
  const os::ForkSafeLock lock(backends.mutex);
  // Handlers run in reverse, and the driver may have been loaded anew.
  if (absl::c_all_of(backends.all, IsInherited)) std::atexit(FinishAll);
  backends.all.insert(backend);
}

void RemoveOpenBackend(backend::Backend* backend) {
  const os::ForkSafeLock lock(Backends().mutex);
  Backends().all.erase(backend);
}

bool IsOpenBackend(backend::Backend* backend) {
  const os::ForkSafeLock lock(Backends().mutex);
  return Backends().all.contains(backend);
}

bool IsExiting() { return Backends().is_exiting; }

}  // namespace strida::vulkan::internal
