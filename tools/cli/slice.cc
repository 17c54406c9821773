#include "strida/tools/cli/slice.h"

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/index.h"

namespace strida::cli {
namespace {

std::optional<Index> ParseIndex(std::string_view text) {
  if (text == "...") return kEllipsis;
  if (text == "None") return kNewAxis;
  const std::vector<std::string_view> parts = absl::StrSplit(text, ':');
  if (text.empty() || parts.size() > 3) return std::nullopt;
  std::optional<int64_t> numbers[3];
  for (size_t i = 0; i < parts.size(); ++i) {
    if (absl::StripAsciiWhitespace(parts[i]).empty()) continue;
    if (!absl::SimpleAtoi(parts[i], &numbers[i].emplace())) return std::nullopt;
  }
  if (parts.size() == 1) return Index(*numbers[0]);
  return Index(Range(numbers[0], numbers[1], numbers[2].value_or(1)));
}

}  // namespace

absl::StatusOr<std::vector<Index>> ParseSlice(std::string_view text) {
  text = absl::StripAsciiWhitespace(text);
  if (text.starts_with('[') && text.ends_with(']')) {
    text = text.substr(1, text.size() - 2);
  }
  std::vector<Index> indices;
  for (const std::string_view part :
       absl::StrSplit(absl::StripSuffix(text, ","), ',')) {
    const std::optional<Index> index =
        ParseIndex(absl::StripAsciiWhitespace(part));
    if (!index) {
      return internal::Invalid("--slice: '", part,
                               "' is not a number, start:stop:step, ... or "
                               "None");
    }
    indices.push_back(*index);
  }
  return indices;
}

}  // namespace strida::cli
