#ifndef STRIDA_TENSOR_LINALG_SHADERS_ROUTINES_H_
#define STRIDA_TENSOR_LINALG_SHADERS_ROUTINES_H_

// Vulkan's side of the routines in ../factor_routines.h.

#include "absl/status/status.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/backend/shader_list.h"

namespace strida::internal::linalg::shaders {

using AddShaders = absl::Status(const backend::RoutineKernel& kernel,
                                backend::ShaderList& shaders);

AddShaders AddSolve;  // With one input, it inverts.
AddShaders AddSolveTriangular;
AddShaders AddDet;  // With two outputs, they are those of SlogDet.
AddShaders AddCholesky;
AddShaders AddLu;
AddShaders AddQr;

}  // namespace strida::internal::linalg::shaders

#endif  // STRIDA_TENSOR_LINALG_SHADERS_ROUTINES_H_
