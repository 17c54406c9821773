// The strida command: docs/cli.md describes it.

#include <iostream>
#include <memory>
#include <variant>

#include "absl/status/statusor.h"
#include "strida/tools/cli/command.h"
#include "strida/tools/cli/parse.h"
#include "strida/tools/cli/text.h"

int main(int argc, char** argv) {
  namespace cli = ::strida::cli;
  const std::unique_ptr<cli::Command> commands[] = {
      cli::InspectCommand(), cli::ShowCommand(), cli::ConvertCommand(),
      cli::DiffCommand(),    cli::RunCommand(),  cli::DevicesCommand(),
  };
  const auto parsed = cli::ParseArguments(argc, argv, commands);
  if (const auto* code = std::get_if<cli::ExitCode>(&parsed)) return *code;

  const absl::StatusOr<cli::ExitCode> result =
      std::get<cli::Command*>(parsed)->Run();
  if (!std::cout.flush()) {
    cli::PrintNote("cannot write to standard output");
    return cli::kError;
  }
  if (result.ok()) return *result;
  cli::PrintNote(result.status().message());
  return cli::kError;
}
