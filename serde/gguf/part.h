#ifndef STRIDA_SERDE_GGUF_PART_H_
#define STRIDA_SERDE_GGUF_PART_H_

#include <vector>

#include "absl/status/statusor.h"
#include "strida/serde/contents.h"
#include "strida/serde/input.h"

namespace strida::internal {

// One GGUF file, which may be one of a split model's.
struct GgufPart {
  FileContents contents;
  std::vector<Input> data;  // Of each entry. No two overlap.
};

absl::StatusOr<GgufPart> OpenGgufPart(const Input& input);

}  // namespace strida::internal

#endif  // STRIDA_SERDE_GGUF_PART_H_
