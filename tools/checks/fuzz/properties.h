#ifndef STRIDA_TOOLS_CHECKS_FUZZ_PROPERTIES_H_
#define STRIDA_TOOLS_CHECKS_FUZZ_PROPERTIES_H_

// What must hold of any file, however damaged.

#include <set>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "strida/serde/format.h"
#include "strida/serde/reader.h"
#include "strida/tensor/backend/device.h"
#include "strida/tools/checks/fuzz/target.h"

namespace strida::fuzz {

// Allows the most that docs/limits.md lets a small file ask for.
const Device& Cpu();

// Every format but ONNX's, and a limit on decompression that suits small
// inputs.
ReadOptions AnyFormat();

// False, if `refusal` blames the input in words that are safe to print.
Verdict Refused(const absl::Status& refusal);

// Each tensor is refused, or else fits its entry and is the same when mapped.
// If all load, then a format that agrees to write them reads back the same.
Verdict CheckFile(const absl::StatusOr<TensorFile>& file);

// The names of the formats of which CheckFile has loaded a file with tensors.
std::set<std::string>& FormatsLoaded();

// `a` and `b` hold the same tensors under the same names.
absl::Status CheckSameTensors(const TensorFile& a, const TensorFile& b);

}  // namespace strida::fuzz

#endif  // STRIDA_TOOLS_CHECKS_FUZZ_PROPERTIES_H_
