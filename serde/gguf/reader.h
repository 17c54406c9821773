#ifndef STRIDA_SERDE_GGUF_READER_H_
#define STRIDA_SERDE_GGUF_READER_H_

#include "absl/status/statusor.h"
#include "strida/serde/format.h"
#include "strida/serde/input.h"

namespace strida::internal {

// Format::open. If `input` is the first file of a split model, this lists all
// of it, without the keys that describe the split.
absl::StatusOr<OpenedFile> OpenGgufFiles(const Input& input,
                                         const ReadOptions& options);

}  // namespace strida::internal

#endif  // STRIDA_SERDE_GGUF_READER_H_
