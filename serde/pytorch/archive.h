#ifndef STRIDA_SERDE_PYTORCH_ARCHIVE_H_
#define STRIDA_SERDE_PYTORCH_ARCHIVE_H_

// The containers of torch.save: a zip archive; before PyTorch 1.6, pickles and
// storages back to back; and at first a tar archive.

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "strida/serde/contents.h"
#include "strida/serde/format.h"
#include "strida/serde/input.h"
#include "strida/serde/pytorch/torch_object.h"

namespace strida::internal {

struct TorchArchive {
  // One object, or for TorchScript the module and its constants.
  std::vector<TorchObject> objects;
  // For TorchScript. The digest is empty if some of the code has none.
  std::string code_digest;
  std::vector<SkippedValue> extra_files;
};

Match SniffTorchArchive(const Input& input);
absl::StatusOr<TorchArchive> OpenTorchArchive(const Input& input,
                                              const ReadOptions& options);

}  // namespace strida::internal

#endif  // STRIDA_SERDE_PYTORCH_ARCHIVE_H_
