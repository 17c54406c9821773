#ifndef STRIDA_SERDE_READER_H_
#define STRIDA_SERDE_READER_H_

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "strida/serde/contents.h"
#include "strida/serde/format.h"
#include "strida/serde/input.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/sparse/sparse_tensor.h"
#include "strida/tensor/tensor.h"

namespace strida {

// An open file of tensors. Copies are cheap, and any number of threads may use
// one at once. Errors name the file and the tensor.
class TensorFile {
 public:
  // Reads `input` as one of `options.formats`, so that a program links only the
  // formats that it names. OpenTensorFile in tensor_file.h knows them all.
  static absl::StatusOr<TensorFile> Open(const Input& input,
                                         const ReadOptions& options);
  // For a format's own entry points, which take more than ReadOptions.
  static absl::StatusOr<TensorFile> FromOpened(std::string_view path,
                                               const Format& format,
                                               OpenedFile opened);

  const std::string& path() const;
  // The other files that it reads from: its shards or external data.
  const std::vector<std::string>& sibling_paths() const;
  const Format& format() const;
  const FileContents& contents() const;
  // In the file's order.
  const std::vector<Entry>& entries() const { return contents().entries; }
  const Metadata& metadata() const { return contents().metadata; }
  const TypedMetadata& typed_metadata() const {
    return contents().typed_metadata;
  }
  const std::vector<SkippedValue>& skipped() const {
    return contents().skipped;
  }

  // Null if there is none. An unnamed tensor answers to "" and to the file's
  // stem, here and below.
  const Entry* Find(std::string_view name) const;

  // A row-major tensor that later changes to the file do not affect. A
  // quantized one is decoded.
  absl::StatusOr<Tensor<>> Load(std::string_view name,
                                const Device& device) const;
  // A window on the file itself, with the file's strides, which may outlive
  // this object. The file must not be changed in place meanwhile; replacing it,
  // as strida does, is safe. It is a copy if the data is compressed, packed,
  // unaligned or byte-swapped, or if the device is not the host.
  absl::StatusOr<TensorView<>> Map(std::string_view name,
                                   const Device& device) const;
  absl::StatusOr<SparseTensor> LoadSparse(std::string_view name,
                                          const Device& device) const;
  // In row-major order; the entry has the shape.
  absl::StatusOr<std::vector<std::string>> LoadStrings(
      std::string_view name) const;
  // The bytes of an entry that has a block_type, in place in the file.
  absl::StatusOr<Input> MapBlocks(std::string_view name) const;

  // This file's data for a writer, loaded through `device` one tensor at a
  // time.
  TensorSource AsSource(const Device& device) const;

 private:
  struct State;
  explicit TensorFile(std::shared_ptr<const State> state);

  std::shared_ptr<const State> state_;
};

}  // namespace strida

#endif  // STRIDA_SERDE_READER_H_
