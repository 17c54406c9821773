#include "strida/tensor/linalg/host/factor_kernels.h"

#include <algorithm>
#include <complex>
#include <cstdint>
#include <memory>
#include <string_view>
#include <type_traits>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "strida/tensor/backend/host.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/linalg/arguments.h"
#include "strida/tensor/linalg/host/batch.h"
#include "strida/tensor/linalg/host/cholesky.h"
#include "strida/tensor/linalg/host/determinant.h"
#include "strida/tensor/linalg/host/elements.h"
#include "strida/tensor/linalg/host/householder.h"
#include "strida/tensor/linalg/host/lane_loops.h"
#include "strida/tensor/linalg/host/lanes.h"
#include "strida/tensor/linalg/host/lu.h"
#include "strida/tensor/linalg/host/matrix.h"
#include "strida/tensor/linalg/host/product.h"
#include "strida/tensor/linalg/host/triangular.h"
#include "strida/tensor/linalg/host/workspace.h"

namespace strida::internal::linalg {
namespace {

using Prepared = absl::StatusOr<std::unique_ptr<backend::HostRoutine>>;

// The most elements, in all operands, that suit the lanes.
constexpr int64_t kMaxLaneElements = 4096;

template <typename T>
const LaneLoops<Real<T>>& LaneLoopsOf(const Workspace& workspace) {
  const AllLaneLoops& all = LaneLoopsFor(workspace.host().simd_targets());
  if constexpr (std::is_same_v<Real<T>, float>) {
    return all.f32[kParts<T> - 1];
  } else {
    return all.f64[kParts<T> - 1];
  }
}

// One number for each step of a factorization of `a`.
template <typename R>
Lanes<R> NewSteps(const Lanes<R>& a, int64_t parts, Scope& scope) {
  const int64_t steps = std::min(a.rows, a.columns);
  return {scope.Array<R>(steps * parts * a.width),
          1,
          steps,
          parts,
          a.count,
          a.width};
}

template <typename R>
Lanes<R> WithNoColumns(Lanes<R> x) {
  x.columns = 0;
  return x;
}

template <typename T>
T ElementOf(const Lanes<Real<T>>& x, int64_t i, int64_t j, int64_t lane) {
  if constexpr (kIsComplex<T>) {
    return {x(i, j)[lane], x(i, j)[x.width + lane]};
  } else {
    return x(i, j)[lane];
  }
}

// The error for the first matrix that has a 0 on its diagonal.
template <typename T>
absl::Status CheckDiagonals(const Lanes<Real<T>>& x, const LaneProblem& problem,
                            std::string_view complaint) {
  const auto is_zero = [&](int64_t i, int64_t lane) {
    return ElementOf<T>(x, i, i, lane) == T();
  };
  int zeros = 0;  // This loop has no exit, so that it is vectorized.
  for (int64_t i = 0; i < x.rows; ++i) {
    for (int64_t lane = 0; lane < x.count; ++lane) zeros += is_zero(i, lane);
  }
  for (int64_t lane = 0; zeros > 0 && lane < x.count; ++lane) {
    for (int64_t i = 0; i < x.rows; ++i) {
      if (is_zero(i, lane)) return problem.Error(lane, complaint);
    }
  }
  return absl::OkStatus();
}

template <typename T>
struct SolveKernel {
  static absl::Status Each(const Problem& problem, Workspace& workspace) {
    const Matrix<T> a = problem.input<T>(0);
    Scope scope(workspace);
    const Elimination<T> lu =
        problem.arguments.inputs.size() == 1
            ? Elimination<T>::WithIdentity(a, scope)
            : Elimination<T>(a, problem.input<T>(1), scope);
    if (!scope.ok()) return absl::OkStatus();
    if (lu.IsSingular()) return problem.Error(kIsSingular);
    lu.WriteSolution(problem.output<T>(0), workspace);
    return absl::OkStatus();
  }

