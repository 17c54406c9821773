#ifndef STRIDA_SERDE_PYTORCH_TAR_FORM_H_
#define STRIDA_SERDE_PYTORCH_TAR_FORM_H_

// The first container of torch.save: a tar archive of "sys_info", "pickle",
// "tensors" and "storages".

#include "absl/status/statusor.h"
#include "strida/serde/input.h"
#include "strida/serde/pytorch/torch_object.h"

namespace strida::internal {

bool IsTar(const Input& input);
absl::StatusOr<TorchObject> OpenTarForm(const Input& input);

}  // namespace strida::internal

#endif  // STRIDA_SERDE_PYTORCH_TAR_FORM_H_
