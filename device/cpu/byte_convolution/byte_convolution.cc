#include "strida/device/cpu/byte_convolution/byte_convolution.h"

#include "strida/device/cpu/byte_convolution/byte_loops.h"
#include "strida/device/cpu/byte_convolution/panel_convolution.h"
#include "strida/device/cpu/byte_convolution/stencil_convolution.h"
#include "strida/device/cpu/kernels/kernels.h"
#include "strida/device/cpu/runtime/context.h"
#include "strida/device/cpu/simd/routines.h"
#include "strida/tensor/backend/kernel.h"

namespace strida::internal::cpu {

bool SupportsByteConvolutions(const Routines& routines) {
  return ByteLoopsFor(routines).multiply != nullptr;
}

KernelOr PrepareByteConvolution(const backend::ConvolutionKernel& kernel,
                                Context& context) {
  return SuitsStencils(kernel) ? PrepareStencilConvolution(kernel, context)
                               : PreparePanelConvolution(kernel, context);
}

}  // namespace strida::internal::cpu