  static absl::Status InLanes(const LaneProblem& problem,
                              Workspace& workspace) {
    using R = Real<T>;
    const Lanes<R> a = problem.input<R>(0), x = problem.output<R>(0);
    const bool inverts = problem.arguments.inputs.size() == 1;
    const Lanes<R> b = inverts ? x : problem.input<R>(1);
    if (inverts) {
      std::fill(x.data, x(x.rows, 0), R{0});
      for (int64_t i = 0; i < x.rows; ++i) std::fill_n(x(i, i), x.width, R{1});
    }
    Scope scope(workspace);
    const Lanes<R> swaps = NewSteps(a, 1, scope);
    if (!scope.ok()) return absl::OkStatus();
    const LaneLoops<R>& loops = LaneLoopsOf<T>(workspace);
    loops.eliminate(a, b, swaps);
    loops.substitute(a, /*upper=*/true, /*unit_diagonal=*/false, b, x);
    return CheckDiagonals<T>(a, problem, kIsSingular);
  }
};

template <typename T>
struct TriangularKernel {
  static absl::Status Each(const Problem& problem, Workspace& workspace) {
    const Matrix<T> t = problem.input<T>(0), x = problem.output<T>(0);
    const bool is_upper = problem.arguments.attributes[0] != 0;
    const bool is_unit = problem.arguments.attributes[1] != 0;
    for (int64_t i = 0; !is_unit && i < t.rows; ++i) {
      if (t(i, i) == T()) return problem.Error(kIsSingular);
    }
    Copy(problem.input<T>(1), x, workspace);
    SolveTriangular(t, is_upper ? Triangle::kUpper : Triangle::kLower,
                    is_unit ? Diagonal::kUnit : Diagonal::kStored, x,
                    workspace);
    return absl::OkStatus();
  }

  static absl::Status InLanes(const LaneProblem& problem,
                              Workspace& workspace) {
    using R = Real<T>;
    const Lanes<R> t = problem.input<R>(0);
    const bool is_upper = problem.arguments.attributes[0] != 0;
    const bool is_unit = problem.arguments.attributes[1] != 0;
    LaneLoopsOf<T>(workspace).substitute(
        t, is_upper, is_unit, problem.input<R>(1), problem.output<R>(0));
    return is_unit ? absl::OkStatus()
                   : CheckDiagonals<T>(t, problem, kIsSingular);
  }
};

template <typename T>
struct DetKernel {
  static absl::Status Each(const Problem& problem, Workspace& workspace) {
    const Matrix<T> a = problem.input<T>(0);
    Scope scope(workspace);
    const Elimination<T> lu(a, {}, scope);
    if (!scope.ok()) return absl::OkStatus();
    Determinant<T> product;
    for (int64_t i = 0; i < a.rows; ++i) {
      product.Include(lu.Pivot(i), lu.Swap(i) != i);
    }
    if (problem.arguments.outputs.size() == 1) {
      *problem.output<T>(0).data = product.Value();
    } else {
      *problem.output<T>(0).data = product.Sign();
      *problem.output<Real<T>>(1).data = product.LogAbs();
    }
    return absl::OkStatus();
  }

  static absl::Status InLanes(const LaneProblem& problem,
                              Workspace& workspace) {
    using R = Real<T>;
    const Lanes<R> a = problem.input<R>(0), out = problem.output<R>(0);
    Scope scope(workspace);
    const Lanes<R> swaps = NewSteps(a, 1, scope);
    if (!scope.ok()) return absl::OkStatus();
    LaneLoopsOf<T>(workspace).eliminate(a, WithNoColumns(a), swaps);
    const bool gives_logarithm = problem.arguments.outputs.size() == 2;
    for (int64_t lane = 0; lane < a.count; ++lane) {
      Determinant<T> product;
      for (int64_t i = 0; i < a.rows; ++i) {
        product.Include(ElementOf<T>(a, i, i, lane),
                        swaps(0, i)[lane] != static_cast<R>(i));
      }
      const T value = gives_logarithm ? product.Sign() : product.Value();
      out.data[lane] = std::real(value);
      if (kIsComplex<T>) out.data[out.width + lane] = std::imag(value);
      if (gives_logarithm) problem.output<R>(1).data[lane] = product.LogAbs();
    }
    return absl::OkStatus();
  }
};

template <typename T>
struct CholeskyKernel {
  // If a^T = u^H u, then a = l l^H for l = u^T.
  static absl::Status Each(const Problem& problem, Workspace& workspace) {
    return FactorCholesky(problem.input<T>(0).Transposed(),
                          problem.output<T>(0).Transposed(), workspace)
               ? absl::OkStatus()
               : problem.Error(kIsIndefinite);
  }

  static absl::Status InLanes(const LaneProblem& problem,
                              Workspace& workspace) {
    using R = Real<T>;
    const Lanes<R> l = problem.output<R>(0);
    LaneLoopsOf<T>(workspace).cholesky(problem.input<R>(0), l);
    return CheckDiagonals<T>(l, problem, kIsIndefinite);
  }
};

template <typename T>
struct LuKernel {
  static absl::Status Each(const Problem& problem, Workspace& workspace) {
    Scope scope(workspace);
    const Elimination<T> lu(problem.input<T>(0), {}, scope);
    if (!scope.ok()) return absl::OkStatus();
    lu.WriteFactors(problem.output<T>(0), problem.output<T>(1),
                    problem.output<int32_t>(2), workspace);
    return absl::OkStatus();
  }

