#ifndef STRIDA_SERDE_TENSOR_FILE_H_
#define STRIDA_SERDE_TENSOR_FILE_H_

// Loading and saving tensors in any of the formats of docs/formats.md.
//
//   STRIDA_ASSIGN_OR_RETURN(TensorFile file, OpenTensorFile("model.pt"));
//   STRIDA_ASSIGN_OR_RETURN(Tensor<> w, file.Load("fc.weight", device));
//   return SaveTensors("fc.safetensors", {{"weight", w}});
//
// Saving replaces a file at once and whole, or leaves the old one as it was.

#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/serde/contents.h"  // IWYU pragma: export
#include "strida/serde/format.h"    // IWYU pragma: export
#include "strida/serde/reader.h"    // IWYU pragma: export
#include "strida/serde/writer.h"    // IWYU pragma: export
#include "strida/tensor/backend/device.h"
#include "strida/tensor/tensor.h"

namespace strida {

// Every format but ONNX's, which need Protobuf.
const FormatList& DefaultFormats();

// Lists a file's tensors without reading their data.
absl::StatusOr<TensorFile> OpenTensorFile(std::string_view path,
                                          ReadOptions options = {});

// The only tensor of a file, such as a .npy.
absl::StatusOr<Tensor<>> LoadTensor(std::string_view path, const Device& device,
                                    ReadOptions options = {});

// Every tensor of a file, all of which must be dense.
using TensorMap = std::map<std::string, Tensor<>, std::less<>>;
absl::StatusOr<TensorMap> LoadTensors(std::string_view path,
                                      const Device& device,
                                      ReadOptions options = {});

// Where the format has names, the tensor takes the file's stem.
absl::Status SaveTensor(std::string_view path, const TensorView<>& tensor,
                        WriteOptions options = {});

struct NamedTensor {
  std::string name;
  TensorView<> tensor;
};
absl::Status SaveTensors(std::string_view path,
                         absl::Span<const NamedTensor> tensors,
                         WriteOptions options = {});

// The general form, for metadata, attributes, sparse tensors and strings, and
// for more data than fits in memory. This converts a file's tensors:
//
//   WriteTensorFile(path, file.contents(), file.AsSource(cpu))
absl::Status WriteTensorFile(std::string_view path, FileContents contents,
                             const TensorSource& source,
                             WriteOptions options = {});

}  // namespace strida

#endif  // STRIDA_SERDE_TENSOR_FILE_H_
