#ifndef STRIDA_TOOLS_CLI_USAGE_H_
#define STRIDA_TOOLS_CLI_USAGE_H_

// A subcommand's options and help. They are data so that only parse.cc pays for
// compiling the parser.

#include <string>
#include <variant>
#include <vector>

namespace strida::cli {

// An option ("--name") or a positional argument ("NAME").
struct Option {
  std::string name;
  // Where its value goes: a flag, one value, or one for each time it is given.
  std::variant<bool*, std::string*, std::vector<std::string>*> target;
  std::string value_name;
  std::string help;
  bool required = false;
};

struct Usage {
  std::string name;
  std::string summary;
  std::vector<Option> options;
  std::string details;  // Printed after the options; ends with examples.
};

}  // namespace strida::cli

#endif  // STRIDA_TOOLS_CLI_USAGE_H_
