#ifndef STRIDA_SERDE_PYTORCH_TORCH_OBJECT_H_
#define STRIDA_SERDE_PYTORCH_TORCH_OBJECT_H_

// What torch.save was given, whichever container it is in.

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "strida/serde/input.h"
#include "strida/serde/pytorch/pickle.h"
#include "strida/serde/pytorch/torch_storage.h"
#include "strida/serde/pytorch/torch_view.h"
#include "strida/tensor/core/dtype.h"

namespace strida::internal {

inline constexpr uint64_t kMaxPickleSize = uint64_t{1} << 30;

// What a storage's class, such as torch.FloatStorage, says of its elements.
struct TorchStorageType {
  // Nothing if strida has no such dtype; u8 if the storage is untyped.
  std::optional<DType> dtype;
  int64_t element_size = 0;  // 0 if the class is unknown.
  std::string_view name;
};
TorchStorageType ParseStorageType(const PickleNode& storage_class);

// What a pickle says of a storage.
struct TorchStorageId {
  TorchStorageType type;
  std::string_view key;
  std::string_view device;
  int64_t offset = 0;  // In elements. Only old files have views of storages.
};
absl::StatusOr<TorchStorageId> ParseStorageId(const PickleNode& node);

// A saved object, with the storages that it refers to by key.
struct TorchObject {
  // The tar form keeps tensors outside the pickle too.
  struct OuterTensor {
    TorchView view;
    std::string device;
  };

  // What `node` refers to, or null.
  std::shared_ptr<TorchStorage> FindStorage(const PickleNode& node) const;
  const OuterTensor* FindOuterTensor(const PickleNode& node) const;

  std::string name;  // What its tensors' names start with.
  Input bytes;       // Holds the pickle's text.
  std::unique_ptr<Pickle> pickle;
  std::map<std::string, std::shared_ptr<TorchStorage>, std::less<>> storages;
  absl::flat_hash_map<std::string, OuterTensor> outer_tensors;
  bool is_big_endian = false;
  bool is_script = false;
};

// Reads pickles and storages that lie back to back, as in the older forms.
class TorchStream {
 public:
  explicit TorchStream(const Input& input) : input_(input) {}

  absl::StatusOr<std::unique_ptr<Pickle>> NextPickle();
  absl::StatusOr<int64_t> NextInteger();
  // A count and that many elements. `key` is for messages.
  absl::StatusOr<std::shared_ptr<TorchStorage>> NextStorage(
      std::string_view key, const TorchStorageType& type);

 private:
  Input input_;
  uint64_t position_ = 0;
};

}  // namespace strida::internal

#endif  // STRIDA_SERDE_PYTORCH_TORCH_OBJECT_H_