  static absl::Status InLanes(const LaneProblem& problem,
                              Workspace& workspace) {
    using R = Real<T>;
    const Lanes<R> a = problem.input<R>(0);
    const Lanes<R> l = problem.output<R>(0), u = problem.output<R>(1);
    const Lanes<int32_t> rows = problem.output<int32_t>(2);
    Scope scope(workspace);
    const Lanes<R> swaps = NewSteps(a, 1, scope);
    if (!scope.ok()) return absl::OkStatus();
    LaneLoopsOf<T>(workspace).eliminate(a, WithNoColumns(a), swaps);
    std::fill(l.data, l(l.rows, 0), R{0});
    std::fill(u.data, u(u.rows, 0), R{0});
    for (int32_t i = 0; i < a.rows; ++i) {
      std::fill_n(rows(0, i), rows.width, i);
      std::copy(a(i, 0), a(i, std::min<int64_t>(i, l.columns)), l(i, 0));
      if (i >= u.rows) continue;
      std::fill_n(l(i, i), l.width, R{1});
      std::copy(a(i, i), a(i + 1, 0), u(i, i));
    }
    for (int64_t i = 0; i < swaps.columns; ++i) {
      for (int64_t lane = 0; lane < a.count; ++lane) {
        const auto other = static_cast<int64_t>(swaps(0, i)[lane]);
        std::swap(rows(0, i)[lane], rows(0, other)[lane]);
      }
    }
    return absl::OkStatus();
  }
};

template <typename T>
struct QrKernel {
  static absl::Status Each(const Problem& problem, Workspace& workspace) {
    Scope scope(workspace);
    Reflectors<T>::FactorQr(problem.input<T>(0), problem.output<T>(1), scope)
        .FormQ(problem.output<T>(0), workspace);
    return absl::OkStatus();
  }

  static absl::Status InLanes(const LaneProblem& problem,
                              Workspace& workspace) {
    using R = Real<T>;
    const Lanes<R> a = problem.input<R>(0);
    Scope scope(workspace);
    const Lanes<R> tau = NewSteps(a, a.parts, scope);
    if (!scope.ok()) return absl::OkStatus();
    LaneLoopsOf<T>(workspace).qr(a, tau, problem.output<R>(0),
                                 problem.output<R>(1));
    return absl::OkStatus();
  }
};

// Takes the faster way, by rough times that depend on the shapes alone.
template <typename T, typename Kernel>
BatchMethod Choose(const Arguments& arguments) {
  const Arguments::Array& a = arguments.inputs[0];
  const int64_t steps = std::min(a.rows, a.columns);
  const int64_t columns = std::max(a.columns, arguments.outputs[0].columns);
  const double each = 250 + 100 * static_cast<double>(steps) +
                      ProductNanoseconds<T>(a.rows, columns, steps + 32);
  double elements = 0;
  for (const auto* arrays : {&arguments.inputs, &arguments.outputs}) {
    for (const Arguments::Array& array : *arrays) {
      elements += static_cast<double>(array.rows * array.columns);
    }
  }
  const int64_t lanes =
      std::min<int64_t>(64 / sizeof(Real<T>), arguments.count());
  const double in_lanes =
      (100 + elements * kParts<T> *
                 (4 + 0.25 * kParts<T> * static_cast<double>(steps))) /
      static_cast<double>(lanes);
  if (elements > kMaxLaneElements || each < in_lanes)
    return {each, Kernel::Each};
  return {in_lanes, nullptr, Kernel::InLanes};
}

template <template <typename> typename Kernel>
Prepared Prepare(const backend::RoutineKernel& kernel, backend::Host& host) {
  const Arguments arguments(kernel);
  return NewBatchRoutine(
      kernel, host, WithType(arguments.inputs[0].dtype, [&]<typename T>(T) {
        return Choose<T, Kernel<T>>(arguments);
      }));
}

}  // namespace

Prepared PrepareSolve(const backend::RoutineKernel& kernel,
                      backend::Host& host) {
  return Prepare<SolveKernel>(kernel, host);
}

Prepared PrepareSolveTriangular(const backend::RoutineKernel& kernel,
                                backend::Host& host) {
  return Prepare<TriangularKernel>(kernel, host);
}

Prepared PrepareDet(const backend::RoutineKernel& kernel, backend::Host& host) {
  return Prepare<DetKernel>(kernel, host);
}

Prepared PrepareCholesky(const backend::RoutineKernel& kernel,
                         backend::Host& host) {
  return Prepare<CholeskyKernel>(kernel, host);
}

Prepared PrepareLu(const backend::RoutineKernel& kernel, backend::Host& host) {
  return Prepare<LuKernel>(kernel, host);
}

Prepared PrepareQr(const backend::RoutineKernel& kernel, backend::Host& host) {
  return Prepare<QrKernel>(kernel, host);
}

}  // namespace strida::internal::linalg
