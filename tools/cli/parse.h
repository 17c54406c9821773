#ifndef STRIDA_TOOLS_CLI_PARSE_H_
#define STRIDA_TOOLS_CLI_PARSE_H_

#include <memory>
#include <variant>

#include "absl/types/span.h"
#include "strida/tools/cli/command.h"

namespace strida::cli {

// The command that the arguments name, with its options filled in; or the exit
// code, once help, the version or a usage error has been printed.
std::variant<Command*, ExitCode> ParseArguments(
    int argc, char** argv, absl::Span<const std::unique_ptr<Command>> commands);

}  // namespace strida::cli

#endif  // STRIDA_TOOLS_CLI_PARSE_H_
