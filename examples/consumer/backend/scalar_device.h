#ifndef APP_BACKEND_SCALAR_DEVICE_H_
#define APP_BACKEND_SCALAR_DEVICE_H_

#include "strida/tensor/backend/device.h"

namespace app {

// A device that computes one element at a time, on the calling thread.
strida::Device OpenScalarDevice();

}  // namespace app

#endif  // APP_BACKEND_SCALAR_DEVICE_H_
