#include "strida/tools/cli/text.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iostream>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"

namespace strida::cli {
namespace {

// One very long name must not widen every row.
constexpr size_t kMaxPaddedWidth = 72;

size_t CountCharacters(std::string_view utf8) {
  return std::ranges::count_if(utf8, [](char c) { return (c & 0xC0) != 0x80; });
}

}  // namespace

void PrintNote(std::string_view message) {
  std::cerr << absl::StrCat("strida: ", Printable(message), "\n");
}

std::string HumanBytes(int64_t bytes) {
  if (bytes < 1000) return absl::StrCat(bytes, " B");
  const char* prefix = "kMGTPE";
  double size = static_cast<double>(bytes) / 1000;
  while (size >= 999.95) {
    size /= 1000;
    ++prefix;
  }
  return absl::StrFormat("%.1f %cB", size, *prefix);
}

std::string Counted(int64_t count, std::string_view noun) {
  std::string digits = absl::StrCat(count);
  for (int64_t at = std::ssize(digits) - 3; at > 0; at -= 3) {
    digits.insert(at, ",");
  }
  return absl::StrCat(digits, " ", noun, count == 1 ? "" : "s");
}

std::string Listed(const std::vector<std::string>& items) {
  std::string text;
  for (size_t i = 0; i < items.size(); ++i) {
    if (i > 0) text += i + 1 < items.size() ? ", " : " and ";
    text += items[i];
  }
  return text;
}

std::string Repeat(std::string_view text, int64_t times) {
  std::string out;
  for (int64_t i = 0; i < times; ++i) out += text;
  return out;
}

int64_t SaturatingAdd(int64_t a, int64_t b) {
  return a + std::min(b, INT64_MAX - a);
}

void Table::Add(std::vector<std::string> cells) {
  for (std::string& cell : cells) cell = Printable(cell);
  rows_.push_back(std::move(cells));
}

std::string Table::ToString(std::string_view indent) const {
  std::vector<size_t> widths(alignment_.size());
  for (const std::vector<std::string>& row : rows_) {
    for (size_t i = 0; i < row.size(); ++i) {
      widths[i] =
          std::clamp(CountCharacters(row[i]), widths[i], kMaxPaddedWidth);
    }
  }
  std::string out;
  for (const std::vector<std::string>& row : rows_) {
    std::string line(indent);
    for (size_t i = 0; i < row.size(); ++i) {
      if (widths[i] == 0) continue;
      const std::string padding(
          widths[i] - std::min(widths[i], CountCharacters(row[i])), ' ');
      const bool is_left = alignment_[i] == 'l';
      absl::StrAppend(&line, is_left ? row[i] : padding,
                      is_left ? padding : row[i], "  ");
    }
    absl::StrAppend(&out, absl::StripTrailingAsciiWhitespace(line), "\n");
  }
  return out;
}

}  // namespace strida::cli
