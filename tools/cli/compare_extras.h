#ifndef STRIDA_TOOLS_CLI_COMPARE_EXTRAS_H_
#define STRIDA_TOOLS_CLI_COMPARE_EXTRAS_H_

// Comparing what two files have besides their tensors.

#include <cstdint>
#include <string>
#include <vector>

#include "strida/serde/reader.h"

namespace strida::cli {

enum class Verdict : uint8_t {
  kEqual,
  kClose,  // Within the tolerance.
  kDifferent,
  kUnknown,  // There is no telling whether the two agree.
  kIgnored,  // One file has it, and the other is not expected to.
};

struct Finding {
  Verdict verdict = Verdict::kEqual;
  std::string text = {};  // Empty if the two are equal.
};

struct NamedFinding {
  std::string name;
  Finding finding;
};

// One finding for the programs, the structure, each skipped value and each key
// of the metadata, where either file has them.
std::vector<NamedFinding> CompareExtras(const TensorFile& a,
                                        const TensorFile& b);

}  // namespace strida::cli

#endif  // STRIDA_TOOLS_CLI_COMPARE_EXTRAS_H_
