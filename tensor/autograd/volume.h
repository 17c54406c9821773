#ifndef STRIDA_TENSOR_AUTOGRAD_VOLUME_H_
#define STRIDA_TENSOR_AUTOGRAD_VOLUME_H_

// The geometry of windows as host routines want it: always three axes.

#include <cstdint>

#include "strida/tensor/core/shape.h"
#include "strida/tensor/ops/internal/windows.h"

namespace strida::autograd {

struct WindowAxis {
  // Where the window at `output` has its `tap`; perhaps in the padding.
  int64_t Source(int64_t output, int64_t tap) const {
    return output * stride + tap * dilation - before;
  }
  bool Holds(int64_t source) const { return source >= 0 && source < inputs; }

  int64_t inputs = 1, outputs = 1, taps = 1;
  int64_t stride = 1, dilation = 1, before = 0;
};

struct Volume {
  // The shapes are [batch, channels, size...].
  Volume(const internal::Windows& windows, const Dims& input,
         const Dims& output) {
    for (int i = 0; i < windows.rank(); ++i) {
      const WindowAxis& axis = axes[3 - windows.rank() + i] = {
          input[i + 2],      output[i + 2],       windows.size[i],
          windows.stride[i], windows.dilation[i], windows.before[i]};
      inputs *= axis.inputs;
      outputs *= axis.outputs;
      taps *= axis.taps;
    }
  }

  WindowAxis axes[3];  // Depth, height and width.
  int64_t inputs = 1, outputs = 1, taps = 1;
};

}  // namespace strida::autograd

#endif  // STRIDA_TENSOR_AUTOGRAD_VOLUME_H_
