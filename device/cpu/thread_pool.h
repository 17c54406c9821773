#ifndef STRIDA_DEVICE_CPU_THREAD_POOL_H_
#define STRIDA_DEVICE_CPU_THREAD_POOL_H_

#include "absl/functional/function_ref.h"

namespace strida {

// The threads that a CPU device computes on. Implement it to have strida share
// a program's own pool. In the child of a fork(), it is called as before.
class ThreadPool {
 public:
  virtual ~ThreadPool() = default;

  // How many tasks can run at once, counting the calling thread.
  virtual int num_threads() const = 0;

  // Calls `task` once for each of 0 to `count - 1`, on any threads and in any
  // order, and returns when all have returned. Tasks never wait for each other.
  // Many threads may call this at once, the pool's own among them.
  virtual void ParallelFor(int count, absl::FunctionRef<void(int)> task) = 0;
};

}  // namespace strida

#endif  // STRIDA_DEVICE_CPU_THREAD_POOL_H_
