#include "strida/tensor/handle.h"

#include "absl/base/no_destructor.h"
#include "strida/tensor/backend/buffer.h"
#include "strida/tensor/backend/device.h"

namespace strida::internal {

const Device& TensorHandle::device() const {
  if (has_value()) return core_.buffer->device();
  static const absl::NoDestructor<Device> kNone;
  return *kNone;
}

}  // namespace strida::internal
