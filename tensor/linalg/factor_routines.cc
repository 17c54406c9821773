#include "strida/tensor/linalg/factor_routines.h"

#include "strida/tensor/backend/routine.h"
#include "strida/tensor/linalg/adjoint.h"
#include "strida/tensor/linalg/call.h"
#include "strida/tensor/linalg/factor_gradients.h"
#include "strida/tensor/linalg/host/factor_kernels.h"
#include "strida/tensor/linalg/shaders/routines.h"

namespace strida::internal::linalg {
namespace {

template <auto kRule>
constexpr Definition Define(const backend::Routine& routine) {
  return {{routine.name, HasNoDecomposition, GradientOf<kRule>}, routine};
}

}  // namespace

constexpr Definition kSolve =
    Define<OfSolve>({.name = "Solve",
                     .prepare_for_host = PrepareSolve,
                     .add_shaders = shaders::AddSolve});
constexpr Definition kInv = Define<OfInv>({.name = "Inv",
                                           .prepare_for_host = PrepareSolve,
                                           .add_shaders = shaders::AddSolve});
constexpr Definition kSolveTriangular =
    Define<OfSolveTriangular>({.name = "SolveTriangular",
                               .prepare_for_host = PrepareSolveTriangular,
                               .add_shaders = shaders::AddSolveTriangular});
constexpr Definition kDet = Define<OfDet>({.name = "Det",
                                           .prepare_for_host = PrepareDet,
                                           .add_shaders = shaders::AddDet});
constexpr Definition kSlogDet =
    Define<OfSlogDet>({.name = "SlogDet",
                       .prepare_for_host = PrepareDet,
                       .add_shaders = shaders::AddDet});
constexpr Definition kCholesky =
    Define<OfCholesky>({.name = "Cholesky",
                        .prepare_for_host = PrepareCholesky,
                        .add_shaders = shaders::AddCholesky});
constexpr Definition kLu = Define<OfLu>({.name = "Lu",
                                         .prepare_for_host = PrepareLu,
                                         .add_shaders = shaders::AddLu});
constexpr Definition kQr = Define<OfQr>({.name = "Qr",
                                         .prepare_for_host = PrepareQr,
                                         .add_shaders = shaders::AddQr});

}  // namespace strida::internal::linalg
