#include "strida/tensor/linalg/shaders/routines.h"

#include <algorithm>
#include <cstdint>
#include <numbers>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/linalg/arguments.h"
#include "strida/tensor/linalg/shaders/factorizations.h"
#include "strida/tensor/linalg/shaders/matrices.h"

namespace strida::internal::linalg::shaders {
namespace {

using backend::RoutineKernel;

struct LuFactors {
  Matrices lu;
  ShaderArray pivots;
};

// A routine's operands, and the steps that several routines take with them.
struct Job {
  Job(const RoutineKernel& kernel, ShaderList& shaders)
      : shaders(shaders), arguments(kernel) {
    for (const Arguments::Array& array : arguments.inputs) {
      inputs.push_back(MatricesOf(array, &ShaderList::input));
    }
    for (const Arguments::Array& array : arguments.outputs) {
      outputs.push_back(MatricesOf(array, &ShaderList::output));
    }
  }

  Matrices MatricesOf(const Arguments::Array& array,
                      ShaderArray (ShaderList::*operand)(int) const) const {
    Matrices x;
    for (int i = 0; i < (IsComplex(array.dtype) ? 2 : 1); ++i) {
      ShaderArray part = (shaders.*operand)(array.first + i);
      const auto rank = static_cast<int64_t>(arguments.batch.size());
      while (part.shape.size() < rank + 2) {
        part.shape.insert(part.shape.begin() + rank, 1);
        part.strides.insert(part.strides.begin() + rank, 0);
      }
      x.parts.push_back(std::move(part));
    }
    return x;
  }

  // The first input, in the layout that the panels read fastest.
  absl::StatusOr<Matrices> WorkingCopy(Band band = {}) const {
    const Matrices& a = inputs[0];
    STRIDA_ASSIGN_OR_RETURN(Matrices copy,
                            NewMatrices(shaders, a, a.rows(), a.columns()));
    STRIDA_RETURN_IF_ERROR(Copy(shaders, a, copy, band));
    return copy;
  }

  absl::StatusOr<LuFactors> Eliminate() const {
    STRIDA_ASSIGN_OR_RETURN(Matrices lu, WorkingCopy());
    Dims shape = arguments.batch;
    shape.push_back(std::min(lu.rows(), lu.columns()));
    STRIDA_ASSIGN_OR_RETURN(ShaderArray pivots,
                            shaders.Scratch(DType::kI32, shape));
    STRIDA_RETURN_IF_ERROR(FactorLu(shaders, lu, pivots));
    return LuFactors{std::move(lu), std::move(pivots)};
  }

  absl::Status RefuseZeroPivot(const Matrices& factor,
                               std::string_view complaint) const {
    return CheckDiagonal(shaders, factor,
                         [arguments = arguments, complaint](int64_t matrix) {
                           return arguments.Error(matrix, complaint);
                         });
  }

  ShaderList& shaders;
  Arguments arguments;
  std::vector<Matrices> inputs, outputs;
};

}  // namespace

absl::Status AddSolve(const RoutineKernel& kernel, ShaderList& shaders) {
  const Job job(kernel, shaders);
  const Matrices& x = job.outputs[0];
  STRIDA_ASSIGN_OR_RETURN(const LuFactors factors, job.Eliminate());
  STRIDA_RETURN_IF_ERROR(job.RefuseZeroPivot(factors.lu, kIsSingular));
  STRIDA_RETURN_IF_ERROR(job.inputs.size() == 1
                             ? Fill(shaders, x, 1)
                             : Copy(shaders, job.inputs[1], x));
  STRIDA_RETURN_IF_ERROR(SwapRows(shaders, factors.pivots, x));
  STRIDA_RETURN_IF_ERROR(
      SolveLower(shaders, factors.lu, x, /*has_unit_diagonal=*/true));
  return SolveUpper(shaders, factors.lu, x);
}

absl::Status AddSolveTriangular(const RoutineKernel& kernel,
                                ShaderList& shaders) {
  const Job job(kernel, shaders);
  const bool is_upper = job.arguments.attributes[0] != 0;
  const bool has_unit_diagonal = job.arguments.attributes[1] != 0;
  if (!has_unit_diagonal) {
    STRIDA_RETURN_IF_ERROR(job.RefuseZeroPivot(job.inputs[0], kIsSingular));
  }
  STRIDA_RETURN_IF_ERROR(Copy(shaders, job.inputs[1], job.outputs[0]));
  return (is_upper ? SolveUpper : SolveLower)(
      shaders, job.inputs[0], job.outputs[0], has_unit_diagonal);
}

absl::Status AddDet(const RoutineKernel& kernel, ShaderList& shaders) {
  const Job job(kernel, shaders);
  STRIDA_ASSIGN_OR_RETURN(const LuFactors factors, job.Eliminate());
  const bool gives_logarithm = job.outputs.size() == 2;
  MatrixPass pass("determinant", factors.lu);
  pass.Reads("diagonal", factors.lu.Diagonal());
  pass.Writes("result", job.outputs[0]);
  pass->arrays.push_back({"pivots", factors.pivots});
  pass->defines.emplace_back("GIVES_LOGARITHM", gives_logarithm ? "1" : "0");
  pass->parameters = {{"rows", factors.lu.rows()}};
  if (gives_logarithm) {
    const DType real = factors.lu.parts[0].dtype;
    pass.Writes("logarithm", job.outputs[1]);
    pass->reals = {{"ln2", real, std::numbers::ln2}};
    pass->math = {real};
  }
  return pass.AddTo(shaders, 1, factors.lu.rows());
}

absl::Status AddCholesky(const RoutineKernel& kernel, ShaderList& shaders) {
  const Job job(kernel, shaders);
  STRIDA_ASSIGN_OR_RETURN(const Matrices l, job.WorkingCopy(kLower));
  STRIDA_RETURN_IF_ERROR(FactorCholesky(shaders, l));
  STRIDA_RETURN_IF_ERROR(job.RefuseZeroPivot(l, kIsIndefinite));
  return Copy(shaders, l, job.outputs[0], kLower);
}

absl::Status AddLu(const RoutineKernel& kernel, ShaderList& shaders) {
  const Job job(kernel, shaders);
  STRIDA_ASSIGN_OR_RETURN(const LuFactors factors, job.Eliminate());
  const auto& [lu, pivots] = factors;
  const int64_t count = pivots.shape.back();
  STRIDA_RETURN_IF_ERROR(Copy(shaders, lu.Columns(0, count), job.outputs[0],
                              {.highest = -1, .diagonal = 1}));
  STRIDA_RETURN_IF_ERROR(
      Copy(shaders, lu.Rows(0, count), job.outputs[1], kUpper));
  MatrixPass pass("permutation", lu);
  pass->arrays = {{"pivots", pivots}};
  pass.Writes("sources", job.outputs[2].Transposed());
  pass->divisors = {{"rows", lu.rows()}};
  pass->parameters = {{"count", count}};
  return pass.AddTo(shaders, lu.rows(), count);
}

absl::Status AddQr(const RoutineKernel& kernel, ShaderList& shaders) {
  const Job job(kernel, shaders);
  const Matrices& r = job.outputs[1];
  STRIDA_ASSIGN_OR_RETURN(const Matrices a, job.WorkingCopy());
  STRIDA_RETURN_IF_ERROR(FactorQr(shaders, a, job.outputs[0]));
  return Copy(shaders, a.Rows(0, r.rows()), r, kUpper);
}

}  // namespace strida::internal::linalg::shaders
