#ifndef STRIDA_TENSOR_CORE_OS_FORK_H_
#define STRIDA_TENSOR_CORE_OS_FORK_H_

// What keeps shared state usable in the child of a fork(), which has only the
// thread that called it.

#include <cstdint>
#include <mutex>

namespace strida::os {

// How many forks lie between the program's start and this process. Threads that
// were started under another count do not exist here.
uint64_t ForkCount();

// While one exists, a fork() on another thread waits, so no child finds this
// scope half done. Scopes may nest, and may wait for other threads' scopes.
class ForkDelay {
 public:
  ForkDelay() { Enter(); }
  ForkDelay(const ForkDelay&) = delete;
  ForkDelay& operator=(const ForkDelay&) = delete;
  ~ForkDelay() { Leave(); }

 private:
  static void Enter();
  static void Leave();
};

// A std::scoped_lock that no child inherits from another thread.
class ForkSafeLock {
 public:
  explicit ForkSafeLock(std::mutex& mutex) : lock_(mutex) {}

 private:
  const ForkDelay delay_;
  const std::scoped_lock<std::mutex> lock_;
};

}  // namespace strida::os

#endif  // STRIDA_TENSOR_CORE_OS_FORK_H_
