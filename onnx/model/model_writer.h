#ifndef STRIDA_ONNX_MODEL_MODEL_WRITER_H_
#define STRIDA_ONNX_MODEL_MODEL_WRITER_H_

#include <cstddef>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/status/status.h"
#include "strida/onnx/data_files.h"
#include "strida/onnx/model/inventory.h"
#include "strida/onnx/model/payload.h"
#include "strida/onnx/proto/model.pb.h"
#include "strida/onnx/proto/tensor.pb.h"
#include "strida/onnx/save_options.h"
#include "strida/serde/contents.h"
#include "strida/serde/format.h"
#include "strida/serde/output.h"

namespace strida::onnx::internal {

// Writes a model once. External data and the new data of the main graph's
// initializers are fetched one tensor at a time, as they are written.
class ModelWriter {
 public:
  // The arguments, here and below, must outlive this. `model` is used up.
  ModelWriter(ModelProto& model, const DataFiles& files);

  // `weight` counts in the model's inventory.

  // Treats a dense weight as if it were external.
  void KeepExternal(size_t weight);
  // Gives a weight the data that `source` has at `index` for a checked `entry`.
  absl::Status Replace(size_t weight, const Entry& entry,
                       const TensorSource& source, size_t index);

  // Does not commit.
  absl::Status Write(const SaveOptions& options, Output& output) &&;

 private:
  absl::Status MoveOut(const SaveOptions& options, bool all_large,
                       Output& output);
  absl::Status FetchOutsideInitializers();
  absl::Status WriteMessage(Sink sink);

  ModelProto& model_;
  const DataFiles& files_;
  Inventory inventory_;
  std::vector<TensorProto*> tensors_;  // Dense ones, and then sparse parts.
  absl::flat_hash_set<const TensorProto*> external_;
  // The data of tensors whose messages have none.
  absl::flat_hash_map<const TensorProto*, Payload> pending_;
};

}  // namespace strida::onnx::internal

#endif  // STRIDA_ONNX_MODEL_MODEL_WRITER_H_
