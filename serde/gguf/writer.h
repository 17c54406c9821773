#ifndef STRIDA_SERDE_GGUF_WRITER_H_
#define STRIDA_SERDE_GGUF_WRITER_H_

#include "absl/status/status.h"
#include "strida/serde/contents.h"
#include "strida/serde/format.h"
#include "strida/serde/output.h"

namespace strida::internal {

// Format::write. Keys and tensors keep their order, and all that is between
// tensors is the zeros that align them, as ggml writes and demands it.
absl::Status WriteGguf(const FileContents& contents, const TensorSource& source,
                       const WriteOptions& options, Output& output);

}  // namespace strida::internal

#endif  // STRIDA_SERDE_GGUF_WRITER_H_
