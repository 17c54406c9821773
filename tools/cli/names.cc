#include "strida/tools/cli/names.h"

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tools/cli/text.h"

namespace strida::cli {
namespace {

using internal::Invalid;

bool MatchesGlob(std::string_view pattern, std::string_view name) {
  size_t at = 0;  // In the pattern.
  // Only the latest star is ever retried, which keeps the time polynomial.
  size_t after_star = 0;
  size_t star_end = 0;
  for (size_t next = 0; next < name.size();) {
    const std::string_view rest = pattern.substr(at);
    const size_t escaped = rest.size() > 1 && rest[0] == '\\' ? 1 : 0;
    if (rest.starts_with('*')) {
      after_star = ++at;
      star_end = next;
    } else if (!rest.empty() &&
               (rest[0] == '?' || rest[escaped] == name[next])) {
      at += 1 + escaped;
      ++next;
    } else if (after_star > 0) {
      at = after_star;
      next = ++star_end;
    } else {
      return false;
    }
  }
  return pattern.find_first_not_of('*', at) == std::string_view::npos;
}

// Whether `at` is an end of `name`, or next to a dot or a slash.
bool IsBoundary(std::string_view name, size_t at) {
  return at == 0 || at == name.size() ||
         name.substr(at - 1, 2).find_first_of("./") != std::string_view::npos;
}

}  // namespace

bool GlobSet::Match(std::string_view name) {
  bool any = false;
  for (size_t i = 0; i < globs_.size(); ++i) {
    if (MatchesGlob(globs_[i], name)) any = matched_[i] = true;
  }
  return any;
}

absl::Status GlobSet::CheckAllMatched(std::string_view option,
                                      std::string_view noun) const {
  for (size_t i = 0; i < globs_.size(); ++i) {
    if (matched_[i]) continue;
    return Invalid(option, " ", Quoted(globs_[i]), " matches no ", noun);
  }
  return absl::OkStatus();
}

absl::StatusOr<Renamer> Renamer::Parse(const std::vector<std::string>& rules) {
  Renamer renamer;
  for (const std::string& rule : rules) {
    const size_t equals = rule.find('=');
    if (equals == 0 || equals == std::string::npos) {
      return Invalid("--rename ", Quoted(rule), " is not of the form OLD=NEW");
    }
    renamer.rules_.push_back({rule.substr(0, equals), rule.substr(equals + 1)});
  }
  return renamer;
}

absl::StatusOr<std::string> Renamer::Rename(std::string_view name) {
  std::string renamed;
  for (size_t at = 0; at < name.size();) {
    const auto rule = std::ranges::find_if(rules_, [&](const Rule& rule) {
      return name.substr(at).starts_with(rule.from) && IsBoundary(name, at) &&
             IsBoundary(name, at + rule.from.size());
    });
    if (rule == rules_.end()) {
      renamed += name[at++];
    } else {
      rule->matched = true;
      renamed += rule->to;
      at += rule->from.size();
    }
  }
  if (!renamed.empty()) return renamed;
  return Invalid("--rename leaves ", Quoted(name), " with no name");
}

absl::Status Renamer::CheckAllMatched() const {
  for (const Rule& rule : rules_) {
    if (rule.matched) continue;
    return Invalid("--rename: no name has ", Quoted(rule.from),
                   " as a whole part");
  }
  return absl::OkStatus();
}

}  // namespace strida::cli
