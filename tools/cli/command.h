#ifndef STRIDA_TOOLS_CLI_COMMAND_H_
#define STRIDA_TOOLS_CLI_COMMAND_H_

#include <memory>

#include "absl/status/statusor.h"
#include "strida/tools/cli/usage.h"  // IWYU pragma: export

namespace strida::cli {

enum ExitCode : int { kSuccess = 0, kDifferent = 1, kError = 2 };

// A subcommand. Each is one file, with one row in main.cc.
class Command {
 public:
  virtual ~Command() = default;

  // The options point into this object, and are filled before Run is called.
  virtual Usage Describe() = 0;
  // An error is printed on stderr, and gives kError.
  virtual absl::StatusOr<ExitCode> Run() = 0;
};

std::unique_ptr<Command> InspectCommand();
std::unique_ptr<Command> ShowCommand();
std::unique_ptr<Command> ConvertCommand();
std::unique_ptr<Command> DiffCommand();
std::unique_ptr<Command> RunCommand();
std::unique_ptr<Command> DevicesCommand();

}  // namespace strida::cli

#endif  // STRIDA_TOOLS_CLI_COMMAND_H_
