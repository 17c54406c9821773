#ifndef STRIDA_TOOLS_CLI_TEXT_H_
#define STRIDA_TOOLS_CLI_TEXT_H_

// Text for people. Whatever comes from a file goes through Printable.

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "strida/serde/bytes/text.h"

namespace strida::cli {

using ::strida::internal::Printable;
using ::strida::internal::Quoted;

// Prints "strida: `message`" on stderr.
void PrintNote(std::string_view message);

// "12 B", "3.4 MB": in powers of 1000.
std::string HumanBytes(int64_t bytes);
// "1 tensor", "1,024 tensors".
std::string Counted(int64_t count, std::string_view noun);
// "a", "a and b", "a, b and c".
std::string Listed(const std::vector<std::string>& items);
std::string Repeat(std::string_view text, int64_t times);

// For totals of sizes that a file states, which may be anything.
int64_t SaturatingAdd(int64_t a, int64_t b);

// Cells in aligned columns.
class Table {
 public:
  // One 'l' or 'r' for each column.
  explicit Table(std::string alignment) : alignment_(std::move(alignment)) {}

  // The cells are made printable.
  void Add(std::vector<std::string> cells);
  std::string ToString(std::string_view indent = "") const;

 private:
  std::string alignment_;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace strida::cli

#endif  // STRIDA_TOOLS_CLI_TEXT_H_
