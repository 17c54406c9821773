#ifndef STRIDA_TENSOR_CORE_OS_FORK_TESTING_H_
#define STRIDA_TENSOR_CORE_OS_FORK_TESTING_H_

#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

namespace strida::os {

// Whether `body` returns true in a forked child, which then exits as a program
// does. A child that hangs is ended by an alarm.
template <typename Body>
bool HoldsInAChild(Body body) {
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child == 0) {
    alarm(30);
    std::exit(body() ? EXIT_SUCCESS : EXIT_FAILURE);
  }
  int status = -1;
  return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

}  // namespace strida::os

#endif  // STRIDA_TENSOR_CORE_OS_FORK_TESTING_H_
