#ifndef STRIDA_TOOLS_CLI_NAMES_H_
#define STRIDA_TOOLS_CLI_NAMES_H_

// Choosing and changing tensors by name.

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace strida::cli {

// Patterns for whole names, in which `*` is any text, dots included, `?` is any
// one byte, and `\` makes the next byte literal. Brackets are ordinary, since
// tensors' names have them.
class GlobSet {
 public:
  explicit GlobSet(const std::vector<std::string>& globs)
      : globs_(globs), matched_(globs.size()) {}

  bool Match(std::string_view name);
  // An error for a glob that has matched nothing.
  absl::Status CheckAllMatched(std::string_view option,
                               std::string_view noun) const;

 private:
  std::vector<std::string> globs_;
  std::vector<bool> matched_;
};

// Rules "OLD=NEW", each of which replaces whole parts of a name, between dots
// or slashes. They apply at once, so two of them can swap names.
class Renamer {
 public:
  static absl::StatusOr<Renamer> Parse(const std::vector<std::string>& rules);

  absl::StatusOr<std::string> Rename(std::string_view name);
  // An error for a rule that has matched nothing.
  absl::Status CheckAllMatched() const;

 private:
  struct Rule {
    std::string from;
    std::string to;
    bool matched = false;
  };

  std::vector<Rule> rules_;
};

}  // namespace strida::cli

#endif  // STRIDA_TOOLS_CLI_NAMES_H_
