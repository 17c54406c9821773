#include "strida/tensor/linalg/spectral.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "strida/tensor/backend/routine.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/index.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/build.h"
#include "strida/tensor/graph/matrices.h"
#include "strida/tensor/graph/primitives.h"
#include "strida/tensor/linalg/adjoint.h"
#include "strida/tensor/linalg/call.h"
#include "strida/tensor/linalg/spectral/kernels.h"
#include "strida/tensor/linalg/spectral_gradients.h"
#include "strida/tensor/ops/arithmetic.h"
#include "strida/tensor/ops/creation.h"
#include "strida/tensor/ops/internal/operands.h"
#include "strida/tensor/ops/internal/promotion.h"
#include "strida/tensor/ops/internal/views.h"
#include "strida/tensor/ops/linalg.h"
#include "strida/tensor/ops/logic.h"
#include "strida/tensor/ops/manipulation.h"
#include "strida/tensor/ops/reduction.h"

namespace strida::linalg {
namespace {

namespace own = internal::linalg;
using graph::Batch;
using graph::Columns;
using graph::Rows;
using graph::Stacked;
using internal::Cast;
using internal::Describe;
using internal::PartDType;
using own::Definition;
using Results = std::vector<Expr>;
using ResultsOr = absl::StatusOr<Results>;
using Types = std::vector<graph::ResultType>;

constexpr Definition OnHost(
    std::string_view name, decltype(backend::Routine::prepare_for_host) prepare,
    decltype(graph::Operation::gradient) gradient = nullptr) {
  return {{name, own::HasNoDecomposition, gradient},
          {.name = name, .prepare_for_host = prepare}};
}

constexpr Definition kEig = OnHost("Eig", own::PrepareEig);
constexpr Definition kEigVals = OnHost("EigVals", own::PrepareEig);
constexpr Definition kEigh =
    OnHost("Eigh", own::PrepareEigh, own::GradientOf<own::OfEigh>);
constexpr Definition kEigValsh =
    OnHost("EigValsh", own::PrepareEigh, own::GradientOf<own::OfEigh>);
constexpr Definition kSvd =
    OnHost("Svd", own::PrepareSvd, own::GradientOf<own::OfSvd>);
constexpr Definition kSvdVals =
    OnHost("SvdVals", own::PrepareSvd, own::GradientOf<own::OfSvd>);
constexpr Definition kMatrixRank = OnHost("MatrixRank", own::PrepareSvd);
constexpr Definition kPinv = OnHost("Pinv", own::PrepareSvd);
constexpr Definition kLstsq = OnHost("Lstsq", own::PrepareLstsq);

enum class Vectors : uint8_t { kNone, kReduced, kFull };

// What `build` gives, or else its first error `count` times.
Results Checked(const Definition& definition,
                const internal::Operands& operands, size_t count,
                absl::FunctionRef<ResultsOr()> build) {
  const ResultsOr results = internal::Operation(
      definition.operation.name, operands, [&]() -> ResultsOr {
        STRIDA_ASSIGN_OR_RETURN(Results built, build());
        STRIDA_RETURN_IF_ERROR(graph::CheckOperands(built));
        return built;
      });
  return results.ok() ? *results : Results(count, results.status());
}

Shape Listed(const Shape& batch, int64_t count) {
  return internal::Chain({batch.dims(), {count}});
}

// `types` are those of the values, and then of any vectors. An empty matrix has
// no values, and the axes for its vectors.
Results Decompose(const Definition& definition, const Expr& a, DType dtype,
                  const Types& types, const Dims& attributes = {}) {
  if (a.shape().num_elements() > 0) {
    return Call(definition, {Cast(a, dtype)}, types, attributes);
  }
  Results results;
  for (const auto& [type, shape] : types) {
    results.push_back(
        std::ranges::count(shape.dims(), 0) > 0
            ? Zeros(shape, type, a.device())
            : graph::Broadcast(Eye(shape.dims().back(), type, a.device()),
                               shape));
  }
  return results;
}

// The values and then, if `count` is 2, the vectors.
Results Eigenpairs(const Definition& definition, const Expr& a, size_t count,
                   const EighOptions* hermitian) {
  return Checked(definition, {a}, count, [&]() -> ResultsOr {
    STRIDA_RETURN_IF_ERROR(own::CheckSquare(a));
    STRIDA_ASSIGN_OR_RETURN(const DType dtype, own::InexactDType({a}));
    const DType complex = internal::Promote(dtype, DType::kC64);
    Types types = {
        {hermitian ? PartDType(dtype) : complex, Listed(Batch(a), Rows(a))},
        {hermitian ? dtype : complex, a.shape()}};
    types.resize(count);
    return Decompose(definition, a, dtype, types,
                     {hermitian && hermitian->upper ? 1 : 0});
  });
}

// s, and then u and vh. `a` holds matrices.
Results Singular(const Definition& definition, const Expr& a, DType dtype,
                 Vectors vectors) {
  const int64_t m = Rows(a), n = Columns(a), k = std::min(m, n);
  const bool is_full = vectors == Vectors::kFull;
  const Shape batch = Batch(a);
  Types types = {{PartDType(dtype), Listed(batch, k)},
                 {dtype, Stacked(batch, m, is_full ? m : k)},
                 {dtype, Stacked(batch, is_full ? n : k, n)}};
  if (vectors == Vectors::kNone) types.resize(1);
  return Decompose(definition, a, dtype, types);
}

Results CheckedSingular(const Definition& definition, const Expr& a,
                        Vectors vectors) {
  return Checked(definition, {a}, 3, [&]() -> ResultsOr {
    STRIDA_RETURN_IF_ERROR(own::CheckMatrices(a));
    STRIDA_ASSIGN_OR_RETURN(const DType dtype, own::InexactDType({a}));
    return Singular(definition, a, dtype, vectors);
  });
}

// `rtol` for each matrix of `a`, which is computed as `dtype`.
Expr Tolerance(const Expr& a, DType dtype, const RankOptions& options) {
  const DType real = PartDType(internal::ComputeDType(dtype));
  if (!options.rtol) {
    const double epsilon = real == DType::kF64
                               ? std::numeric_limits<double>::epsilon()
                               : std::numeric_limits<float>::epsilon();
    return Full(Batch(a),
                static_cast<double>(std::max(Rows(a), Columns(a))) * epsilon,
                real, a.device());
  }
  STRIDA_RETURN_IF_ERROR(internal::RealDType({*options.rtol}).status());
  STRIDA_RETURN_IF_ERROR(
      internal::CheckBroadcasts("rtol", *options.rtol, Batch(a)));
  return Maximum(Zeros(Batch(a), real, a.device()), Cast(*options.rtol, real));
}

// Which of the singular values `s` are not zero.
Expr Significant(const Expr& s, const Expr& tolerance) {
  if (!s.ok()) return s;
  const Expr largest = internal::SliceAxis(s, s.rank() - 1, Range(0, 1));
  return s > largest * ExpandDims(tolerance, -1);
}

// x, the residuals, s and the rank, for `a` and `b` of one batch and dtype.
Results Fit(const Expr& a, const Expr& b, const Expr& tolerance) {
  const DType dtype = a.dtype(), real = PartDType(dtype);
  const Shape batch = Batch(a);
  const Device& device = a.device();
  const int64_t columns = Columns(b);
  const Types types = {{dtype, Stacked(batch, Columns(a), columns)},
                       {real, Listed(batch, columns)},
                       {real, Listed(batch, std::min(Rows(a), Columns(a)))},
                       {DType::kI64, batch}};
  if (a.shape().num_elements() == 0) {
    Results results;
    for (const auto& [type, shape] : types) {
      results.push_back(Zeros(shape, type, device));
    }
    results[1] = Sum(Square(Abs(b)), -2);
    return results;
  }
  if (columns == 0) {
    Results results =
        Fit(a, Zeros(Stacked(batch, Rows(a), 1), dtype, device), tolerance);
    for (const int i : {0, 1}) {
      results[i] = Zeros(types[i].shape, types[i].dtype, device);
    }
    return results;
  }
  return Call(kLstsq, {a, b, ExpandDims(tolerance, {-2, -1})}, types);
}

}  // namespace

EigResult Eig(const Expr& a) {
  const Results results = Eigenpairs(kEig, a, 2, nullptr);
  return {results[0], results[1]};
}

Expr EigVals(const Expr& a) { return Eigenpairs(kEigVals, a, 1, nullptr)[0]; }

EigResult Eigh(const Expr& a, const EighOptions& options) {
  const Results results = Eigenpairs(kEigh, a, 2, &options);
  return {results[0], results[1]};
}

Expr EigValsh(const Expr& a, const EighOptions& options) {
  return Eigenpairs(kEigValsh, a, 1, &options)[0];
}

SvdResult Svd(const Expr& a, const SvdOptions& options) {
  const Results results = CheckedSingular(
      kSvd, a, options.full_matrices ? Vectors::kFull : Vectors::kReduced);
  return {results[1], results[0], results[2]};
}

Expr SvdVals(const Expr& a) {
  return CheckedSingular(kSvdVals, a, Vectors::kNone)[0];
}

Expr MatrixRank(const Expr& a, const RankOptions& options) {
  const Definition& self = kMatrixRank;
  return internal::Operation(
      self.operation.name, {a, options.rtol}, [&]() -> Expr {
        STRIDA_RETURN_IF_ERROR(own::CheckMatrices(a));
        STRIDA_ASSIGN_OR_RETURN(const DType dtype, own::InexactDType({a}));
        const Expr tolerance = Tolerance(a, dtype, options);
        STRIDA_RETURN_IF_ERROR(tolerance.status());
        const Expr s =
            Singular(self, a, internal::ComputeDType(dtype), Vectors::kNone)[0];
        return CountNonzero(Significant(s, tolerance), -1);
      });
}

Expr Pinv(const Expr& a, const RankOptions& options) {
  return internal::Operation(
      kPinv.operation.name, {a, options.rtol}, [&]() -> Expr {
        STRIDA_RETURN_IF_ERROR(own::CheckMatrices(a));
        STRIDA_ASSIGN_OR_RETURN(const DType dtype, own::InexactDType({a}));
        const Expr tolerance = Tolerance(a, dtype, options);
        STRIDA_RETURN_IF_ERROR(tolerance.status());
        const Results svd = Singular(kPinv, a, internal::ComputeDType(dtype),
                                     Vectors::kReduced);
        const Expr& s = svd[0];
        const Expr inverses = Where(Significant(s, tolerance), 1 / s, 0);
        const Expr v = graph::Transposed(Conj(svd[2]));
        return Cast(MatMul(v * ExpandDims(inverses, -2),
                           graph::Transposed(Conj(svd[1]))),
                    dtype);
      });
}

LstsqResult Lstsq(const Expr& a, const Expr& b, const RankOptions& options) {
  const Results results =
      Checked(kLstsq, {a, b, options.rtol}, 4, [&]() -> ResultsOr {
        STRIDA_RETURN_IF_ERROR(own::CheckMatrices(a));
        STRIDA_RETURN_IF_ERROR(internal::CheckRankAtLeast(b, 1));
        STRIDA_ASSIGN_OR_RETURN(const DType dtype, own::InexactDType({a, b}));
        const Expr columns = b.rank() == 1 ? ExpandDims(b, -1) : b;
        if (Rows(columns) != Rows(a)) {
          return internal::Invalid(Describe({a, b}), " differ in their rows");
        }
        STRIDA_ASSIGN_OR_RETURN(const Shape batch,
                                own::CommonBatch(a, columns));
        Results operands;
        for (const Expr& x : {a, columns}) {
          operands.push_back(graph::Broadcast(
              Cast(x, dtype), Stacked(batch, Rows(x), Columns(x))));
          STRIDA_RETURN_IF_ERROR(operands.back().status());
        }
        const Expr tolerance = Tolerance(operands[0], dtype, options);
        STRIDA_RETURN_IF_ERROR(tolerance.status());
        Results fit = Fit(operands[0], operands[1], tolerance);
        for (int i = 0; b.rank() == 1 && i < 2; ++i)
          fit[i] = Squeeze(fit[i], -1);
        return fit;
      });
  return {results[0], results[1], results[3], results[2]};
}

}  // namespace strida::linalg
