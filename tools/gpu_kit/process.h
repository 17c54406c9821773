#ifndef STRIDA_TOOLS_GPU_KIT_PROCESS_H_
#define STRIDA_TOOLS_GPU_KIT_PROCESS_H_

#include <sys/types.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"

namespace strida::gpu_kit {

// A child that reads and writes lines. Its stderr is dropped, and it is killed
// when this is destroyed.
class Process {
 public:
  // The program, which is looked for on PATH, and its arguments.
  static absl::StatusOr<std::unique_ptr<Process>> Start(
      std::vector<std::string> command);

  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  absl::Status WriteLine(std::string_view line) const;
  // An error if the child ends first, or takes longer than `patience`.
  absl::StatusOr<std::string> ReadLine(absl::Duration patience) const;

 private:
  Process(pid_t id, int socket) : id_(id), socket_(socket) {}

  pid_t id_;
  int socket_;
};

}  // namespace strida::gpu_kit

#endif  // STRIDA_TOOLS_GPU_KIT_PROCESS_H_
