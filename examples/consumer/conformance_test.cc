#include "strida/device/testing/conformance.h"

#include "backend/scalar_device.h"

namespace {

[[maybe_unused]] const bool kRegistered = strida::RegisterConformanceTests(
    {.name = "Scalar", .open = app::OpenScalarDevice, .skip_large = true});

}  // namespace
