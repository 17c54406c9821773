#include "strida/tools/gpu_kit/process.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <iterator>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"

namespace strida::gpu_kit {

absl::StatusOr<std::unique_ptr<Process>> Process::Start(
    std::vector<std::string> command) {
  // Not pipes, since a write to a socket can be kept from raising SIGPIPE.
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
    return absl::ErrnoToStatus(errno, "cannot make a pair of sockets");
  }
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null",
                                   O_WRONLY, 0);
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (std::string& word : command) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  pid_t id = 0;
  const int error = posix_spawnp(&id, arguments[0], &actions, nullptr,
                                 arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  if (error != 0) {
    close(ends[0]);
    return absl::ErrnoToStatus(error,
                               absl::StrCat("cannot start ", command[0]));
  }
  return std::unique_ptr<Process>(new Process(id, ends[0]));
}

Process::~Process() {
  close(socket_);
  kill(id_, SIGKILL);
  waitpid(id_, nullptr, 0);
}

absl::Status Process::WriteLine(std::string_view line) const {
  const std::string whole = absl::StrCat(line, "\n");
  if (send(socket_, whole.data(), whole.size(), MSG_NOSIGNAL) !=
      std::ssize(whole)) {
    return absl::UnavailableError("it has ended");
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> Process::ReadLine(absl::Duration patience) const {
  const absl::Time deadline = absl::Now() + patience;
  std::string line;
  for (absl::Duration left = patience; left > absl::ZeroDuration();
       left = deadline - absl::Now()) {
    pollfd input = {socket_, POLLIN, 0};
    const auto milliseconds = static_cast<int>(absl::ToInt64Milliseconds(left));
    if (poll(&input, 1, milliseconds + 1) <= 0) continue;
    char byte = 0;
    if (read(socket_, &byte, 1) != 1) {
      return absl::UnavailableError("it ended with no answer");
    }
    if (byte == '\n') return line;
    line += byte;
  }
  return absl::DeadlineExceededError(
      absl::StrCat("it gave no answer in ", absl::FormatDuration(patience)));
}

}  // namespace strida::gpu_kit
