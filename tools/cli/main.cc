// The strida command: docs/cli.md describes it.

#include <iostream>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <variant>

#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "strida/serde/files/missing_option.h"
#include "strida/tools/cli/command.h"
#include "strida/tools/cli/parse.h"
#include "strida/tools/cli/text.h"

namespace {

// The library's messages know nothing of the command's options.
std::string WithOption(std::string_view message) {
  constexpr std::pair<std::string_view, std::string_view> kOptions[] = {
      {strida::internal::kUnknownInputFormat, "--from"},
      {strida::internal::kUnknownOutputFormat, "--to"},
      {strida::internal::kReadOnlyFormat, "--to"},
      {strida::internal::kMissingElement, "--element"},
      {strida::internal::kMissingBurnVersion, "--burn-version"},
  };
  for (const auto& [cause, option] : kOptions) {
    if (absl::StrContains(message, cause)) {
      return absl::StrCat(message, " (pass ", option, ")");
    }
  }
  return std::string(message);
}

}  // namespace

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
  cli::PrintNote(WithOption(result.status().message()));
  return cli::kError;
}
