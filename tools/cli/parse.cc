#include "strida/tools/cli/parse.h"

#include <cstddef>
#include <iostream>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "CLI/CLI.hpp"
#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "strida/tools/cli/command.h"
#include "strida/tools/cli/text.h"
#include "strida/tools/cli/version.h"

namespace strida::cli {
namespace {

constexpr char kFooter[] = R"(Examples:
  strida inspect model.onnx
  strida show model.safetensors fc.weight --slice '0,:8'
  strida convert model.pt model.safetensors
  strida diff model.pt model.safetensors
  strida run model.onnx --input pixels=pixels.npy

Exit codes: 0 success, 1 differences found, 2 error.
`strida COMMAND --help` describes a command.)";

void Add(CLI::App& app, const Option& option) {
  CLI::Option* added = nullptr;
  if (auto* const* flag = std::get_if<bool*>(&option.target)) {
    added = app.add_flag(option.name, **flag, option.help);
  } else if (auto* const* text = std::get_if<std::string*>(&option.target)) {
    added = app.add_option(option.name, **text, option.help);
  } else {
    // Without this an option would swallow the positional arguments after it,
    // and a glob in brackets would be taken for a list.
    added = app.add_option(option.name,
                           *std::get<std::vector<std::string>*>(option.target),
                           option.help)
                ->allow_extra_args(false);
  }
  added->required(option.required)->option_text(" " + option.value_name);
}

}  // namespace

std::variant<Command*, ExitCode> ParseArguments(
    int argc, char** argv,
    absl::Span<const std::unique_ptr<Command>> commands) {
  CLI::App app(
      "Inspects, converts and compares tensor files, and runs ONNX models.",
      "strida");
  app.get_formatter()->enable_footer_formatting(false);
  app.get_formatter()->column_width(26);
  app.get_formatter()->right_column_width(54);
  app.set_version_flag("--version", kVersion);
  app.footer(kFooter);
  app.require_subcommand(0, 1);
  std::vector<CLI::App*> subcommands;
  for (const std::unique_ptr<Command>& command : commands) {
    const Usage usage = command->Describe();
    CLI::App* subcommand = app.add_subcommand(usage.name, usage.summary);
    subcommand->footer(usage.details);
    for (const Option& option : usage.options) Add(*subcommand, option);
    subcommands.push_back(subcommand);
  }
  try {
    app.parse(argc, app.ensure_utf8(argv));
  } catch (const CLI::Success& request) {
    app.exit(request);
    return kSuccess;
  } catch (const CLI::ParseError& error) {
    std::string name = "strida";
    for (const CLI::App* subcommand : app.get_subcommands()) {
      absl::StrAppend(&name, " ", subcommand->get_name());
    }
    PrintNote(absl::StrCat(error.what(), "; see `", name, " --help`"));
    return kError;
  }
  for (size_t i = 0; i < commands.size(); ++i) {
    if (subcommands[i]->parsed()) return commands[i].get();
  }
  std::cerr << app.help();
  return kError;
}

}  // namespace strida::cli
