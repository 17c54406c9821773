#ifndef STRIDA_SERDE_PYTORCH_TORCH_WRITER_H_
#define STRIDA_SERDE_PYTORCH_TORCH_WRITER_H_

#include "absl/status/status.h"
#include "strida/serde/contents.h"
#include "strida/serde/format.h"
#include "strida/serde/output.h"

namespace strida::internal {

// Writes a dictionary of tensors as torch.save does.
absl::Status WriteTorchArchive(const FileContents& contents,
                               const TensorSource& source,
                               const WriteOptions& options, Output& output);

}  // namespace strida::internal

#endif  // STRIDA_SERDE_PYTORCH_TORCH_WRITER_H_
