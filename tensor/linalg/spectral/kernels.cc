#include "strida/tensor/linalg/spectral/kernels.h"

#include <algorithm>
#include <complex>
#include <cstddef>
#include <cstdint>

#include "absl/status/status.h"
#include "strida/tensor/backend/host.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/linalg/arguments.h"
#include "strida/tensor/linalg/host/batch.h"
#include "strida/tensor/linalg/host/lanes.h"
#include "strida/tensor/linalg/host/matrix.h"
#include "strida/tensor/linalg/host/product.h"
#include "strida/tensor/linalg/host/workspace.h"
#include "strida/tensor/linalg/spectral/decompositions.h"
#include "strida/tensor/linalg/spectral/general.h"
#include "strida/tensor/linalg/spectral/jacobi.h"
#include "strida/tensor/linalg/spectral/least_squares.h"
#include "strida/tensor/linalg/spectral/outcome.h"

namespace strida::internal::linalg {
namespace {

// Up to this size the lanes are faster even for one matrix. Beyond it they need
// a batch that fills some of them.
constexpr int64_t kAlwaysInLanes = 8, kLeastLaneBatch = 4;

absl::Status Report(const Arguments& arguments, int64_t index,
                    Outcome outcome) {
  if (outcome == Outcome::kDone) return absl::OkStatus();
  return arguments.Error(index, outcome == Outcome::kNotFinite
                                    ? "has a NaN or an infinity"
                                    : "made the iteration fail to converge");
}
absl::Status Report(const Problem& problem, Outcome outcome) {
  return Report(problem.arguments, problem.index, outcome);
}
absl::Status Report(const LaneProblem& problem, LaneOutcome result) {
  return Report(problem.arguments, problem.first + result.lane, result.outcome);
}

// An output that the routine may have been built without.
template <typename T, typename AnyProblem>
auto Vectors(const AnyProblem& problem, size_t number) {
  using Result = decltype(problem.template output<T>(0));
  return number < problem.arguments.outputs.size()
             ? problem.template output<T>(number)
             : Result{};
}

template <typename T>
const JacobiLoops<T>& Jacobi(const Workspace& workspace) {
  return JacobiLoopsFor<T>(workspace.host().simd_targets());
}

template <typename T>
struct EigKernel {
  static absl::Status Each(const Problem& problem, Workspace& workspace) {
    using Complex = std::complex<Real<T>>;
    return Report(problem, DecomposeGeneral(
                               problem.input<T>(0), problem.output<Complex>(0),
                               Vectors<Complex>(problem, 1), workspace));
  }
};

template <typename T>
struct EighKernel {
  using R = Real<T>;

  static absl::Status Each(const Problem& problem, Workspace& workspace) {
    const Matrix<T> a = problem.input<T>(0);
    const bool upper = problem.arguments.attributes[0] != 0;
    return Report(problem, DecomposeHermitian(
                               upper ? a : a.Adjoint(), problem.output<R>(0),
                               Vectors<T>(problem, 1), workspace));
  }
  static absl::Status InLanes(const LaneProblem& problem,
                              Workspace& workspace) {
    return Report(problem,
                  Jacobi<T>(workspace).eigh(
                      problem.input<R>(0), problem.arguments.attributes[0] != 0,
                      problem.output<R>(0), Vectors<R>(problem, 1)));
  }
};

template <typename T>
struct SvdKernel {
  using R = Real<T>;

  static absl::Status Each(const Problem& problem, Workspace& workspace) {
    return Report(problem,
                  DecomposeSingular(problem.input<T>(0), problem.output<R>(0),
                                    Vectors<T>(problem, 1),
                                    Vectors<T>(problem, 2), workspace));
  }
  static absl::Status InLanes(const LaneProblem& problem,
                              Workspace& workspace) {
    return Report(problem, Jacobi<T>(workspace).svd(
                               problem.input<R>(0), problem.output<R>(0),
                               Vectors<R>(problem, 1), Vectors<R>(problem, 2)));
  }
};

template <typename T>
struct LstsqKernel {
  static absl::Status Each(const Problem& problem, Workspace& workspace) {
    using R = Real<T>;
    LeastSquares<T> fit = {problem.input<T>(0),       problem.input<T>(1),
                           *problem.input<R>(2).data, problem.output<T>(0),
                           problem.output<R>(1),      problem.output<R>(2)};
    const Outcome outcome = fit.Solve(workspace);
    *problem.output<int64_t>(3).data = fit.rank;
    return Report(problem, outcome);
  }
};

template <template <typename> typename Kernel>
PreparedRoutine Prepare(const backend::RoutineKernel& kernel,
                        backend::Host& host) {
  const Arguments arguments(kernel);
  const Arguments::Array& a = arguments.inputs[0];
  const int64_t longer = std::max(a.rows, a.columns);
  const int64_t steps = std::min(a.rows, a.columns);
  // A full SVD's vectors, or many right-hand sides, may be most of the work.
  int64_t widest = steps;
  for (const Arguments::Array& output : arguments.outputs) {
    widest = std::max(widest, output.rows * output.columns / longer);
  }
  return NewBatchRoutine(
      kernel, host, WithType(a.dtype, [&]<typename T>(T) -> BatchMethod {
        if constexpr (requires { Kernel<T>::InLanes; }) {
          if (longer <= (arguments.count() < kLeastLaneBatch ? kAlwaysInLanes
                                                             : kJacobiSize)) {
            return {.nanoseconds = static_cast<double>(longer * steps * steps),
                    .in_lanes = Kernel<T>::InLanes};
          }
        }
        return {1000 * static_cast<double>(steps) +
                    ProductNanoseconds<T>(longer, widest, 4 * steps + 32),
                Kernel<T>::Each};
      }));
}

}  // namespace

PreparedRoutine PrepareEig(const backend::RoutineKernel& kernel,
                           backend::Host& host) {
  return Prepare<EigKernel>(kernel, host);
}

PreparedRoutine PrepareEigh(const backend::RoutineKernel& kernel,
                            backend::Host& host) {
  return Prepare<EighKernel>(kernel, host);
}

PreparedRoutine PrepareSvd(const backend::RoutineKernel& kernel,
                           backend::Host& host) {
  return Prepare<SvdKernel>(kernel, host);
}

PreparedRoutine PrepareLstsq(const backend::RoutineKernel& kernel,
                             backend::Host& host) {
  return Prepare<LstsqKernel>(kernel, host);
}

}  // namespace strida::internal::linalg
