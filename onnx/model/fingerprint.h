#ifndef STRIDA_ONNX_MODEL_FINGERPRINT_H_
#define STRIDA_ONNX_MODEL_FINGERPRINT_H_

#include <string>

#include "absl/status/statusor.h"
#include "strida/onnx/data_files.h"
#include "strida/onnx/proto/model.pb.h"

namespace strida::onnx::internal {

// FileContents::program_fingerprint: the bytes of `model` without its weights'
// values, and without what only describes it, such as its producer, its nodes'
// names and inferred shapes. How a tensor is stored makes no difference. Empty
// if attributes that are not weights have over 64 MiB of external data.
absl::StatusOr<std::string> ProgramFingerprint(ModelProto model,
                                               const DataFiles& files);

}  // namespace strida::onnx::internal

#endif  // STRIDA_ONNX_MODEL_FINGERPRINT_H_
