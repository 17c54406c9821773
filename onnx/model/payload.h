#ifndef STRIDA_ONNX_MODEL_PAYLOAD_H_
#define STRIDA_ONNX_MODEL_PAYLOAD_H_

// A tensor's raw bytes on their way to a file.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/cord.h"
#include "strida/onnx/data_files.h"
#include "strida/onnx/proto/tensor.pb.h"
#include "strida/serde/contents.h"
#include "strida/serde/format.h"
#include "strida/serde/output.h"

namespace strida::onnx::internal {

using Sink = absl::FunctionRef<absl::Status(std::string_view)>;

absl::Status Send(const absl::Cord& bytes, Sink sink);

// Bytes that are fetched only when they are sent. What one is made from must
// outlive it, except for an external tensor's message.
struct Payload {
  // Nothing unless the message holds data that can be raw bytes.
  static std::optional<Payload> OfInline(const TensorProto& tensor);
  static absl::StatusOr<Payload> OfExternal(const TensorProto& tensor,
                                            const DataFiles& files);
  static Payload OfSource(const Entry& entry, const TensorSource& source,
                          size_t index);

  uint64_t size = 0;
  std::function<absl::Status(Sink)> send;
  // If not empty, payloads with the same origin have the same bytes.
  std::string origin;
};

// The file of external data beside `model`, which is made on first use.
class DataWriter {
 public:
  DataWriter(Output& model, std::string location);

  // Writes `payload`, and makes it the only data of `tensor`.
  absl::Status Add(const Payload& payload, TensorProto& tensor);

 private:
  absl::StatusOr<uint64_t> Append(const Payload& payload);

  Output& model_;
  std::string location_;
  Output* file_ = nullptr;
  absl::flat_hash_map<std::string, uint64_t> offsets_by_origin_;
};

}  // namespace strida::onnx::internal

#endif  // STRIDA_ONNX_MODEL_PAYLOAD_H_
