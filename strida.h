#ifndef STRIDA_STRIDA_H_
#define STRIDA_STRIDA_H_

// The header of the umbrella target @strida: tensors, every device, every file
// format and the ONNX runtime. To compile and link less, depend on the parts.

// IWYU pragma: begin_exports
#include "strida/device/cpu/cpu_device.h"
#include "strida/device/registry.h"
#include "strida/onnx/formats.h"
#include "strida/onnx/model.h"
#include "strida/onnx/runtime/session.h"
#include "strida/serde/tensor_file.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/quantized/quantized_ops.h"
#include "strida/tensor/sparse/sparse_ops.h"
// IWYU pragma: end_exports

#endif  // STRIDA_STRIDA_H_
