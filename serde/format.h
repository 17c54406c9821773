#ifndef STRIDA_SERDE_FORMAT_H_
#define STRIDA_SERDE_FORMAT_H_

// What a file format implements. To add one, fill in a Format and put it in the
// options' `formats`.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "strida/serde/contents.h"
#include "strida/serde/input.h"
#include "strida/serde/output.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/sparse/sparse_tensor.h"
#include "strida/tensor/tensor.h"

namespace strida {

struct Format;
// The formats must outlive the files that are opened with them.
using FormatList = std::vector<const Format*>;

struct ReadOptions {
  // A format's name. If empty, the content tells, and then the extension.
  std::string format = {};
  // The formats to choose from. In tensor_file.h, empty means DefaultFormats().
  FormatList formats = {};
  // The element type where the bytes do not record it: in burn's DataSerialize,
  // and in NumPy's void arrays, which is how it saves bf16.
  std::optional<DType> element = {};
  // The burn release that wrote the bytes, such as "0.20", where it matters.
  std::string burn_version = {};
  // The most that one compressed stream may expand to.
  int64_t max_decompressed_bytes = int64_t{16} << 30;
};

struct WriteOptions {
  // A format's name. If empty, the extension tells.
  std::string format = {};
  // As in ReadOptions.
  FormatList formats = {};
  std::optional<DType> element = {};
  std::string burn_version = {};
  // For .npz: deflate, as numpy.savez_compressed does.
  bool compress = false;
  // For a safetensors index: the data in a shard, unless one tensor is larger.
  int64_t max_shard_bytes = 5'000'000'000;
  // For shards and ONNX's data files, which a save never replaces.
  OldFileOptions old_files = {};
};

// Reads the data of an open file, from any number of threads at once. `index`
// counts in its entries, and is always that of an entry of the right kind.
// TensorFile adds the path and the tensor's name to errors.
class TensorReader {
 public:
  virtual ~TensorReader() = default;

  // A row-major tensor that shares nothing with the file.
  virtual absl::StatusOr<Tensor<>> Load(size_t index,
                                        const Device& device) const = 0;
  // A window on the file where that is possible.
  virtual absl::StatusOr<TensorView<>> Map(size_t index,
                                           const Device& device) const {
    absl::StatusOr<Tensor<>> copy = Load(index, device);
    if (!copy.ok()) return copy.status();
    return copy->View();
  }
  virtual absl::StatusOr<SparseTensor> LoadSparse(
      size_t /*index*/, const Device& /*device*/) const {
    return absl::UnimplementedError("the format has no sparse tensors");
  }
  virtual absl::StatusOr<std::vector<std::string>> LoadStrings(
      size_t /*index*/) const {
    return absl::UnimplementedError("the format has no strings");
  }
  // For an entry with a block_type. Load and Map decode a quantized one.
  virtual absl::StatusOr<Input> MapBlocks(size_t /*index*/) const {
    return absl::UnimplementedError("the format has no blocks");
  }
};

struct OpenedFile {
  FileContents contents;
  std::unique_ptr<TensorReader> reader;
  // The other files that it reads from, such as shards.
  std::vector<std::string> sibling_paths = {};
};

// Gives a writer the data of the entry at an index. The writer asks once for
// each, in the order that suits it, and lets go of one before the next. Only
// the kinds that occur need a function. Tensors may have any strides and
// device.
struct TensorSource {
  std::function<absl::StatusOr<TensorView<>>(size_t)> dense = {};
  std::function<absl::StatusOr<SparseTensor>(size_t)> sparse = {};
  // In row-major order.
  std::function<absl::StatusOr<std::vector<std::string>>(size_t)> strings = {};
  // For the entries that have a block_type.
  std::function<absl::StatusOr<Input>(size_t)> blocks = {};
};

// How sure a format is that some bytes are its own.
enum class Match : uint8_t {
  kNo,
  kMaybe,  // Enough unless the extension is another such format's.
  kYes,
};

struct Format {
  // What `write` can store. WriteTensorFile refuses sparse tensors, strings,
  // blocks and several tensors where they do not fit, and leaves out the rest.
  struct Capabilities {
    bool named_tensors = true;  // Otherwise exactly one, without its name.
    bool sparse = false;
    bool strings = false;
    bool metadata = false;
    bool requires_grad = false;
    bool device = false;
    bool id = false;
    bool blocks = false;
    bool typed_metadata = false;  // Otherwise it is given as text.
  };

  std::string name = {};                     // "safetensors"
  std::vector<std::string> extensions = {};  // In lower case: ".mpk.gz".
  // Quick, whatever the input's size. Null if the content cannot tell.
  std::function<Match(const Input&)> sniff = {};
  // Lists the contents without reading the data, where the format allows.
  std::function<absl::StatusOr<OpenedFile>(const Input&, const ReadOptions&)>
      open = {};
  // Null if the format is only read. The entries have valid shapes, and unique
  // names that are not empty; the data has been checked against them. Refuses a
  // dtype that it cannot hold before it asks for any data. Does not commit.
  std::function<absl::Status(const FileContents&, const TensorSource&,
                             const WriteOptions&, Output&)>
      write = {};
  Capabilities holds = {};
};

// The format to read `input` with: the one that `options` names, or else by
// content first and extension second, in any letter case.
absl::StatusOr<const Format*> FormatForReading(const Input& input,
                                               const ReadOptions& options);
// The format that `options` names, or else by the extension of `path`.
absl::StatusOr<const Format*> FormatForWriting(std::string_view path,
                                               const WriteOptions& options);

// The name that an unnamed tensor takes: "dir/x.npy" gives "x".
std::string FileStem(std::string_view path);

}  // namespace strida

#endif  // STRIDA_SERDE_FORMAT_H_
