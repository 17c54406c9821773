#ifndef STRIDA_TENSOR_CORE_OS_THREADS_H_
#define STRIDA_TENSOR_CORE_OS_THREADS_H_

#include <memory>

#include "absl/functional/any_invocable.h"

namespace strida::os {

// How many processors the calling thread's affinity mask and, on Linux, the
// process's CPU quota allow; at least 1.
int AvailableProcessors();

// A thread that is joined when destroyed. Unlike std::thread, it reports a
// failure to start without an exception.
class Thread {
 public:
  // Null if the system refuses another thread.
  static std::unique_ptr<Thread> Start(absl::AnyInvocable<void()> body);
  virtual ~Thread() = default;
};

}  // namespace strida::os

#endif  // STRIDA_TENSOR_CORE_OS_THREADS_H_
