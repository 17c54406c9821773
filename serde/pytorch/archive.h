#ifndef STRIDA_SERDE_PYTORCH_ARCHIVE_H_
#define STRIDA_SERDE_PYTORCH_ARCHIVE_H_

// The containers of torch.save: a zip archive, or before PyTorch 1.6 pickles
// and storages back to back.

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "strida/serde/format.h"
#include "strida/serde/input.h"
#include "strida/serde/pytorch/pickle.h"
#include "strida/serde/zip/zip_reader.h"
#include "strida/tensor/core/dtype.h"

namespace strida::internal {

// What a pickle says of a storage.
struct TorchStorageId {
  DType dtype = DType::kU8;  // u8 if untyped.
  std::string_view key;
  std::string_view device;
  int64_t offset = 0;  // In elements. Only old files have views of storages.
};
absl::StatusOr<TorchStorageId> ParseStorageId(const PickleNode& node);

// A saved object, with the storages that it refers to by key.
struct TorchObject {
  std::string name;  // What its tensors' names start with.
  Input bytes;       // Keeps the pickle's text alive.
  std::unique_ptr<Pickle> pickle;
  absl::flat_hash_map<std::string, ZipMember> storages;
  bool is_big_endian = false;
  bool is_script = false;
};

Match SniffTorchArchive(const Input& input);
// One object, or for TorchScript the module and its constants.
absl::StatusOr<std::vector<TorchObject>> OpenTorchArchive(
    const Input& input, const ReadOptions& options);

}  // namespace strida::internal

#endif  // STRIDA_SERDE_PYTORCH_ARCHIVE_H_
