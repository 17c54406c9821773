#include "strida/tensor/array/handle.h"

#include "absl/base/no_destructor.h"
#include "absl/status/status.h"
#include "strida/tensor/backend/buffer.h"
#include "strida/tensor/backend/device.h"

namespace strida::internal {

const Device& NoDevice() {
  static const absl::NoDestructor<Device> kNone;
  return *kNone;
}

absl::Status NoValueError() {
  return absl::InvalidArgumentError(
      "a tensor has no value: it is default-constructed or moved from");
}

const Device& TensorHandle::device() const {
  return has_value() ? core_.buffer->device() : NoDevice();
}

}  // namespace strida::internal
