#ifndef STRIDA_ONNX_DATA_FILES_H_
#define STRIDA_ONNX_DATA_FILES_H_

#include <optional>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "strida/onnx/proto/tensor.pb.h"
#include "strida/serde/input.h"

namespace strida::onnx {

// The file that a message came from, and the external data beside it. A value
// type, with a value's thread safety.
class DataFiles {
 public:
  // No file, so external data is an error.
  DataFiles() = default;
  explicit DataFiles(Input file);

  // Checks `proto`, and keeps its external file open, so that replacing that
  // file changes nothing here. Past the first 64, files are opened on each use.
  absl::Status Add(const TensorProto& proto);

  // The tensor's raw bytes, if they lie in one of the files.
  absl::StatusOr<std::optional<Input>> Find(const TensorProto& proto) const;

  // Of the file that the message came from.
  std::string_view path() const { return file_.path(); }

 private:
  absl::StatusOr<Input> Open(const std::string& location) const;

  Input file_;
  absl::flat_hash_map<std::string, Input> external_;
};

}  // namespace strida::onnx

#endif  // STRIDA_ONNX_DATA_FILES_H_
