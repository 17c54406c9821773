#include "strida/device/cpu/cpu_device.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/tests/test_util.h"

namespace strida {

Device TestDevice() { return CpuDevice(); }

}  // namespace strida
