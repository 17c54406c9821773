#include "strida/tools/cli/cast_range.h"

#include <cmath>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

#include "absl/status/statusor.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/index.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/eval.h"
#include "strida/tensor/memory.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/tensor.h"
#include "strida/tools/cli/blocks.h"

namespace strida::cli {
namespace {

using Complex = std::complex<double>;

// Tells a value that a cast has rounded from one that it has lost.
struct Judge {
  bool Kept(double before, double after) const {
    if (is_integer) return std::trunc(before) == after;
    if (std::isnan(before)) return std::isnan(after);
    if (std::isinf(before)) return before == after;
    return std::isfinite(after) && !(before < lowest) && !(before > highest);
  }

  bool is_integer;
  // What the extremes are cast to, which is finite if the dtype saturates.
  double lowest;
  double highest;
};

absl::StatusOr<std::vector<Complex>> Widened(const Expr& vector) {
  STRIDA_ASSIGN_OR_RETURN(const Tensor<Complex> wide,
                          Eval<Complex>(AsType(vector, DType::kC128)));
  return wide.ToVector();
}

absl::StatusOr<int64_t> Scan(const TensorView<>& tensor, DType dtype,
                             const Judge& judge) {
  STRIDA_ASSIGN_OR_RETURN(const TensorCow<> reshaped,
                          tensor.Reshape(tensor.num_elements()));
  const TensorView<> flat = reshaped;
  int64_t count = 0;
  for (int64_t at = 0; at < flat.num_elements(); at += kBlockElements) {
    STRIDA_ASSIGN_OR_RETURN(const TensorView<> block,
                            flat.Slice({Range(at, at + kBlockElements)}));
    STRIDA_ASSIGN_OR_RETURN(const auto before, Widened(block));
    STRIDA_ASSIGN_OR_RETURN(const auto after, Widened(AsType(block, dtype)));
    for (size_t i = 0; i < before.size(); ++i) {
      if (!judge.Kept(before[i].real(), after[i].real()) ||
          (IsComplex(flat.dtype()) &&
           !judge.Kept(before[i].imag(), after[i].imag()))) {
        ++count;
      }
    }
  }
  return count;
}

}  // namespace

absl::StatusOr<int64_t> CountOutOfRange(const TensorView<>& tensor,
                                        DType dtype) {
  const DType from = tensor.dtype();
  if (tensor.num_elements() == 0 || from == dtype || from == DType::kBool ||
      dtype == DType::kBool) {
    return 0;
  }
  constexpr double kMax = std::numeric_limits<double>::max();
  STRIDA_ASSIGN_OR_RETURN(
      const Tensor<> extremes,
      AsArray(std::vector{-kMax, kMax}, -1, tensor.device()));
  STRIDA_ASSIGN_OR_RETURN(const auto limits, Widened(AsType(extremes, dtype)));
  const Judge judge = {!IsFloat(dtype) && !IsComplex(dtype), limits[0].real(),
                       limits[1].real()};
  // Nearly always the two ends settle it, far faster than a scan.
  if (!IsComplex(from) && !IsStorageOnly(from)) {
    STRIDA_ASSIGN_OR_RETURN(const Tensor<> ends,
                            Eval(Stack({Min(tensor), Max(tensor)}, 0)));
    STRIDA_ASSIGN_OR_RETURN(const auto wide, Widened(ends));
    STRIDA_ASSIGN_OR_RETURN(const int64_t lost,
                            Scan(ends.View(), dtype, judge));
    if (lost == 0 && std::isfinite(wide[0].real() - wide[1].real())) return 0;
  }
  return Scan(tensor, dtype, judge);
}

}  // namespace strida::cli
