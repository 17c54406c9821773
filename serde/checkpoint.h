#ifndef STRIDA_SERDE_CHECKPOINT_H_
#define STRIDA_SERDE_CHECKPOINT_H_

// A model's parameters in any of the formats that have named tensors.

#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "strida/serde/format.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/optim/parameters.h"

namespace strida {

// Every tensor of a file, with any optimizer's state. Real floats are trained,
// unless the file says that they do not require a gradient, as a state_dict of
// PyTorch's says of them all.
absl::StatusOr<optim::Parameters> LoadParameters(std::string_view path,
                                                 const Device& device,
                                                 ReadOptions options = {});

// The model alone, for others to load. Whether a tensor requires a gradient is
// kept only where the format has a place for that.
absl::Status SaveWeights(std::string_view path,
                         const optim::Parameters& parameters,
                         WriteOptions options = {});

// All that a run needs to go on exactly as it would have.
absl::Status SaveCheckpoint(std::string_view path,
                            const optim::Parameters& parameters,
                            WriteOptions options = {});

}  // namespace strida

#endif  // STRIDA_SERDE_CHECKPOINT_H_
