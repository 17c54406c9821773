#ifndef STRIDA_DEVICE_CPU_KERNELS_SPATIAL_AXIS_H_
#define STRIDA_DEVICE_CPU_KERNELS_SPATIAL_AXIS_H_

#include <cstddef>
#include <cstdint>

#include "strida/tensor/backend/kernel.h"

namespace strida::internal::cpu {

// One axis of a convolution, counted from the last. If the kernel lacks it, its
// extents are 1.
struct SpatialAxis {
  SpatialAxis(const backend::ConvolutionKernel& kernel, size_t from_last) {
    if (from_last >= kernel.window.size()) return;
    const size_t i = kernel.window.size() - 1 - from_last;
    input = kernel.input_size[i];
    output = kernel.output_size[i];
    window = kernel.window[i];
    stride = kernel.stride[i];
    dilation = kernel.dilation[i];
    padding = kernel.padding_before[i];
  }

  int64_t input = 1, output = 1, window = 1;
  int64_t stride = 1, dilation = 1, padding = 0;
};

}  // namespace strida::internal::cpu

#endif  // STRIDA_DEVICE_CPU_KERNELS_SPATIAL_AXIS_H_
