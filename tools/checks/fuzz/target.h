#ifndef STRIDA_TOOLS_CHECKS_FUZZ_TARGET_H_
#define STRIDA_TOOLS_CHECKS_FUZZ_TARGET_H_

// The fuzz targets, which libFuzzer and damage_test both run.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"

namespace strida::fuzz {

// Whether the input was accepted. An error is a fault of strida's: a refusal of
// the wrong sort, or a result that breaks a promise.
using Verdict = absl::StatusOr<bool>;

struct Target {
  std::string_view name;
  // Small inputs, from fixtures whose paths are relative to the repository.
  std::vector<std::string> (*seeds)();
  Verdict (*check)(std::string_view input);
  // If not null, a change that keeps the input's structure. It gives nothing
  // for an input that has none.
  std::string (*mutate)(std::string_view input, uint32_t seed) = nullptr;
};

absl::Span<const Target> Targets();

Target NumpyTarget();
Target SafetensorsTarget();
Target PyTorchTarget();
Target BurnTarget();
Target GgufTarget();
Target ReprTarget();
Target OnnxTarget();
Target RuntimeTarget();

}  // namespace strida::fuzz

#endif  // STRIDA_TOOLS_CHECKS_FUZZ_TARGET_H_
