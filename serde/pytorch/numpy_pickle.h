#ifndef STRIDA_SERDE_PYTORCH_NUMPY_PICKLE_H_
#define STRIDA_SERDE_PYTORCH_NUMPY_PICKLE_H_

// NumPy's arrays and scalars in a pickle.

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "strida/serde/pytorch/pickle.h"
#include "strida/serde/pytorch/torch_object.h"
#include "strida/serde/pytorch/torch_tensor.h"
#include "strida/tensor/core/dtype.h"

namespace strida::internal {

// Whether `node` is an array of anything but Python's objects.
bool IsNumpyArray(const PickleNode& node);
absl::StatusOr<TorchTensor> ParseNumpyArray(const PickleNode& node,
                                            const TorchObject& object);

// The row-major list of an array of Python's objects; otherwise null.
const PickleNode* NumpyObjects(const PickleNode& node);

struct NumpyScalar {
  std::optional<DType> dtype;  // Nothing for a string.
  std::string bytes;           // A little-endian number, or the string.
};
// Nothing unless `node` is a number or a short string.
std::optional<NumpyScalar> ParseNumpyScalar(const PickleNode& node);

}  // namespace strida::internal

#endif  // STRIDA_SERDE_PYTORCH_NUMPY_PICKLE_H_
