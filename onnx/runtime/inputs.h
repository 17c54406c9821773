#ifndef STRIDA_ONNX_RUNTIME_INPUTS_H_
#define STRIDA_ONNX_RUNTIME_INPUTS_H_

#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "strida/onnx/model.h"
#include "strida/onnx/runtime/session.h"
#include "strida/tensor/backend/device.h"

namespace strida::onnx::internal {

// OK if a session can take and give values of the signature's types.
absl::Status CheckSignature(const Signature& signature);

// `given` in the order of the signature, once it is checked against its types.
// An input that is left out is nothing.
absl::StatusOr<std::vector<Value>> OrderInputs(const Signature& signature,
                                               const Values& given,
                                               const Device& device);

// The tensor, or the sequence's tensors.
std::vector<TensorView<>> TensorsOf(const Value& value);

}  // namespace strida::onnx::internal

#endif  // STRIDA_ONNX_RUNTIME_INPUTS_H_
