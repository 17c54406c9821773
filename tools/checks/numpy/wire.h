#ifndef STRIDA_TOOLS_CHECKS_NUMPY_WIRE_H_
#define STRIDA_TOOLS_CHECKS_NUMPY_WIRE_H_

// The evaluator's side of the protocol that evaluator.py describes.

#include <istream>
#include <string>

#include "absl/status/statusor.h"
#include "strida/tensor/backend/device.h"
#include "strida/tools/checks/numpy/value.h"

namespace strida::numpy_check {

// Reads one request and makes the calls in it. A call that fails gives a Value
// that holds the error; an error here means that the request is malformed.
absl::StatusOr<Value> ReadRequest(std::istream& in, const Device& device);

// Evaluates the arrays in `value`, and encodes it or else the first error.
std::string EncodeReply(const Value& value);

}  // namespace strida::numpy_check

#endif  // STRIDA_TOOLS_CHECKS_NUMPY_WIRE_H_
